use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use toolturn_tokio::testing::{Reply, Scripted};
use toolturn_tokio::{Agent, AgentBuilder, Error, RunResult, Tool, ToolContext};

#[derive(Debug, Deserialize, schemars::JsonSchema)]
pub struct Nothing {}

#[derive(Deserialize, schemars::JsonSchema)]
pub struct Nap {
    pub ms: u64,
}

/// A builder on a scripted model, and that model.
pub fn scripted(replies: impl IntoIterator<Item = impl Into<Reply>>) -> (AgentBuilder, Scripted) {
    let model = Scripted::new(replies);
    (Agent::builder("m").transport(model.clone()), model)
}

/// An agent whose model gives `reply`, and then answers "done" for ever.
pub fn after(reply: Reply, tools: impl IntoIterator<Item = Tool>) -> (Agent, Scripted) {
    let (builder, model) = scripted([reply, Reply::from("done").forever()]);
    (builder.tools(tools).build().unwrap(), model)
}

pub fn call(name: &str) -> Reply {
    Reply::new().call(name, "{}")
}

pub fn naps(lengths: &[u64]) -> Reply {
    lengths.iter().fold(Reply::new(), |reply, ms| reply.call("nap", json!({"ms": ms})))
}

pub async fn sleep(ms: u64) {
    tokio::time::sleep(Duration::from_millis(ms)).await;
}

/// What has happened, in order.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn add(&self, entry: impl ToString) {
        self.0.lock().unwrap().push(entry.to_string());
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A tool that sleeps, and logs its start and its end.
    pub fn nap(&self) -> Tool {
        let log = self.clone();
        Tool::new("nap", "Sleep.", move |Nap { ms }, _: ToolContext| {
            let log = log.clone();
            async move {
                log.add(format!("start {ms}"));
                sleep(ms).await;
                log.add(format!("end {ms}"));
                Ok(format!("slept {ms}"))
            }
        })
    }
}

/// The latest request, once the oracle has passed every one.
pub fn last_request(model: &Scripted) -> Value {
    let mut requests: Vec<Value> =
        model.requests().iter().map(|body| serde_json::from_str(body).unwrap()).collect();
    for request in &requests {
        assert_eq!(toolturn_tests::rules::anthropic(request), [""; 0]);
    }
    requests.pop().unwrap()
}

pub fn result_blocks(model: &Scripted) -> Vec<Value> {
    let request = last_request(model);
    let messages = request["messages"].as_array().unwrap().iter();
    let blocks = messages.filter_map(|message| message["content"].as_array()).flatten();
    blocks.filter(|block| block["type"] == "tool_result").cloned().collect()
}

/// The text of each result in the latest request, with `!` before an error's.
pub fn results(model: &Scripted) -> Vec<String> {
    let text = |block: &Value| {
        let text = block["content"].as_str().or(block["content"][0]["text"].as_str());
        format!("{}{}", if block["is_error"] == true { "!" } else { "" }, text.unwrap_or(""))
    };
    result_blocks(model).iter().map(text).collect()
}

#[track_caller]
pub fn assert_error(result: &str, words: &str) {
    assert!(result.starts_with('!') && result.contains(words), "no error with {words:?}: {result}");
}

#[track_caller]
pub fn stopped(outcome: Result<RunResult, Error>) -> RunResult {
    match outcome {
        Err(Error::Stopped(result)) => *result,
        other => panic!("the run was not stopped: {other:?}"),
    }
}
