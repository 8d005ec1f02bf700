//! A host that gives any input at any time.

use std::collections::BTreeSet;

use serde_json::Value;
use toolturn::testing::Ending;
use toolturn::{
    Attempt, Call, Content, Conversation, Error, Mark, Output, Status, Step, Usage, host,
};

use crate::judge::{self, Standard};
use crate::tape::Tape;
use crate::{reader, replies, settings};

const PNG: Content = Content::Image { media_type: "image/png", data: b"\x89PNG\r\n\x1a\n...." };

pub struct Host<'a> {
    pub conversation: Conversation<'a>,
    pub settings: Value,
    tape: Tape<'a>,
    standard: Standard,
    now: u64,
    attempt: Attempt,
    request: Value,
    /// The part of the response that has not been fed, and how it ends.
    response: Option<(Vec<u8>, Ending)>,
    running: Vec<Call>,
    serial: u64,
    approved: BTreeSet<Call>,
    ran: BTreeSet<u64>,
    is_reconfigured: bool,
    is_traced: bool,
}

impl<'a> Host<'a> {
    pub fn new(
        conversation: Conversation<'a>,
        settings: Value,
        tape: Tape<'a>,
        standard: Standard,
    ) -> Self {
        Self {
            conversation,
            settings,
            tape,
            standard,
            now: 0,
            attempt: Attempt(0),
            request: Value::Null,
            response: None,
            running: vec![],
            serial: 0,
            approved: BTreeSet::new(),
            ran: BTreeSet::new(),
            is_reconfigured: false,
            is_traced: std::env::var_os("TOOLTURN_TRACE").is_some(),
        }
    }

    /// Plays the tape, and then lets the run end.
    pub fn play(&mut self) {
        while !self.tape.0.is_empty() {
            match self.tape.below(48) {
                choice @ ..26 => self.meddle(choice),
                26..32 => _ = self.poll(),
                32..36 => self.feed_some(),
                _ => _ = self.advance(),
            }
            reader::drain(&mut self.conversation);
        }
        self.finish_run();
        _ = self.conversation.say("Go on.");
        self.finish_run();
    }

    fn trace(&self, what: std::fmt::Arguments) {
        if self.is_traced {
            eprintln!("{what}\n    {}", self.conversation.messages());
        }
    }

    fn finish_run(&mut self) {
        assert!((0..1000).any(|_| !self.advance()), "the run does not end");
    }

    /// Does what a well-behaved host would do next; false if that is nothing.
    fn advance(&mut self) -> bool {
        match self.poll() {
            Step::Send(_) => self.feed(usize::MAX),
            Step::Review(call) => self.approve(call).unwrap(),
            Step::Checkpoint => self.conversation.saved().unwrap(),
            Step::Wait(_) if self.conversation.request(self.attempt).is_some() => {
                self.feed(usize::MAX);
                self.conversation.fail(self.attempt, "stalled");
            }
            Step::Wait(until) => match (self.running.pop(), until) {
                (Some(call), _) => _ = self.conversation.answer(call, "ok"),
                (None, Some(until)) if until > self.now => self.now = until,
                _ => return false,
            },
            Step::Done(_) => return false,
            _ => {}
        }
        true
    }

    fn poll(&mut self) -> Step {
        let step = self.conversation.poll(self.now);
        self.trace(format_args!("poll({}): {step:?}", self.now));
        match step {
            Step::Send(attempt) => {
                let request = judge::request(&self.conversation, attempt, self.standard);
                (self.attempt, self.response) = (attempt, None);
                self.request = request.unwrap_or_default();
            }
            Step::Call(call) => self.start(call),
            Step::Done(stop) if self.standard == Standard::AllRules => {
                let is_open = self.conversation.pending().next().is_some();
                assert!(!(is_open && stop.is_answer()), "an unfinished run looks like an answer");
            }
            _ => {}
        }
        step
    }

    fn start(&mut self, call: Call) {
        let info = self.conversation.call(call).unwrap();
        self.running.push(call);
        if self.standard != Standard::AllRules {
            return;
        }
        let number = &serde_json::from_str::<Value>(info.input).unwrap()["n"];
        assert!(!number.is_string() || info.toolset.is_some(), "{info:?} breaks its schema");
        let needs_approval = matches!(info.name, "pay" | "refund");
        assert!(!needs_approval || self.approved.contains(&call), "{info:?} was not approved");
        let is_first = number.as_u64().is_none_or(|number| self.ran.insert(number));
        assert!(is_first || info.name == "read", "{info:?} ran twice");
    }

    fn approve(&mut self, call: Call) -> Result<(), Error> {
        self.conversation.approve(call).map(|()| _ = self.approved.insert(call))
    }

    fn feed_some(&mut self) {
        let most = usize::from(self.tape.byte()) * 4;
        self.feed(most);
    }

    fn feed(&mut self, most: usize) {
        let (conversation, attempt) = (&mut self.conversation, self.attempt);
        let is_chat = conversation.options().dialect == toolturn::Dialect::OpenaiChat;
        let (mut body, ending) = self.response.take().unwrap_or_else(|| {
            let reply = replies::choose(&mut self.tape, is_chat, &self.request, &mut self.serial);
            let headers = reply.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            _ = conversation.begin(attempt, reply.status, headers);
            (reply.body(), reply.ending)
        });
        let rest = body.split_off(most.min(body.len()));
        let mut piece = &body[..];
        while !piece.is_empty() {
            piece = &piece[conversation.feed(attempt, piece).unwrap()..];
        }
        match ending {
            Ending::Complete if rest.is_empty() => conversation.end(attempt).unwrap(),
            Ending::Drop if rest.is_empty() => conversation.fail(attempt, "connection reset"),
            _ => {}
        }
        self.trace(format_args!("feed: {}", String::from_utf8_lossy(&body)));
        self.response = Some((rest, ending));
    }

