//! The tools and results of an MCP server, in the form that a model's API accepts.
//!
//! The official MCP SDKs do the talking. A runner hands [`tools`] what the server has listed, sends
//! each call with [`arguments`], and gives the model [`output`] or [`failure`].

mod names;
mod output;
mod schema;

pub use output::{Output, Part, failure, output};
pub use schema::arguments;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::ErrorCode;
use crate::host::{Error, Json};
use crate::json::{self, Kind, Value};

/// A server's tool, as the model sees it. The server's hints are left out: they are only claims.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Tool {
    /// A name that every dialect accepts, and that no other tool of the server has.
    pub name: String,
    /// The name to call on the server.
    pub mcp_name: String,
    /// The server's description, or else its title.
    pub description: String,
    /// The server's schema, with whatever the API would reject mended.
    pub input_schema: Json,
    /// The server's own property key for each that had to be renamed. [`arguments`] takes it.
    pub keys: BTreeMap<String, String>,
}

/// Maps a JSON list of all the tools from `tools/list`, and sorts them so that the cache holds.
///
/// Each name starts with `prefix` and `_`, unless the prefix is empty. `allow` keeps only the tools
/// with these names on the server, and changes no name.
pub fn tools(listed: &str, prefix: &str, allow: Option<&[String]>) -> Result<Vec<Tool>, Error> {
    let bad = |message: String| Error::new(ErrorCode::BadOption, message);
    let listed = json::parse(listed.as_bytes()).ok().filter(|list| list.kind() == Kind::Array);
    let listed = listed.ok_or_else(|| bad("the MCP server's tools are no JSON list".into()))?;
    let mut offered = BTreeMap::new();
    for (index, tool) in listed.items().enumerate() {
        let name = tool.at("name").as_str();
        let name = name.ok_or_else(|| bad(format!("the MCP server's tool {index} has no name")))?;
        offered.entry(name.decoded()).or_insert(tool);
    }
    let mcp_names: Vec<&str> = offered.keys().map(String::as_str).collect();
    if let Some(absent) = allow.into_iter().flatten().find(|name| !offered.contains_key(*name)) {
        return Err(bad(format!(
            "`allow` names {absent:?}, but the MCP server has only {mcp_names:?}"
        )));
    }
    let named = offered.iter().zip(names::for_tools(prefix, &mcp_names));
    let allowed =
        named.filter(|((mcp_name, _), _)| allow.is_none_or(|allow| allow.contains(mcp_name)));
    Ok(allowed.map(|((mcp_name, &tool), name)| Tool::read(tool, name, mcp_name)).collect())
}

impl Tool {
    fn read(tool: Value, name: String, mcp_name: &str) -> Self {
        let [description, title, schema] = tool.pick(&["description", "title", "inputSchema"]);
        let description = if description.text().is_blank() { title } else { description };
        let (input_schema, keys) = schema::mend(schema);
        let description = description.text().decoded();
        Self { name, mcp_name: mcp_name.into(), description, input_schema, keys }
    }
}

fn quoted(text: &str) -> String {
    crate::host::to_json(&text)
}
