//! A workload through rig's `Agent`.

use std::future::ready;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response};
use rig::agent::MultiTurnStreamItem;
use rig::http_client::{HttpClientExt, LazyBody, MultipartForm, Result, StreamingResponse};
use rig::message::{ImageMediaType, ToolName, ToolResultContent};
use rig::providers::anthropic::AnthropicConfig;
use rig::streaming::{Item, StreamEvent};
use rig::tool::{DynamicTool, ToolOutput};
use rig::{Agent, AgentBuilder};

use crate::mock::{DESCRIPTION, MAX_TURNS, MODEL, Mock, PROMPT, Returned};

struct Client(&'static Mock);

impl HttpClientExt for Client {
    fn send<T: Into<Bytes> + Send, U: From<Bytes> + Send + 'static>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        let response = self.0.respond(&request.into_body().into());
        ready(Ok(
            response.map(|chunks| Box::pin(ready(Ok(Bytes::from(chunks.concat()).into()))) as _)
        ))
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
        let response = self.0.respond(&request.into_body().into());
        ready(
            Ok(response.map(|chunks| Box::pin(stream::iter(chunks.iter().cloned()).map(Ok)) as _)),
        )
    }
}

pub fn agent(mock: &'static Mock) -> Agent {
    let run = |input| match mock.run_tool(serde_json::from_value(input).unwrap()) {
        Returned::Text(text) => ToolOutput::text(text),
        Returned::Json(value) => ToolOutput::text(value.to_string()),
        Returned::Png(data) => {
            let (data, kind) = (BASE64_STANDARD.encode(data), Some(ImageMediaType::PNG));
            ToolOutput::one(ToolResultContent::image_base64(data, kind, None))
        }
    };
    let tool = |name: &String| {
        let (name, schema) = (ToolName::new(name).unwrap(), mock.work.schema.parse().unwrap());
        DynamicTool::new(name, DESCRIPTION, schema, move |input| Box::pin(ready(Ok(run(input)))))
    };
    let config = AnthropicConfig::new("dummy");
    let client = match mock.work.url.as_str() {
        "" => config.connect(Client(mock)),
        url => config.with_base_url(url).client(),
    };
    let builder = AgentBuilder::new(client.completion(MODEL)).max_tokens(16_000);
    let tools = mock.work.tools.iter().map(tool).collect();
    builder.default_max_turns(MAX_TURNS.into()).dynamic_tools(tools).build()
}

/// rig asks for a streamed reply only when its own stream is read.
pub async fn converse(agent: &Agent, mock: &Mock) {
    if !mock.work.streams {
        return mock.verify(&agent.prompt(PROMPT).await.unwrap().output());
    }
    let mut items = agent.prompt(PROMPT).stream();
    while let Some(item) = items.next().await {
        match item.unwrap() {
            MultiTurnStreamItem::StreamAssistantItem(Item::Event(StreamEvent::Text {
                text,
                ..
            })) if mock.work.follows == "text" => mock.seen().shown += &text,
            MultiTurnStreamItem::FinalResponse(response) => return mock.verify(&response.output()),
            _ => {}
        }
    }
    panic!("no answer");
}
