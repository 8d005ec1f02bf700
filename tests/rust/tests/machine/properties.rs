//! Random runs: random replies, chunkings, faults, decisions, cancels, restores and edits.
//!
//! The harness holds every request to the oracle's rules (no malformed request). This file adds
//! exact replay, append-only requests, no wrong execution, and that every run ends.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use toolturn::testing::Ending;
use toolturn::{
    Abort, Call, CallState, Content, Conversation, ErrorCode, Mark, Output, Status, Step, Stop,
};
use toolturn_tests::{Dialect, chunks, reader};

use crate::harness::{Host, merged, options, tool};

const PNG: Content = Content::Image { media_type: "image/png", data: b"\x89PNG\r\n\x1a\n...." };
const TEXTS: [&str; 7] =
    ["ok", "", " \n", "a \"quote\"\\\n", "那些 😀 é", "[{\"type\":\"text\"}]", "\u{0}\u{1b}"];

struct Run {
    rng: Rng,
    host: Host,
    settings: Value,
    buffer_size: Option<usize>,
    checkpoints: bool,
    /// Whether the history may have changed other than at its end since the last request.
    was_edited: bool,
    running: Vec<Call>,
    /// Every call has a serial number in its input. These may run, these were approved, these ran.
    runnable: BTreeSet<u64>,
    approved: BTreeSet<u64>,
    ran: BTreeMap<u64, u32>,
    serial: u64,
    saved: Option<Vec<u8>>,
    stops: BTreeSet<&'static str>,
}

