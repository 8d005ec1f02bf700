//! Holding the final answer to the `output` schema.

use super::Conversation;
use super::index::message;
use crate::buffer::{Region, View};
use crate::dialect::{Fault, Part};
use crate::error::{Cause, Error};
use crate::failure::FailureKind;
use crate::json::value::range_in;
use crate::json::{self, Sink, Value, write};
use crate::options::Options;
use crate::records::{self, Note};
use crate::schema;

const ASK_AGAIN: &[u8] = b"Your answer does not fit the schema. Give it again, as JSON alone.\\n";
/// In bytes. A validator may quote the whole answer for each of its complaints.
const LONGEST_REASON: usize = 4096;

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
        let asked =
            self.ask_again(&|view, options, out| match json::parse(view.get(Region::Answer)) {
                Ok(answer) => {
                    let schema = Value::of_text(options.output_schema().unwrap_or_default());
                    schema::explain(schema, answer, &mut write::Escaper(out));
                }
                Err(_) => out.put(b"It is not valid JSON."),
            });
        asked.map(|()| false)
    }

    /// Refuses the [`output`](Self::output) that the run has just ended with, for a check that only
    /// the host can make. Poll again: as when the schema is broken, the same run goes on with the
    /// model told why or, past `max_output_retries`, stops with `invalid_output`.
    pub fn reject_output(&mut self, reason: &str) -> Result<(), Error> {
        Cause::NoOutput.unless(self.stopped().is_some() && self.output().is_some())?;
        let reason = &reason[..reason.floor_char_boundary(LONGEST_REASON)];
        let asked = self.ask_again(&|_, _, out| write::escaped(out, reason.as_bytes()));
        self.on_rejected_output(asked);
        Ok(())
    }

    /// Drops the answer, and queues a message that asks for another, if the model may try again.
    fn ask_again(&mut self, explain: &dyn Fn(View, &Options, &mut dyn Sink)) -> Result<(), Fault> {
        let options = self.config.options();
        let may_retry = self.run.output_retries < options.max_output_retries;
        let region = if may_retry { Region::Queue } else { Region::Notes };
        let told = self.buffer.write(region, &mut |view, out| {
            let mut text = |out: &mut dyn Sink| {
                out.put(if may_retry { ASK_AGAIN } else { b"" });
                explain(view, options, out);
            };
            match may_retry {
                true => options.dialect.write_user_text(&mut text, out),
                false => records::put(out, Note::ErrorMessage as u8, &mut text),
            }
        });
        self.buffer.clear(Region::Answer);
        if !may_retry {
            return Err(Fault::Kind(FailureKind::InvalidOutput));
        }
        told?;
        self.run.output_retries += 1;
        self.take_mark();
        Ok(())
    }
}

/// Models put JSON in a Markdown code block even when asked not to.
fn unfenced(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii();
    let inside = text.strip_prefix(b"```").and_then(|rest| rest.strip_suffix(b"```"));
    inside.map_or(text, |inside| inside.strip_prefix(b"json").unwrap_or(inside).trim_ascii())
}
