//! The workloads, and the mock that plays them to both libraries.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde_json::{Value, json};
use toolturn_tokio::testing::{Reply, ScriptedModel};

pub const MODEL: &str = "claude-opus-5-5";
pub const PROMPT: &str = "Look it up.";
pub const DESCRIPTION: &str = "Look up one record. Use when the user asks about a record.";

pub struct Workload {
    pub name: &'static str,
    pub tools: usize,
    pub is_streamed: bool,
    /// What every call returns.
    result: String,
    /// Each response's body, rendered once, so that the mock costs next to nothing.
    replies: Vec<Vec<Bytes>>,
    answer: String,
    calls: usize,
    input_bytes: usize,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    requests: AtomicUsize,
    input_bytes: AtomicUsize,
    last_request: Mutex<Bytes>,
}

pub fn schema() -> Value {
    json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]})
}

pub fn all() -> Vec<Arc<Workload>> {
    let lookups = |turns: usize, calls: usize, tools: usize| -> Vec<Vec<(usize, String)>> {
        let call = |number: usize| (number % tools, format!("record {number}"));
        (0..turns).map(|turn| (turn * calls..(turn + 1) * calls).map(call).collect()).collect()
    };
    let quoted = "a \"quoted\" line, ok\n".repeat(100);
    let big_call = vec![vec![(0, "0123456789".repeat(20_000))]];
    vec![
        Workload::new("W1 short", 5, lookups(2, 1, 5), "x".repeat(200), "Done.".into(), None),
        Workload::new("W2 long", 20, lookups(99, 2, 20), quoted, "Done.".into(), None),
        Workload::new("W3 text", 0, vec![], String::new(), "word, a ".repeat(10_000), Some(8)),
        Workload::new("W4 input", 1, big_call, "ok".into(), "Done.".into(), Some(20)),
    ]
}

impl Workload {
    /// `turns` lists each call's tool and query. With a `delta_size`, replies are streamed.
    fn new(
        name: &'static str,
        tools: usize,
        turns: Vec<Vec<(usize, String)>>,
        result: String,
        answer: String,
        delta_size: Option<usize>,
    ) -> Arc<Self> {
        let with_call = |reply: Reply, (tool, query): &(usize, String)| {
            reply.call(&format!("tool_{tool}"), json!({"query": query}))
        };
        let script = turns.iter().map(|calls| calls.iter().fold(Reply::new(), with_call));
        let mut model = ScriptedModel::new(script.chain([answer.as_str().into()])).check(false);
        if let Some(size) = delta_size {
            model = model.delta_size(size).chunk_size(1024);
        }
        let is_streamed = delta_size.is_some();
        let request = json!({"model": MODEL, "stream": is_streamed, "messages": []}).to_string();
        let render =
            |_| model.respond(request.as_bytes()).chunks.into_iter().map(Bytes::from).collect();
        Arc::new(Self {
            name,
            tools,
            is_streamed,
            result,
            replies: (0..=turns.len()).map(render).collect(),
            answer,
            calls: turns.iter().map(Vec::len).sum(),
            input_bytes: turns.iter().flatten().map(|call| call.1.len()).sum(),
            seen: Seen::default(),
        })
    }

    /// The mock: the next response, as its chunks.
    pub fn respond(&self, request: Bytes) -> http::Response<Vec<Bytes>> {
        *self.seen.last_request.lock().unwrap() = request;
        let chunks = self.replies[self.seen.requests.fetch_add(1, Relaxed)].clone();
        let content_type = if self.is_streamed { "text/event-stream" } else { "application/json" };
        http::Response::builder().header("content-type", content_type).body(chunks).unwrap()
    }

    /// What every tool does.
    pub fn look_up(&self, query: &str) -> String {
        self.seen.input_bytes.fetch_add(query.len(), Relaxed);
        self.result.clone()
    }

    /// Checks a conversation that has just ended, and makes ready for the next.
    pub fn check(&self, answer: &str) {
        assert!(answer == self.answer, "{}: a wrong answer", self.name);
        assert_eq!(self.seen.requests.swap(0, Relaxed), self.replies.len());
        assert_eq!(self.seen.input_bytes.swap(0, Relaxed), self.input_bytes);
    }

    /// Checks that the last request carried every tool and every result. Too slow to time.
    pub fn check_last_request(&self) {
        let request: Value =
            serde_json::from_slice(&self.seen.last_request.lock().unwrap()).unwrap();
        let messages = request["messages"].as_array().unwrap().iter();
        let blocks = messages.filter_map(|message| message["content"].as_array()).flatten();
        let is_result = |block: &&Value| {
            block["content"] == self.result || block["content"][0]["text"] == self.result
        };
        assert_eq!(blocks.filter(is_result).count(), self.calls);
        assert_eq!(request["tools"].as_array().map_or(0, Vec::len), self.tools);
    }
}
