//! `check`, `repair` and `lint`, from JSON to JSON.

use alloc::string::String;

use toolturn::ErrorCode;
use toolturn::host::{self, to_json};

use crate::boundary::Outcome;

fn answer(
    result: Result<impl serde::Serialize, impl core::fmt::Display>,
    code: ErrorCode,
) -> Outcome<String> {
    Ok(to_json(&result.map_err(|error| host::Error::new(code, error))?))
}

export! {
    fn check(history: String) -> String {
        answer(toolturn::check(history.as_bytes()), ErrorCode::BadHistory)
    }

    /// `[messages, changes, remaining]`, with the messages as text, so that they stay exact.
    fn repair(history: String) -> String {
        let repaired = toolturn::repair(history.as_bytes());
        answer(repaired.map(|it| (it.messages, it.changes, it.remaining)), ErrorCode::BadHistory)
    }

    fn lint(tools: String) -> String {
        answer(toolturn::lint(tools.as_bytes()), ErrorCode::BadOption)
    }
}
