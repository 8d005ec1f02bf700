//! The loop: ask the conversation what to do, and do it.

use embedded_io::{Read, Write};
use toolturn::{Attempt, Call, CallState, Conversation, Event, Step, Stop};

use crate::link::{Broken, Link, PIECE, frame};
use crate::{Board, tools};

/// Why the agent has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The model asked for a restart. The call is answered after it.
    Restart,
    /// The user has no more to say.
    Off,
}

/// Why the agent cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The link to the gateway is broken.
    Link,
    /// The conversation refused an input.
    Refused(toolturn::ErrorCode),
}

impl From<Broken> for Error {
    fn from(_: Broken) -> Self {
        Self::Link
    }
}

impl From<toolturn::Error> for Error {
    fn from(error: toolturn::Error) -> Self {
        Self::Refused(error.code())
    }
}

/// A conversation, and all that it takes to drive it.
#[derive(Debug)]
pub struct Agent<'c, 'a, P, B> {
    /// A conversation that has nothing in it yet.
    pub conversation: &'c mut Conversation<'a>,
    /// The way to the model and the user.
    pub link: &'c mut Link<P>,
    /// The hardware.
    pub board: &'c mut B,
    /// Room for one frame.
    pub piece: &'c mut [u8; PIECE],
}

impl<P: Read + Write, B: Board> Agent<'_, '_, P, B> {
    /// Takes up the stored conversation, if there is one, and serves the user.
    pub fn run(&mut self) -> Result<Exit, Error> {
        if cfg!(feature = "snapshots") {
            self.restore()?;
        }
        let mut in_flight = None;
        loop {
            let step = self.conversation.poll(self.board.now_ms());
            #[cfg(feature = "defmt")]
            defmt::println!("{}", step);
            match step {
                Step::Send(attempt) => in_flight = Some(self.send(attempt).map(|()| attempt)?),
                Step::Call(call) => {
                    let info = self.conversation.call(call)?;
                    if info.tool == Some(tools::RESTART) {
                        return Ok(Exit::Restart);
                    }
                    let output = tools::run(&info, self.board);
                    self.conversation.answer(call, output)?;
                }
                Step::Checkpoint if cfg!(feature = "snapshots") => {
                    self.board.store(&mut |out| self.conversation.write_snapshot(out));
                    self.conversation.saved()?;
                }
                // With no request in flight this is the pause before a retry, when a device
                // on a battery would sleep.
                Step::Wait(Some(_)) => {
                    if let Some(attempt) = in_flight.filter(|&attempt| self.is_live(attempt)) {
                        self.receive(attempt)?;
                    }
                }
                Step::Wait(None) | Step::Done(_) => {
                    if let (Step::Done(stop), Some(_)) = (step, in_flight.take()) {
                        self.report(stop)?;
                    }
                    let (frame::TEXT, text) = self.link.ask(frame::LISTEN, self.piece)? else {
                        return Ok(Exit::Off);
                    };
                    self.conversation.say(str::from_utf8(text).map_err(|_| Broken)?)?;
                }
                // Tools run to their end, and the next request drops an aborted one.
                _ => {}
            }
        }
    }

    fn restore(&mut self) -> Result<(), Error> {
        self.conversation.set_checkpoints(true);
        if let Some(snapshot) = self.board.stored() {
            self.conversation.load_snapshot(snapshot)?;
            if let Some(call) = self.unfinished_restart() {
                self.conversation.answer(call, "Restarted.")?;
            }
            self.conversation.recover();
        }
        Ok(())
    }

    fn unfinished_restart(&self) -> Option<Call> {
        let mut lost = self.conversation.pending().filter(|call| call.state == CallState::Lost);
        lost.find(|call| call.tool == Some(tools::RESTART)).map(|call| call.call)
    }

    fn is_live(&self, attempt: Attempt) -> bool {
        self.conversation.request(attempt).is_some()
    }

    fn send(&mut self, attempt: Attempt) -> Result<(), Error> {
        let Some(request) = self.conversation.request(attempt) else { return Ok(()) };
        self.link.send(frame::POST, request.path().as_bytes())?;
        for (name, value) in request.headers() {
            self.link.send(frame::NAME, name.as_bytes())?;
            self.link.send(frame::VALUE, value.as_bytes())?;
        }
        let mut sent = Ok(());
        request.write(&mut |bytes: &[u8]| {
            sent = sent.and_then(|()| self.link.send(frame::BODY, bytes));
        });
        Ok(sent?)
    }

    fn receive(&mut self, attempt: Attempt) -> Result<(), Error> {
        let conversation = &mut *self.conversation;
        match self.link.ask(frame::READ, self.piece)? {
            (frame::STATUS, [low, high, lines @ ..]) => {
                let headers = lines.split(|&byte| byte == b'\n').filter_map(header);
                conversation.begin(attempt, u16::from_le_bytes([*low, *high]), headers)?;
            }
            (frame::BODY, mut bytes) => {
                while !bytes.is_empty() {
                    bytes = bytes.get(conversation.feed(attempt, bytes)?..).unwrap_or_default();
                    show_events(conversation, self.link)?;
                }
            }
            (frame::END, _) => conversation.end(attempt)?,
            (frame::FAILED, why) => conversation.fail(attempt, str::from_utf8(why).unwrap_or("")),
            (frame::NOTHING, _) => {}
            _ => return Err(Error::Link),
        }
        Ok(show_events(conversation, self.link)?)
    }

    fn report(&mut self, stop: Stop) -> Result<(), Broken> {
        let mut sent = Ok(());
        if !cfg!(feature = "live-text") {
            self.conversation.write_text(|text| sent = sent.and_then(|()| show(self.link, text)));
        }
        if let Some(needed) = self.conversation.failure().and_then(|failure| failure.needed) {
            self.link.send(frame::NEEDED, &(needed as u32).to_le_bytes())?;
        }
        sent.and(self.link.send(frame::DONE, stop.as_str().as_bytes()))
    }
}

fn header(line: &[u8]) -> Option<(&str, &str)> {
    let mut parts = line.splitn(2, |&byte| byte == b':').map(|part| str::from_utf8(part).ok());
    Some((parts.next()??, parts.next()??))
}

fn show_events(
    conversation: &mut Conversation,
    link: &mut Link<impl Read + Write>,
) -> Result<(), Broken> {
    let mut sent = Ok(());
    while cfg!(feature = "live-text") && sent.is_ok() {
        match conversation.next_event() {
            Some(Event::Text(text)) => text.decode(|text| sent = sent.and(show(link, text))),
            Some(Event::Discard) => sent = link.send(frame::DISCARD, b""),
            Some(_) => {}
            None => break,
        }
    }
    sent
}

fn show(link: &mut Link<impl Read + Write>, text: &str) -> Result<(), Broken> {
    link.send(frame::TEXT, text.as_bytes())
}
