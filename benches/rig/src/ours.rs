//! A workload through toolturn's `Agent`.

use std::future::ready;
use std::sync::Arc;

use futures::{StreamExt, stream};
use toolturn_tokio::transport::Request;
use toolturn_tokio::{Agent, Event, Tool};

use crate::workload::{DESCRIPTION, MODEL, PROMPT, Workload, schema};

#[derive(serde::Deserialize)]
struct Lookup {
    query: String,
}

pub fn agent(workload: &Arc<Workload>) -> Agent {
    let tool = |number| {
        let workload = workload.clone();
        let run = move |Lookup { query }, _| ready(Ok(workload.look_up(&query)));
        Tool::from_schema(format!("tool_{number}"), DESCRIPTION, schema(), run)
    };
    let mock = workload.clone();
    let transport = move |request: Request| {
        let response = mock.respond(request.into_body());
        ready(Ok(response.map(|chunks| stream::iter(chunks).map(Ok).boxed())))
    };
    Agent::builder(MODEL)
        .tools((0..workload.tools).map(tool))
        .transport(transport)
        .max_turns(200)
        .options(|options| options.stream = workload.is_streamed)
        .build()
        .unwrap()
}

/// With `is_streamed`, the answer is put together from the events.
pub async fn converse(agent: &Agent, is_streamed: bool) -> String {
    if !is_streamed {
        return agent.run(PROMPT).await.unwrap().text().unwrap().into();
    }
    let (mut events, mut answer) = (agent.stream(PROMPT), String::new());
    while let Some(event) = events.next().await {
        if let Event::Text { text } = event.unwrap() {
            answer += &text;
        }
    }
    answer
}
