//! What a reply says beside its content: why it stopped, and what it used.

use crate::buffer::Region;
use crate::dialect::{Ending, Fault, Reply, Staging};
use crate::json::{Kind, Value, write};
use crate::records::Note;
use crate::usage::Usage;

pub(super) const FACT_KEYS: [&str; 4] = ["stop_reason", "stop_details", "container", "id"];
pub(super) const MESSAGE_KEYS: [&str; 7] = {
    let [a, b, c, d] = FACT_KEYS;
    ["content", "usage", "error", a, b, c, d]
};

/// Reads the [`FACT_KEYS`] of a message, or of a delta of one.
pub(super) fn read_facts(
    staging: &mut Staging,
    [reason, details, container, id]: [Value; 4],
    usage: Value,
) -> Result<(), Fault> {
    read_usage(staging.reply, usage);
    if let Some(reason) = reason.as_str() {
        let ending = match reason.word() {
            "end_turn" => Ending::Answer,
            "stop_sequence" => Ending::StopSequence,
            "tool_use" => Ending::Calls,
            "pause_turn" | "compaction" => Ending::Pause,
            "max_tokens" => Ending::MaxTokens,
            "model_context_window_exceeded" => Ending::ContextWindow,
            "server_timeout" => Ending::Timeout,
            "refusal" => Ending::Refusal,
            "schema_enforcement_failed" => Ending::SchemaFailure,
            _ => Ending::Unknown,
        };
        staging.set_ending(ending, reason)?;
    }
    let resumption =
        if cfg!(feature = "resumption") { details.at("resumption") } else { Value::NULL };
    let token = if !resumption.is_null() && resumption.is_type("available") {
        resumption.at("token")
    } else {
        Value::NULL
    };
    let id = if staging.reply.wants_id { id } else { Value::NULL };
    for (note, value, kind) in [
        (Note::StopDetails, details, Kind::Object),
        (Note::Container, container.at("id"), Kind::String),
        (Note::ResumeToken, token, Kind::String),
        (Note::MessageId, id, Kind::String),
    ] {
        if value.kind() == kind {
            staging.buffer.remove_record(Region::Notes, note);
            staging.buffer.add_note(note, &mut |out| write::clean(out, value.bytes()))?;
        }
    }
    Ok(())
}

/// Counts are cumulative, so each overwrites the last. Passes that the totals leave out, such as
/// compaction, are billed too, and listed in `iterations`.
#[inline(never)] // Its locals stay out of the frames that go on to write.
fn read_usage(reply: &mut Reply, usage: Value) {
    let passes = read_counts(&mut reply.usage, &mut reply.written_for_1h, usage);
    for (index, pass) in passes.items().enumerate() {
        if index == 0 {
            (reply.usage, reply.written_for_1h) = Default::default();
        }
        let (mut counts, mut written_for_1h) = (Usage::default(), 0);
        read_counts(&mut counts, &mut written_for_1h, pass);
        reply.usage += counts;
        reply.written_for_1h = reply.written_for_1h.saturating_add(written_for_1h);
        if matches!(pass.at("type").word(), "message" | "fallback_message") {
            reply.context_tokens = Some(counts.total_tokens());
        }
    }
}

fn read_counts<'a>(usage: &mut Usage, written_for_1h: &mut u64, json: Value<'a>) -> Value<'a> {
    let [counts @ .., writes, passes] = json.pick(&[
        "input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "cache_creation",
        "iterations",
    ]);
    for (count, value) in usage.counts().into_iter().zip(counts) {
        *count = value.as_u64().unwrap_or(*count);
    }
    *written_for_1h = writes.at("ephemeral_1h_input_tokens").as_u64().unwrap_or(*written_for_1h);
    passes
}