impl Run {
    fn new(seed: u64, dialect: Dialect) -> Self {
        let mut rng = Rng::with_seed(seed);
        let schema =
            json!({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}});
        let policies = [
            ("read", json!({"idempotent": true, "eager": rng.bool(), "cancellable": true})),
            ("write", json!({"timeout_ms": 50, "max_result_bytes": 300})),
            ("pay", json!({"approval": if rng.bool() { "always" } else { "review" }})),
            ("deploy", json!({"exclusive": true})),
        ];
        let typed = |(name, policy)| tool(name, merged(json!({"input_schema": schema}), policy));
        let mut tools: Vec<Value> = policies.into_iter().map(typed).collect();
        if dialect == Dialect::Anthropic {
            tools.push(typed(("build", json!({"background": rng.bool()}))));
            tools.push(json!({"definition": {"type": "computer_toolset_20260801"}}));
            tools.push(json!({"server": {"type": "web_search_20260209", "name": "web_search"}}));
        }
        let buffer_size = rng.bool().then(|| rng.usize(1500..12_000));
        let settings = json!({
            "dialect": dialect.name(), "tools": tools, "stream": rng.bool(), "cache": false,
            "max_turns": rng.u32(1..8), "max_concurrency": rng.u32(1..5), "max_retries": rng.u32(0..3),
            "on_full": if rng.bool() { "trim" } else { "stop" }, "abort_grace_ms": 40,
            "on_limit": if rng.bool() { "answer" } else { "stop" },
            "deadline_ms": (rng.u8(..5) == 0).then_some(900), "token_budget": (rng.u8(..5) == 0).then_some(1500),
        });
        let extension = ["async_tools", "threads", "resumption", "compaction", "tool_changes"]
            .get(rng.usize(..8));
        let mut settings = settings;
        if let Some(&extension) = extension.filter(|_| dialect == Dialect::Anthropic) {
            settings[extension] = true.into();
            if extension == "compaction" {
                settings["tools"][4]["background"] = false.into();
            }
        }
        let mut run = Self {
            checkpoints: rng.bool(),
            rng,
            host: Host::new(json!({})),
            settings,
            buffer_size,
            was_edited: false,
            running: vec![],
            runnable: BTreeSet::new(),
            approved: BTreeSet::new(),
            ran: BTreeMap::new(),
            serial: 0,
            saved: None,
            stops: BTreeSet::new(),
        };
        run.host = Host::of(run.empty_conversation(0));
        run
    }

    fn empty_conversation(&self, extra_room: usize) -> Conversation<'static> {
        let options = options(self.settings.clone());
        let mut conversation = match self.buffer_size {
            Some(size) => Conversation::with_buffer(options, vec![0; size + extra_room].leak()),
            None => Conversation::new(options),
        }
        .unwrap();
        conversation.set_checkpoints(self.checkpoints);
        conversation
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn random_call(&mut self) -> Value {
        self.serial += 1;
        let n = self.serial;
        let name = self.pick(&[
            "read",
            "read",
            "write",
            "write",
            "pay",
            "deploy",
            "screenshot",
            "raed",
            "build",
            "wait",
        ]);
        let input = match self.rng.u8(..12) {
            0 => json!({"n": "text"}),
            1 => json!(format!("{{\"n\": {n}, \"cut")),
            _ => json!({"n": n, "text": self.pick(&TEXTS)}),
        };
        let id = match self.rng.u8(..12) {
            0 => "same".into(),
            1 => format!("bad.id:{n}"),
            2 => String::new(),
            _ => format!("id_{n}"),
        };
        let is_member = name == "screenshot" && self.host.dialect() == Dialect::Anthropic;
        let toolset = if is_member { json!({"toolset": "computer"}) } else { json!({}) };
        merged(json!({"name": name, "id": id, "input": input}), toolset)
    }

    fn random_reply(&mut self) -> Value {
        let calls: Vec<Value> =
            (0..self.pick(&[0, 0, 1, 1, 2, 5])).map(|_| self.random_call()).collect();
        let mut reply =
            json!({"text": self.pick(&TEXTS).repeat(self.pick(&[1, 1, 40])), "calls": calls});
        if self.rng.bool() {
            reply["thinking"] = self.pick(&TEXTS).into();
        }
        let odd = ["max_tokens", "refusal", "end_turn", "stop_sequence", "new_reason", "tool_use"];
        let mut content = vec![];
        if self.host.dialect() == Dialect::Anthropic {
            // The server opens its reply with the results of the calls that it left open.
            let history = self.host.full_history.to_string();
            for n in (1..=self.serial)
                .filter(|n| history.matches(&format!("\"srvtoolu_{n}\"")).count() == 1)
            {
                content.push(json!({"type": "web_search_tool_result", "tool_use_id": format!("srvtoolu_{n}"), "content": []}));
            }
            if self.rng.u8(..6) == 0 {
                self.serial += 1;
                let id = format!("srvtoolu_{}", self.serial);
                content.push(
                    json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}}),
                );
                if calls.is_empty() && self.rng.bool() {
                    reply["stop_reason"] = "pause_turn".into();
                }
            } else if self.rng.u8(..8) == 0 {
                content
                    .push(json!({"type": "novelty", "big": 12345678901234567890u64, "none": null}));
            }
        }
        reply["content"] = content.into();
        if self.host.last_request().get("compaction").is_some() {
            let summary = json!({"type": "compaction", "content": self.rng.bool().then_some("So far."), "signature": "s"});
            reply = json!({"content": [summary], "stop_reason": "compaction"});
        } else if self.settings["resumption"] == true && self.rng.u8(..4) == 0 {
            reply["stop_reason"] = "max_tokens".into();
            reply["stop_details"] = json!({"resumption": {"type": "available", "token": "t"}});
        }
        match self.rng.u8(..20) {
            0 | 1 => reply["stop_reason"] = self.pick(&odd).into(),
            2 => {
                reply["stop_reason"] = self
                    .pick(&["schema_enforcement_failed", "model_context_window_exceeded"])
                    .into()
            }
            3 | 4 => reply["fault"] = self.pick(&["cut", "drop", "stall", "error"]).into(),
            5 => reply = json!({"status": self.pick(&[400, 429, 500, 529])}),
            6 => reply = json!({"body": self.pick(&["<html>", "{}", "data: {\n\n", ""])}),
            _ => {}
        }
        reply
    }

    /// Append-only: each request's messages start with those of the one before, byte for byte.
    fn check_prefix(&mut self) {
        let may_trim = self.buffer_size.is_some() && self.settings["on_full"] == "trim";
        let rewrites = ["threads", "resumption", "compaction", "tool_changes"]
            .iter()
            .any(|it| self.settings[it] == true);
        if let [.., before, now] = &self.host.requests[..]
            && !rewrites
            && !(std::mem::take(&mut self.was_edited) || may_trim)
        {
            let stable =
                |body: &str| body[body.find(r#""tools":["#).unwrap()..body.len() - 2].to_owned();
            assert!(stable(now).starts_with(&stable(before)), "{before}\n{now}");
        }
    }

    fn respond(&mut self) {
        let reply = self.random_reply();
        let response = self.host.script(&reply);
        let (body, content_type) = (response.body(), response.header("content-type").unwrap_or(""));
        let expected = reader::read(self.host.dialect(), content_type, &body);
        let (attempt, messages) = (self.host.attempt, self.host.history().len());
        self.host.start_response(response.status, content_type);
        for piece in chunks::split(&body, self.rng.u64(..)) {
            self.host.push(piece);
            if self.rng.u32(..(body.len() / piece.len()) as u32 * 4) == 0 {
                self.meddle();
                if self.host.request(attempt).is_some() {
                    let step = self.host.step();
                    self.obey(step);
                }
            }
            if self.host.request(attempt).is_none() {
                return;
            }
        }
        match response.ending {
            Ending::Complete => self.host.finish(),
            Ending::Drop => self.host.fail(attempt, "connection reset"),
            _ => return,
        }
        let has_run_out = self.host.events.last().is_some_and(|event| event["type"] == "discard");
        let is_resumable = reply.get("stop_details").is_some()
            || self.host.last_request()["resumption"].get("token").is_some();
        if (expected.stop_reason == "tool_use" || is_resumable) && response.status == 200 {
            let numbers =
                expected.calls.iter().filter_map(|call| call.input.as_ref()?["n"].as_u64());
            self.runnable.extend(numbers);
            let paused = reply["calls"].as_array().into_iter().flatten().filter(|_| is_resumable);
            self.runnable.extend(paused.filter_map(|call| call["input"]["n"].as_u64()));
        }
        if let Some(echo) =
            expected.echo.filter(|_| self.buffer_size.is_none() && !has_run_out && !is_resumable)
        {
            self.check_echo(echo, self.host.history().get(messages));
        }
    }

    /// Exact replay, but for ids, a pause's last white space, and server calls left unanswered.
    fn check_echo(&self, echo: Value, stored: Option<&Value>) {
        let Some(stored) = stored.filter(|stored| stored["role"] == "assistant") else { return };
        let comparable = |mut message: Value| {
            for list in ["content", "tool_calls"] {
                if let Some(items) = message.get_mut(list).and_then(Value::as_array_mut) {
                    items.retain(|item| item["type"] != "server_tool_use");
                    for item in items.iter_mut() {
                        item["id"] = Value::Null;
                        item["text"] = item["text"].as_str().map(str::trim_end).into();
                    }
                    while items.last().is_some_and(|item| item["type"] == "thinking") {
                        items.pop();
                    }
                }
            }
            message
        };
        assert_eq!(comparable(stored.clone()), comparable(echo));
    }

    fn number_of(&self, call: Call) -> Option<u64> {
        serde_json::from_str::<Value>(self.host.call(call).ok()?.input).unwrap()["n"].as_u64()
    }

    /// No wrong execution.
    fn start(&mut self, call: Call) {
        let (info, number) = (self.host.call(call).unwrap(), self.number_of(call));
        assert!(
            ["read", "write", "pay", "deploy", "build"].contains(&info.name)
                || info.toolset.is_some()
        );
        assert!(number.is_some() || info.toolset.is_some(), "{info:?} breaks its schema");
        if let Some(number) = number.filter(|_| info.name != "read") {
            assert!(self.runnable.contains(&number), "{info:?} is from no complete reply");
            assert!(
                info.name != "pay" || self.approved.contains(&number),
                "{info:?} was not approved"
            );
            let times = self.ran.entry(number).or_default();
            *times += 1;
            assert_eq!(*times, 1, "{info:?} ran twice");
        }
        let others = self
            .host
            .pending()
            .filter(|other| other.call != call && self.running.contains(&other.call));
        let alone = |call: &toolturn::CallInfo| call.name == "deploy" || call.toolset.is_some();
        let others: Vec<_> = others.filter(|other| other.state == CallState::Running).collect();
        assert!(others.len() < self.settings["max_concurrency"].as_u64().unwrap() as usize);
        assert!(
            others.is_empty() || !(alone(&info) || others.iter().any(alone)),
            "{info:?} beside {others:?}"
        );
        self.running.push(call);
    }

    fn finish_call(&mut self, call: Call) {
        let text = self.pick(&TEXTS).repeat(self.pick(&[1, 1, 1, 600]));
        let parts = [
            Content::Text(&text),
            PNG,
            Content::SearchResult { source: "s", title: "t", text: &text },
        ];
        let status = self.pick(&[Status::Ok, Status::Ok, Status::Error]);
        let answered = match self.rng.u8(..10) {
            0 => self.host.aborted(call),
            1 => self.host.defer(call),
            4 if self.host.answer(call, Output::new(&text, Status::Running)).is_ok() => {
                return self.running.push(call);
            }
            2 | 3 => self.host.answer(call, Output::new(&parts[..self.rng.usize(..4)], status)),
            _ => self.host.answer(call, Output::new(&text, status)),
        };
        let is_late = |code| matches!(code, ErrorCode::AlreadyAnswered | ErrorCode::UnknownCall);
        assert!(
            answered.is_ok_and(|()| true) || is_late(answered.unwrap_err().code()),
            "{answered:?}"
        );
    }

    fn decide(&mut self, call: Call) {
        match self.rng.u8(..4) {
            0 => self.host.deny(call, &"No. ".repeat(self.rng.usize(..200))).unwrap(),
            1 => self.host.hold(call).unwrap(),
            _ => {
                self.approved.extend(self.number_of(call));
                self.host.approve(call).unwrap();
            }
        }
    }

    /// Stop anywhere: the process dies, and another goes on from the snapshot.
    fn crash(&mut self, snapshot: &[u8], is_current: bool) {
        let mut host = Host::of(self.empty_conversation(4096).restore(snapshot).unwrap());
        assert_eq!(host.snapshot(), snapshot, "a snapshot must survive a round trip");
        host.requests = std::mem::take(&mut self.host.requests);
        self.was_edited |= !is_current;
        self.buffer_size = self.buffer_size.map(|size| size + 4096);
        self.host = host;
        self.running.clear();
        self.saved = self.saved.take().filter(|_| !is_current);
        if self.rng.bool() {
            self.host.recover();
        }
    }

    /// What a user or a host may do at any moment.
    fn meddle(&mut self) {
        let before = self.host.messages();
        let mark = Mark(self.rng.u32(..6));
        let refused = match self.rng.u8(..13) {
            0 => return self.host.cancel(),
            12 => self.host.compact("").err(),
            1 | 2 => return self.crash(&self.host.snapshot(), true),
            3 => return self.saved.clone().map_or((), |saved| self.crash(&saved, false)),
            4 => self.host.say("And another thing.").err(),
            5 => self.host.interrupt(&[Content::Text("Stop!"), PNG]).err(),
            6 => self.host.resume().err(),
            edit => {
                self.was_edited = true;
                // A host that edits saves afterwards.
                self.saved = None;
                match edit {
                    7 => self
                        .host
                        .trim(self.rng.usize(..3), self.rng.bool().then_some("So far."))
                        .err(),
                    8 => self.host.rewind(mark, |_| {}).err(),
                    9 => self
                        .host
                        .replace_result(&format!("id_{}", self.rng.u64(..=self.serial)), "Less.")
                        .err(),
                    _ => {
                        let mut changed = self.settings.clone();
                        match self.rng.bool() {
                            true => changed["system"] = self.pick(&TEXTS).into(),
                            false => changed["tools"][1]["description"] = self.pick(&TEXTS).into(),
                        }
                        changed["max_repeats"] = 6.into();
                        let refused = self.host.configure(options(changed.clone())).err();
                        self.settings =
                            if refused.is_none() { changed } else { self.settings.clone() };
                        refused
                    }
                }
            }
        };
        if refused.is_some() {
            assert_eq!(self.host.messages(), before, "{refused:?} must change nothing");
        }
    }

    fn obey(&mut self, step: Step) {
        match step {
            Step::Send(_) => {
                // After `configure`, a new prefix may take over at any later turn.
                self.was_edited |= self.settings.get("max_repeats").is_some();
                self.check_prefix();
                self.respond();
            }
            Step::Call(call) => self.start(call),
            Step::Review(call) => self.decide(call),
            Step::Checkpoint => {
                self.saved = Some(self.host.snapshot());
                self.host.saved().unwrap();
            }
            Step::Abort(Abort::Call(call)) => assert!(self.running.contains(&call)),
            Step::Wait(until) if self.running.is_empty() || self.rng.u8(..8) == 0 => {
                self.host.now = until.unwrap_or(self.host.now);
            }
            Step::Wait(_) => {
                let call = self.running.swap_remove(self.rng.usize(..self.running.len()));
                self.finish_call(call);
            }
            _ => {}
        }
    }

    /// Every run ends.
    fn run_to_stop(&mut self) -> Option<Stop> {
        for _ in 0..2000 {
            match self.host.step() {
                Step::Done(stop) => return Some(stop),
                Step::Wait(None) if self.running.is_empty() => return None,
                step => self.obey(step),
            }
            if self.rng.u8(..12) == 0 {
                self.meddle();
            }
        }
        panic!("the run does not end");
    }

    fn converse(&mut self) {
        for _ in 0..6 {
            let pending: Vec<_> = self.host.pending().map(|call| (call.call, call.state)).collect();
            for (call, state) in pending {
                match state {
                    CallState::Held => self.decide(call),
                    CallState::Deferred | CallState::Lost => self.finish_call(call),
                    _ => {}
                }
            }
            if self.rng.bool() || self.host.resume().is_err() {
                let said = self.host.say("Go on.");
                assert!(said.is_ok() || said.unwrap_err().code() == ErrorCode::OutOfSpace);
            }
            let stop = self.run_to_stop();
            self.stops.extend(stop.map(Stop::as_str));
            let is_open = self.host.pending().next().is_some();
            assert!(
                !(is_open && stop.is_some_and(Stop::is_answer)),
                "an unfinished run looks like an answer"
            );
        }
    }
}

fn promises_hold(dialect: Dialect) {
    let count = std::env::var("TOOLTURN_SEEDS").map_or(400, |count| count.parse().unwrap());
    let (mut stops, mut calls) = (BTreeSet::new(), 0);
    for seed in 0..count {
        let run = std::panic::catch_unwind(|| {
            let mut run = Run::new(seed, dialect);
            run.converse();
            (run.stops, run.ran.len())
        });
        let (seen, ran) = run.unwrap_or_else(|_| panic!("seed {seed} failed"));
        stops.extend(seen);
        calls += ran;
    }
    assert!(
        stops.len() >= 12 && calls > count as usize,
        "too little was tried: {stops:?}, {calls} calls"
    );
}

#[test]
fn the_promises_hold_in_random_anthropic_runs() {
    promises_hold(Dialect::Anthropic);
}

#[test]
fn the_promises_hold_in_random_chat_completions_runs() {
    promises_hold(Dialect::OpenAiChat);
}
