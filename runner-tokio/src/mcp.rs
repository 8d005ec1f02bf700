//! The tools of an MCP server, through a client session of the official SDK, [`rmcp`].

use std::sync::Arc;

use rmcp::model::CallToolRequestParams;
use rmcp::service::{RoleClient, RunningService, Service};
use serde::de::IgnoredAny;
use toolturn::mcp::{self, Part};

use crate::{BoxError, Content, Tool, ToolContext, ToolResult};

/// Which of a server's tools to offer, and under what names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// Starts each name, to keep the tools of several servers apart.
    pub prefix: &'a str,
    /// The only tools to offer, by their names on the server.
    pub allow: Option<&'a [&'a str]>,
}

/// Lists the server's tools, once. They share the session, and keep it open while they live.
///
/// They have no flags, whatever the server hints: add your own, as in `.map(Tool::approval)`.
pub async fn tools<S: Service<RoleClient>>(
    session: &Arc<RunningService<RoleClient, S>>,
    Selection { prefix, allow }: Selection<'_>,
) -> Result<Vec<Tool>, BoxError> {
    let listed = serde_json::to_string(&session.list_all_tools().await?)?;
    let allow: Option<Vec<String>> = allow.map(|names| names.iter().map(|&it| it.into()).collect());
    let served = mcp::tools(&listed, prefix, allow.as_deref())?.into_iter().map(|tool| {
        let mcp::Tool { name, description, input_schema, .. } = tool.clone();
        let (session, tool) = (Arc::clone(session), Arc::new(tool));
        Tool::from_schema(name, description, input_schema.0, move |_: IgnoredAny, context| {
            call(Arc::clone(&session), Arc::clone(&tool), context)
        })
    });
    Ok(served.collect())
}

async fn call<S: Service<RoleClient>>(
    session: Arc<RunningService<RoleClient, S>>,
    tool: Arc<mcp::Tool>,
    context: ToolContext,
) -> Result<ToolResult, BoxError> {
    let arguments = serde_json::from_str(&mcp::arguments(context.raw_input(), &tool.keys)?)?;
    let request = CallToolRequestParams::new(tool.mcp_name.clone()).with_arguments(arguments);
    let result = session.call_tool(request).await.map_err(mcp::failure)?;
    let output = mcp::output(&serde_json::to_string(&result)?);
    let content = Vec::from_iter(output.parts.into_iter().map(|part| match part {
        Part::Text(text) => Content::Text(text),
        Part::Block(json) => Content::Block(json.0),
    }));
    Ok(if output.is_error { ToolResult::error(content) } else { ToolResult::new(content) })
}
