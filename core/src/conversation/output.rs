//! Holding the final answer to the `output` schema.

use super::Conversation;
use super::index::message;
use crate::buffer::Region;
use crate::dialect::{Fault, Part};
use crate::failure::FailureKind;
use crate::json::value::range_in;
use crate::json::{self, Sink, Value, write};
use crate::records::{self, Note};
use crate::schema;

impl Conversation<'_> {
    /// Whether the answer stands. If not, the model has been asked to mend it.
    pub(super) fn check_output(&mut self) -> Result<bool, Fault> {
        let options = self.config.options();
        let Some(schema) = options.output.as_deref().map(Value::of_text) else { return Ok(true) };
        self.buffer.write(Region::Answer, &mut |view, out| {
            options.dialect.parts(message(self.index.shown_reply(view)), &mut |_, part| {
                if let Part::Text(text) = part {
                    text.decode(|piece| out.put(piece.as_bytes()));
                }
            });
        })?;
        let text = self.buffer.get(Region::Answer);
        let json = range_in(unfenced(text), text);
        self.buffer.truncate(Region::Answer, json.end);
        self.buffer.remove(Region::Answer, 0..json.start);
        let answer = json::parse(self.buffer.get(Region::Answer));
        if answer.is_ok_and(|answer| schema::check(schema, answer).is_ok()) {
            return Ok(true);
        }
        let may_retry = self.run.output_retries < options.max_output_retries;
        let region = if may_retry { Region::Queue } else { Region::Notes };
        let told = self.buffer.write(region, &mut |view, out| {
            let explain = |out: &mut dyn Sink| match json::parse(view.get(Region::Answer)) {
                Ok(answer) => schema::explain(schema, answer, &mut write::Escaper(out)),
                Err(_) => out.put(b"It is not valid JSON."),
            };
            let mut ask_again = |out: &mut dyn Sink| {
                out.put(b"Your answer does not fit the schema. Give it again, as JSON alone.\\n");
                explain(out);
            };
            match may_retry {
                true => options.dialect.write_user_text(&mut ask_again, out),
                false => records::put(out, Note::ErrorMessage as u8, &mut |out| explain(out)),
            }
        });
        self.buffer.clear(Region::Answer);
        if !may_retry {
            return Err(Fault::Kind(FailureKind::InvalidOutput));
        }
        told?;
        self.run.output_retries += 1;
        self.take_mark();
        Ok(false)
    }
}

/// Models put JSON in a Markdown code block even when asked not to.
fn unfenced(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii();
    let inside = text.strip_prefix(b"```").and_then(|rest| rest.strip_suffix(b"```"));
    inside.map_or(text, |inside| inside.strip_prefix(b"json").unwrap_or(inside).trim_ascii())
}
