//! A workload through rig's `Agent`.

use std::future::ready;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response};
use rig::agent::MultiTurnStreamItem;
use rig::http_client::{HttpClientExt, LazyBody, MultipartForm, Result, StreamingResponse};
use rig::message::ToolName;
use rig::providers::anthropic::AnthropicConfig;
use rig::streaming::{Item, StreamEvent};
use rig::tool::{DynamicTool, ToolOutput};
use rig::{Agent, AgentBuilder};

use crate::workload::{DESCRIPTION, MODEL, PROMPT, Workload, schema};

struct Mock(Arc<Workload>);

impl HttpClientExt for Mock {
    fn send<T: Into<Bytes> + Send, U: From<Bytes> + Send + 'static>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        let response = self.0.respond(request.into_body().into());
        ready(Ok(response.map(|mut chunks| Box::pin(ready(Ok(chunks.remove(0).into()))) as _)))
    }

    fn send_multipart<U: From<Bytes> + Send + 'static>(
        &self,
        _: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        std::future::poll_fn(|_| unreachable!("no workload uploads a file"))
    }

    fn send_streaming<T: Into<Bytes> + Send>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<StreamingResponse>> + Send {
        let response = self.0.respond(request.into_body().into());
        ready(Ok(response.map(|chunks| Box::pin(stream::iter(chunks).map(Ok)) as _)))
    }
}

pub fn agent(workload: &Arc<Workload>) -> Agent {
    let tool = |number| {
        let (workload, name) = (workload.clone(), ToolName::new(format!("tool_{number}")).unwrap());
        DynamicTool::new(name, DESCRIPTION, schema(), move |input| {
            let result = workload.look_up(input["query"].as_str().unwrap());
            Box::pin(ready(Ok(ToolOutput::text(result))))
        })
    };
    let model = AnthropicConfig::new("dummy").connect(Mock(workload.clone())).completion(MODEL);
    let builder = AgentBuilder::new(model).max_tokens(16_000).default_max_turns(200);
    builder.dynamic_tools((0..workload.tools).map(tool).collect()).build()
}

/// rig asks for a streamed reply only when its own stream is read.
pub async fn converse(agent: &Agent, is_streamed: bool) -> String {
    if !is_streamed {
        return agent.prompt(PROMPT).await.unwrap().output();
    }
    let (mut items, mut answer) = (agent.prompt(PROMPT).stream(), String::new());
    while let Some(item) = items.next().await {
        if let MultiTurnStreamItem::StreamAssistantItem(Item::Event(event)) = item.unwrap()
            && let StreamEvent::Text { text, .. } = event
        {
            answer += &text;
        }
    }
    answer
}
