//! What the core tells the model by itself. Each text says what happened and what to do next.
//!
//! The texts are written escaped, as they stand inside a JSON string.

use super::calls::Entry;
use super::step::Outcome;
use super::vet::{Objection, rejected_input};
use crate::buffer::View;
use crate::json::{Sink, write};
use crate::options::Options;

/// How the result of every call that never ran starts.
pub(super) const NOT_EXECUTED: &[u8] = b"Not executed: ";
pub(super) const ATTACHED: &[u8] = b"See the content that follows the results.";
pub(super) const EMPTY_ERROR: &[u8] = b"The tool failed and gave no message.";
pub(super) const MEDIA_LEFT_OUT: &str = "[Some content cannot be shown here and was left out.]";

/// The result of a call that gave none, or whose own has no room. Short enough to always fit.
pub(super) const fn closing(outcome: Outcome) -> &'static [u8] {
    match outcome {
        Outcome::Ok => b"The tool ran, but there is no room for its result.",
        Outcome::Running => b"Started. The result will follow: go on, or call `wait`.",
        Outcome::Error => b"The tool failed, and there is no room for its message.",
        Outcome::Rejected => b"Not executed: the tool or the input is not valid.",
        Outcome::Denied => b"Not executed: the call was denied. Do not repeat it.",
        Outcome::NotRun => b"Not executed: the call never started. Call again if still needed.",
        Outcome::TimedOut => b"Timed out: it may or may not have taken effect. Check first.",
        Outcome::Interrupted => b"Interrupted: it may or may not have taken effect. Check first.",
    }
}

/// The words that the API's documentation prescribes for the rest of a failed batch.
pub(super) fn skipped_member(toolset: &[u8]) -> &'static [u8] {
    match toolset == b"computer" {
        true => b"Not executed: an earlier computer action in this turn failed.",
        false => b"Not executed: an earlier action in this turn failed.",
    }
}

pub(super) fn explain(
    objection: Objection,
    entry: &Entry,
    view: View,
    options: &Options,
    out: &mut dyn Sink,
) {
    out.put(NOT_EXECUTED);
    match objection {
        Objection::UnknownTool | Objection::Unavailable => {
            let is_unknown = matches!(objection, Objection::UnknownTool);
            out.put(b"the tool `");
            out.put(entry.name(view));
            out.put(if is_unknown { b"` does not exist. " } else { b"` is not available now. " });
            suggest(entry, view, options, out);
        }
        Objection::InvalidJson => {
            out.put(b"the input is not a valid JSON object. Call again with one. ");
            out.put(br#"{\"INVALID_JSON\": \""#);
            for chunk in rejected_input(entry, view).unwrap_or_default().utf8_chunks() {
                write::escaped(&mut write::Escaper(out), chunk.valid().as_bytes());
            }
            out.put(br#"\"}"#);
        }
        #[cfg(feature = "schema")]
        Objection::BreaksSchema(explanation) => {
            use crate::json::Value;
            let schema = entry.tool(options).and_then(|tool| tool.input_schema());
            let input = Value::trusted(entry.input(view).trim_ascii());
            out.put(b"the input does not fit the tool's schema. Mend it and call again.\\n");
            let schema = Value::of_text(schema.unwrap_or_default());
            explanation.write(schema, input, &mut write::Escaper(out));
        }
    }
}

/// Names the available tools that are most like the one asked for.
fn suggest(entry: &Entry, view: View, options: &Options, out: &mut dyn Sink) {
    const SUGGESTIONS: usize = 5;
    let wanted = entry.name(view);
    let ranked = options.tools.iter().enumerate().filter(|(_, tool)| options.is_available(tool));
    let ranked = ranked.map(|(index, tool)| (distance(wanted, tool.name().as_bytes()), index));
    let mut previous = None;
    for _ in 0..SUGGESTIONS {
        let Some(next) = ranked.clone().filter(|&rank| Some(rank) > previous).min() else { break };
        let Some(tool) = options.tools.get(next.1) else { break };
        out.put(if previous.is_none() { b"The nearest available: " } else { b", " });
        out.put(tool.name().as_bytes());
        out.put(if tool.is_toolset() { b" (a toolset: call one of its members)" } else { b"" });
        previous = Some(next);
    }
    out.put(if previous.is_none() { b"Go on without tools." } else { b"." });
}

/// How many pairs of neighbouring letters only one of two names has. Unlike edit distance it
/// needs no table, and forgives swapped words.
fn distance(a: &[u8], b: &[u8]) -> u32 {
    let pairs = |name: &[u8]| {
        let (mut set, mut last) = ([0u8; 16], 0);
        for letter in name.iter().filter(|byte| byte.is_ascii_alphanumeric()) {
            let letter = u32::from(letter & 31);
            let bit = (last << 5 | letter).wrapping_mul(0x9e37_79b1) >> 25;
            set[bit as usize / 8] |= 1 << (bit % 8);
            last = letter;
        }
        set
    };
    pairs(a).iter().zip(&pairs(b)).map(|(a, b)| (a ^ b).count_ones()).sum()
}
