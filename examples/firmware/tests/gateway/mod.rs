//! The other end of the link: the scripted model, and a user who reads from a list.

pub mod qemu;
pub mod simulated;

use std::collections::VecDeque;

use serde_json::Value;
use toolturn::testing::{Ending, ScriptedModel};
use toolturn_firmware::link::{PIECE, frame};
use toolturn_tests::rules;

/// What the user saw of one run.
#[derive(Debug, Default, PartialEq)]
pub struct Run {
    pub text: String,
    pub stop: String,
    pub needed: Option<usize>,
}

pub struct Gateway {
    model: ScriptedModel,
    prompts: VecDeque<String>,
    head: Vec<String>,
    body: Option<Vec<u8>>,
    response: VecDeque<(u8, Vec<u8>)>,
    run: Run,
    shown_before_request: usize,
    /// Every request, each of which has passed the history rules.
    pub requests: Vec<String>,
    pub runs: Vec<Run>,
    pub boots: usize,
    pub state_bytes: usize,
    pub stack_bytes: usize,
}

impl Gateway {
    pub fn new(prompts: impl IntoIterator<Item = impl Into<String>>, script: &Value) -> Self {
        Self {
            model: ScriptedModel::from_json(&script.to_string()).unwrap().record(false),
            prompts: prompts.into_iter().map(Into::into).collect(),
            head: Vec::new(),
            body: None,
            response: VecDeque::new(),
            run: Run::default(),
            shown_before_request: 0,
            requests: Vec::new(),
            runs: Vec::new(),
            boots: 0,
            state_bytes: 0,
            stack_bytes: 0,
        }
    }

    pub fn request(&self, index: usize) -> Value {
        serde_json::from_str(&self.requests[index]).unwrap()
    }

    /// Takes the whole frames at the start of `received`, and returns the bytes to send back.
    pub fn exchange(&mut self, received: &mut Vec<u8>) -> Vec<u8> {
        let (mut rest, mut sent) = (&received[..], Vec::new());
        while let [kind, low, high, after @ ..] = rest {
            let len = usize::from(u16::from_le_bytes([*low, *high]));
            assert!(len <= PIECE, "a frame of {len} bytes");
            let Some((payload, after)) = after.split_at_checked(len) else { break };
            if let Some((kind, payload)) = self.take(*kind, payload) {
                sent.push(kind);
                sent.extend((payload.len() as u16).to_le_bytes());
                sent.extend(payload);
            }
            rest = after;
        }
        received.drain(..received.len() - rest.len());
        sent
    }

    fn take(&mut self, kind: u8, payload: &[u8]) -> Option<(u8, Vec<u8>)> {
        let text = || String::from_utf8(payload.to_vec()).unwrap();
        let number = |at: usize| u32::from_le_bytes(payload.as_chunks().0[at]) as usize;
        match kind {
            frame::POST => {
                (self.head, self.body) = (vec![text()], Some(Vec::new()));
                self.shown_before_request = self.run.text.len();
            }
            frame::NAME | frame::VALUE => self.head.push(text()),
            frame::BODY => self.body.as_mut().unwrap().extend(payload),
            frame::READ => {
                if let Some(body) = self.body.take() {
                    self.respond(body);
                }
                return Some(self.response.pop_front().unwrap_or((frame::NOTHING, Vec::new())));
            }
            frame::LISTEN => {
                let prompt = self.prompts.pop_front().map(|text| (frame::TEXT, text.into_bytes()));
                return Some(prompt.unwrap_or((frame::NOTHING, Vec::new())));
            }
            frame::TEXT => self.run.text += &text(),
            frame::DISCARD => self.run.text.truncate(self.shown_before_request),
            frame::NEEDED => self.run.needed = Some(number(0)),
            frame::DONE => self.runs.push(Run { stop: text(), ..std::mem::take(&mut self.run) }),
            frame::MEMORY => {
                self.boots += 1;
                self.state_bytes = number(0);
                self.stack_bytes = self.stack_bytes.max(number(1));
            }
            _ => panic!("a frame of kind {kind}"),
        }
        None
    }

    fn respond(&mut self, body: Vec<u8>) {
        assert_eq!(
            self.head[..4],
            ["/v1/messages", "content-type", "application/json", "anthropic-version"]
        );
        let request: Value = serde_json::from_slice(&body).unwrap();
        assert_eq!(rules::anthropic(&request), [""; 0], "request {}", self.requests.len());
        assert_eq!(request["stream"], true);

        let response = self.model.respond(&body);
        let mut status = response.status.to_le_bytes().to_vec();
        for (name, value) in &response.headers {
            status.extend(format!("{name}:{value}\n").bytes());
        }
        self.response = [(frame::STATUS, status)].into();
        let pieces = response.body();
        self.response.extend(pieces.chunks(PIECE).map(|piece| (frame::BODY, piece.to_vec())));
        self.response.extend(match response.ending {
            Ending::Complete => Some((frame::END, Vec::new())),
            Ending::Drop => Some((frame::FAILED, b"connection reset".to_vec())),
            Ending::Stall => None,
        });
        self.requests.push(String::from_utf8(body).unwrap());
    }
}
