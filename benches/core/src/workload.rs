//! Conversations with their replies made beforehand, and the host that plays them.

use std::hint::black_box;

use toolturn::testing::{Call, Reply, ScriptedModel};
use toolturn::{Config, Conversation, Dialect, Event, Options, Step, Stop, Tool};
use toolturn_tests::reader;

const SCHEMA: &str = r#"{"type":"object","properties":{"path":{"type":"string"},"text":{"type":"string"}},"required":["text"]}"#;
pub const PROSE: &str = "The loop asks, the host acts; \"quoted\" words\nand plain ones follow in turn, line after line. ";

pub struct Workload {
    pub dialect: Dialect,
    config: Config<'static>,
    content_type: &'static str,
    /// Each reply's body, in chunks.
    replies: Vec<Vec<Vec<u8>>>,
    result: String,
    stop: Option<Stop>,
    /// Whether events are read, and their text decoded.
    pub listens: bool,
}

pub fn text(sample: &str, characters: usize) -> String {
    sample.chars().cycle().take(characters).collect()
}

pub fn write_call(text: &str) -> Call {
    Call::new("write", serde_json::json!({"path": "notes.md", "text": text}))
}

fn config(dialect: Dialect) -> Config<'static> {
    let mut options =
        Options::new("m").with_tools(vec![Tool::new("write", "Write a file.", SCHEMA)]);
    (options.dialect, options.max_turns, options.max_repeats) = (dialect, u32::MAX, u32::MAX);
    options.try_into().expect("good options")
}

impl Workload {
    /// `delta` is in characters, or zero for JSON replies; `chunk` in bytes, or zero for an event.
    pub fn scripted(dialect: Dialect, replies: Vec<Reply>, delta: usize, chunk: usize) -> Self {
        let count = replies.len();
        let model = ScriptedModel::new(replies)
            .check(false)
            .record(false)
            .delta_size(delta)
            .chunk_size(chunk);
        let mut model = if dialect == Dialect::Anthropic { model } else { model.openai_chat() };
        let request = format!(r#"{{"model":"m","stream":{},"messages":[]}}"#, delta > 0);
        Self {
            dialect,
            config: config(dialect),
            content_type: if delta > 0 { "text/event-stream" } else { "application/json" },
            replies: (0..count).map(|_| model.respond(request.as_bytes()).chunks).collect(),
            result: text(PROSE, 2000),
            stop: Some(Stop::EndTurn),
            listens: true,
        }
    }

    /// One recorded stream, in chunks of 1,024 bytes, read up to the commit of its reply.
    pub fn recorded(dialect: Dialect, body: &str) -> Self {
        let replies = vec![body.as_bytes().chunks(1024).map(Into::into).collect()];
        Self { replies, stop: None, ..Self::scripted(dialect, vec![], 1, 0) }
    }

    /// The JSON of each event.
    pub fn events(&self) -> Vec<String> {
        let bodies =
            self.replies.iter().map(|chunks| String::from_utf8(chunks.concat()).expect("UTF-8"));
        bodies.flat_map(|body| reader::events(&body)).filter(|event| event != "[DONE]").collect()
    }

    /// Holds the whole conversation, handing all text to a callback, and checks how it ends.
    pub fn play(&self) -> Conversation<'static> {
        let mut conversation = Conversation::new(self.config.clone()).expect("good options");
        conversation.say("Go.").expect("room");
        let mut replies = self.replies.iter();
        loop {
            match conversation.poll(0) {
                Step::Send(attempt) => {
                    let request = conversation.request(attempt).expect("the attempt is current");
                    request.write(&mut |bytes: &[u8]| _ = black_box(bytes));
                    conversation
                        .begin(attempt, 200, [("content-type", self.content_type)])
                        .expect("begun once");
                    for chunk in replies.next().expect("a reply for each request") {
                        let mut bytes = &chunk[..];
                        while !bytes.is_empty() {
                            bytes = &bytes[conversation.feed(attempt, bytes).expect("begun")..];
                            self.show(&mut conversation);
                        }
                    }
                    conversation.end(attempt).expect("begun");
                    if self.stop.is_none() {
                        assert!(
                            conversation.request_usage().len() == 1,
                            "the attempt must have concluded"
                        );
                        return conversation;
                    }
                }
                Step::Call(call) => {
                    black_box(conversation.call(call).expect("the call is open").input);
                    conversation.answer(call, &self.result).expect("the call is open");
                }
                step => {
                    assert_eq!((Some(step), replies.len()), (self.stop.map(Step::Done), 0));
                    return conversation;
                }
            }
        }
    }

    fn show(&self, conversation: &mut Conversation) {
        while let Some(event) = self.listens.then(|| conversation.next_event()).flatten() {
            if let Event::Text(text) | Event::Thinking(text) | Event::CallInput { text, .. } = event
            {
                text.decode(|piece| _ = black_box(piece));
            }
        }
    }
}
