//! `defmt` formatting for what firmware is likely to log. Named enums get theirs in `names`.

use defmt::{Format, Formatter, write};

use crate::json::Str;
use crate::{Abort, CallInfo, Error, Failure, Step, Usage};

impl Format for Step {
    fn format(&self, f: Formatter) {
        match *self {
            Self::Send(attempt) => write!(f, "send {}", attempt.0),
            Self::Call(call) => write!(f, "call {}", call.0),
            Self::Review(call) => write!(f, "review {}", call.0),
            Self::Checkpoint => write!(f, "checkpoint"),
            Self::Abort(Abort::Attempt(attempt)) => write!(f, "abort attempt {}", attempt.0),
            Self::Abort(Abort::Call(call)) => write!(f, "abort call {}", call.0),
            Self::Wait(until) => write!(f, "wait until {}", until),
            Self::Done(stop) => write!(f, "done: {}", stop),
        }
    }
}

impl Format for CallInfo<'_> {
    fn format(&self, f: Formatter) {
        write!(f, "{=str} {=str} ({=str}, {})", self.name, self.input, self.id, self.state);
    }
}

impl Format for Error {
    fn format(&self, f: Formatter) {
        write!(f, "{}: {=str} {=str}", self.code(), self.option().unwrap_or(""), self.text());
    }
}

impl Format for Failure<'_> {
    fn format(&self, f: Formatter) {
        write!(f, "{} (HTTP {}): {}", self.kind, self.status, self.message);
    }
}

impl Format for Usage {
    fn format(&self, f: Formatter) {
        write!(f, "{} tokens in, {} out", self.prompt_tokens(), self.output_tokens);
    }
}

/// Still escaped.
impl Format for Str<'_> {
    fn format(&self, f: Formatter) {
        write!(f, "{=[u8]:a}", self.raw());
    }
}