    /// An open call, or any number.
    fn some_call(&mut self) -> Call {
        let (choice, open) = (self.tape.byte(), self.conversation.pending().map(|call| call.call));
        let open: Vec<_> = open.collect();
        let open = open.get(usize::from(choice) % open.len().max(1)).filter(|_| choice < 192);
        open.copied().unwrap_or(Call(u32::from(choice % 16)))
    }

    fn meddle(&mut self, choice: usize) {
        let before = self.conversation.messages();
        let outcome = match choice {
            ..5 => self.give_content(choice),
            5..11 => self.decide(choice - 5),
            _ => self.control(choice - 11),
        };
        self.trace(format_args!("input {choice}: {outcome:?}"));
        if outcome.is_err() {
            assert_eq!(self.conversation.messages(), before, "{outcome:?} must change nothing");
        }
    }

    fn give_content(&mut self, choice: usize) -> Result<(), Error> {
        let text = self.tape.text();
        let parts = [
            Content::Text(&text),
            PNG,
            Content::SearchResult { source: "s", title: "t", text: &text },
            Content::Block(r#"{"type":"text","text":"a","cache_control":{"type":"ephemeral"}}"#),
        ];
        let (first, end) = self.tape.pick(&[(0, 1), (0, 1), (0, 2), (1, 3), (3, 4), (0, 0)]);
        let parts = &parts[first..end];
        let status = self.tape.pick(&[Status::Ok, Status::Error, Status::Running]);
        let (call, output) = (self.some_call(), Output::new(parts, status));
        match choice {
            0 => self.conversation.say(parts).map(drop),
            1 => self.conversation.interrupt(parts).map(drop),
            2 => self.conversation.replace_result(&format!("id_{}", call.0), output),
            _ => self.conversation.answer(call, output),
        }
    }

    fn decide(&mut self, choice: usize) -> Result<(), Error> {
        let call = self.some_call();
        match choice {
            0 | 1 => self.approve(call),
            2 => self.conversation.deny(call, &self.tape.text()),
            3 => self.conversation.hold(call),
            4 => self.conversation.defer(call),
            _ => self.conversation.aborted(call),
        }
    }

    fn control(&mut self, choice: usize) -> Result<(), Error> {
        let (conversation, tape) = (&mut self.conversation, &mut self.tape);
        match choice {
            0 => conversation.cancel(),
            1 => conversation.resume()?,
            2 if conversation.output().is_some() => conversation.reject_output(&tape.text())?,
            2 => conversation.recover(),
            3 => conversation.saved()?,
            4 => conversation.set_checkpoints(tape.flag()),
            5 => conversation.compact(&tape.text())?,
            6 => {
                _ = conversation.trim(tape.below(3), tape.flag().then(|| tape.text()).as_deref())?
            }
            7 => conversation.rewind(Mark(tape.below(5) as u32), |_| {})?,
            8 => conversation.end(self.attempt)?,
            9 => conversation.fail(self.attempt, &tape.text()),
            10 => self.now = self.now.saturating_add(tape.pick(&[1, 45, 600, 1 << 20, u64::MAX])),
            11 => {
                let mut usage = Usage::default();
                usage.input_tokens = tape.pick(&[1000, u64::MAX]);
                conversation.charge(usage);
            }
            12 => {
                let mut changed = self.settings.clone();
                settings::change(&mut changed, tape);
                if let Some(options) = settings::options(&changed) {
                    conversation.configure(options)?;
                    (self.settings, self.is_reconfigured) = (changed, true);
                }
            }
            13 => self.check_snapshot(),
            _ => self.crash(),
        }
        Ok(())
    }

    /// The snapshot, restored on a buffer that grows. `None` if a limit leaves no room for it.
    fn restored(&self) -> Option<Conversation<'a>> {
        let snapshot = self.conversation.snapshot();
        let empty = Conversation::new(settings::options(&self.settings)?).unwrap();
        match empty.restore(&snapshot) {
            Ok(restored) => {
                if self.standard == Standard::AllRules {
                    // While a request is in flight, `messages` leaves out the queue.
                    let is_in_flight = self.conversation.request(self.attempt).is_some();
                    assert!(is_in_flight || restored.messages() == self.conversation.messages());
                    // An old prefix that no history is bound to gives way to the options'.
                    assert!(self.is_reconfigured || restored.snapshot() == snapshot);
                }
                Some(restored)
            }
            Err(error) => {
                let is_full = error.code() == toolturn::ErrorCode::OutOfSpace;
                assert!(is_full || self.standard == Standard::Json, "{error}");
                None
            }
        }
    }

    fn check_snapshot(&self) {
        let Some(config) = host::Config::from_json(&self.settings.to_string()).ok() else { return };
        if let Ok(restored) = host::Conversation::restore(&config, &self.conversation.snapshot()) {
            let result = restored.result();
            let written =
                serde_json::from_str::<Box<serde_json::value::RawValue>>(&host::to_json(&result));
            assert!(written.is_ok() && serde_json::to_string(&result).is_ok());
        }
        self.restored();
    }

    fn crash(&mut self) {
        if let Some(restored) = self.restored() {
            self.conversation = restored;
            self.running.clear();
        }
    }
}
