//! The history rules that can be checked from a request alone.
//!
//! Out of reach: whether thinking or its prefix was edited (H14, H16), the context window (H27),
//! and lone surrogates (H29), which serde_json already refuses to parse.

mod blocks;
mod openai_chat;
mod pairing;
mod turns;

use serde_json::Value;

use crate::Dialect;

/// Each breach, as `RULE path: what is wrong`. Chat Completions uses the nearest rule's number.
pub fn violations(dialect: Dialect, request: &Value) -> Vec<String> {
    match dialect {
        Dialect::Anthropic => anthropic(request),
        Dialect::OpenAiChat => openai_chat(request),
    }
}

/// The breaches in a Messages API request.
pub fn anthropic(request: &Value) -> Vec<String> {
    let mut report = Report::default();
    let turns = turns::merge(request);
    turns::check(request, &turns, &mut report);
    pairing::check(request, &turns, &mut report);
    blocks::check(request, &turns, &mut report);
    report.0
}

/// The breaches in a Chat Completions request.
pub fn openai_chat(request: &Value) -> Vec<String> {
    let mut report = Report::default();
    openai_chat::check(request, &mut report);
    report.0
}

#[derive(Default)]
struct Report(Vec<String>);

impl Report {
    fn require(&mut self, holds: bool, rule: &str, path: &str, otherwise: &str) {
        if !holds {
            self.0.push(format!("{rule} {path}: {otherwise}"));
        }
    }
}

/// Whether `id` is not empty and has only letters, digits and `also`.
fn is_word(id: &str, also: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
}
