//! A workload through toolturn's `Agent`.

use std::future::ready;

use futures::{StreamExt, stream};
use toolturn_tokio::transport::Request;
use toolturn_tokio::{Agent, Content, Event, IntoToolResult, Tool, ToolResult};

use crate::mock::{DESCRIPTION, MAX_TURNS, MODEL, Mock, PROMPT, Returned};

pub fn agent(mock: &'static Mock) -> Agent {
    let run = |input, _| {
        ready(match mock.run_tool(input) {
            Returned::Text(text) => text.clone().into_tool_result(),
            Returned::Json(value) => value.into_tool_result(),
            Returned::Png(data) => Ok(ToolResult::new([Content::image(&data[..], "image/png")])),
        })
    };
    let transport = |request: Request| {
        let response = mock.respond(request.body());
        ready(Ok(response.map(|chunks| stream::iter(chunks.iter().cloned()).map(Ok).boxed())))
    };
    let work = &mock.work;
    let tool = |name| Tool::from_schema(name, DESCRIPTION, &work.schema, run);
    let builder = Agent::builder(MODEL)
        .api_key("dummy")
        .tools(work.tools.iter().map(tool))
        .max_turns(MAX_TURNS.into())
        .options(|options| options.stream = work.streams);
    match work.url.as_str() {
        "" => builder.transport(transport).build().unwrap(),
        url => builder.base_url(url).build().unwrap(),
    }
}

pub async fn converse(agent: &Agent, mock: &Mock) {
    let mut run = agent.run(PROMPT);
    if !mock.work.follows.is_empty() {
        run = run.on_event(|event| match (event, mock.work.follows.as_str()) {
            (Event::Text { text }, "text") | (Event::CallInput { text, .. }, "input") => {
                mock.seen().shown += text;
            }
            _ => {}
        });
    }
    if mock.work.saves > 0 {
        run = run.checkpoint(|conversation| {
            mock.seen().saves += usize::from(!conversation.snapshot().is_empty());
            ready(Ok(()))
        });
    }
    mock.verify(run.await.unwrap().text().unwrap());
}
