//! What both libraries get of a workload: its replies, its tools' work, and a check of the outcome.

use std::sync::{Mutex, MutexGuard};

use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

pub const MODEL: &str = "claude-opus-5-5";
pub const PROMPT: &str = "Do the job.";
pub const DESCRIPTION: &str = "Look something up. Use when the user asks about it.";
pub const MAX_TURNS: u16 = 10_000;

/// `workloads.py` describes the fields.
#[derive(Deserialize)]
pub struct Workload {
    pub job: String,
    pub tools: Vec<String>,
    pub schema: String,
    pub streams: bool,
    pub follows: String,
    pub fresh: bool,
    pub url: String,
    pub history: String,
    pub saves: usize,
    pub count: usize,
    result: String,
    structured: bool,
    image: String,
    replies: Vec<Reply>,
    answer: String,
    inputs: Vec<String>,
    shown: String,
    sent: usize,
}

#[derive(Deserialize)]
struct Reply {
    body: String,
    ends: Vec<usize>,
}

#[derive(Deserialize)]
pub struct Input {
    text: String,
}

pub enum Returned {
    Text(String),
    Json(Value),
    Png(Vec<u8>),
}

#[derive(Default)]
pub struct Seen {
    pub shown: String,
    pub saves: usize,
    inputs: Vec<String>,
    requests: usize,
    sent: usize,
}

pub struct Mock {
    pub work: Workload,
    returned: Returned,
    replies: Vec<Vec<Bytes>>,
    seen: Mutex<Seen>,
}

impl Mock {
    pub fn load(path: &str) -> Self {
        let work: Workload = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let chunks = |Reply { body, ends }: &Reply| {
            let (body, starts) = (Bytes::from(body.clone()), [&0].into_iter().chain(ends));
            starts.zip(ends).map(|(&start, &end)| body.slice(start..end)).collect()
        };
        let returned = if !work.image.is_empty() {
            Returned::Png(std::fs::read(&work.image).unwrap())
        } else if work.structured {
            Returned::Json(work.result.parse().unwrap())
        } else {
            Returned::Text(work.result.clone())
        };
        let replies = work.replies.iter().map(chunks).collect();
        Self { work, returned, replies, seen: Mutex::default() }
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    /// The next response, as its chunks.
    pub fn respond(&'static self, request: &[u8]) -> http::Response<&'static [Bytes]> {
        let mut seen = self.seen();
        let chunks = &self.replies[seen.requests][..];
        seen.requests += 1;
        seen.sent += request.len();
        let content_type = if self.work.streams { "text/event-stream" } else { "application/json" };
        http::Response::builder().header("content-type", content_type).body(chunks).unwrap()
    }

    pub fn run_tool(&self, input: Input) -> &Returned {
        self.seen().inputs.push(input.text);
        &self.returned
    }

    /// Checks one conversation's outcome, and forgets it.
    pub fn verify(&self, answer: &str) {
        let (mut seen, work) = (std::mem::take(&mut *self.seen()), &self.work);
        seen.inputs.sort();
        assert!(answer == work.answer, "wrong answer");
        assert!(seen.requests == self.replies.len(), "wrong number of requests");
        assert!(seen.sent >= work.sent, "results were not sent");
        assert!(seen.saves >= work.saves, "checkpoints were left out");
        assert!(seen.inputs == work.inputs, "wrong calls");
        assert!(seen.shown == work.shown, "wrong text in the callback");
    }
}
