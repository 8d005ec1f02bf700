//! Framing a response's bytes into events or a body, and handing those to the dialect's reader.

use crate::buffer::{Buffer, Region};
use crate::dialect::{Fault, Reader, Reply, Staging, errors};
use crate::failure::FailureKind;
use crate::ids::Ids;
use crate::json::{self, Sink};
use crate::sse;

/// The parts of a conversation that reading touches, while the buffer lends out staged bytes.
pub(super) struct Intake<'a> {
    pub reader: &'a mut Reader,
    pub reply: &'a mut Reply,
    pub ids: &'a mut Ids,
    pub max_depth: usize,
}

impl Intake<'_> {
    pub fn staging<'s, 'b>(
        &'s mut self,
        buffer: &'s mut Buffer<'b>,
    ) -> (&'s mut Reader, Staging<'s, 'b>) {
        (
            self.reader,
            Staging { buffer, ids: self.ids, reply: self.reply, max_depth: self.max_depth },
        )
    }

    /// Takes the leading deltas that look like the one before, and returns their length.
    fn familiar_events(buffer: &mut Buffer, bytes: &[u8]) -> Result<usize, Fault> {
        let mut taken = 0;
        if sse::has_envelope(buffer) {
            buffer.write(Region::Delta, &mut |view, out| {
                taken = sse::copy_deltas(view.get(Region::Envelope), bytes, out);
            })?;
        }
        Ok(taken)
    }

    /// Takes one whole event, framing and all.
    pub fn event(&mut self, buffer: &mut Buffer, event: &[u8]) -> Result<(), Fault> {
        let mut lines = sse::fields(event, b"data:");
        let Some(data) = lines.next() else { return Ok(()) };
        if lines.next().is_none() {
            return self.data(buffer, data, event);
        }
        buffer.write(Region::Partial, &mut |_, out| {
            sse::fields(event, b"data:")
                .flat_map(|line| [line, b"\n"])
                .for_each(|text| out.put(text));
        })?;
        self.staged(buffer, |intake, buffer, data| intake.data(buffer, data, b""))
    }

    /// Takes the data of an event that was framed as `event`.
    pub fn data(&mut self, buffer: &mut Buffer, data: &[u8], event: &[u8]) -> Result<(), Fault> {
        let (reader, mut staging) = self.staging(buffer);
        let variable = match reader.event(&mut staging, data) {
            Err(Fault::Json(_)) if is_keep_alive(data, event) => return Ok(()),
            Err(fault @ Fault::Json(_)) => {
                errors::quote(buffer, data);
                return Err(fault);
            }
            read => read?,
        };
        sse::forget(buffer);
        if let Some(variable) = variable {
            sse::learn(buffer, event, variable);
        }
        Ok(())
    }

    pub fn body(&mut self, buffer: &mut Buffer, body: &[u8]) -> Result<(), Fault> {
        let body = body.strip_prefix(sse::BOM).unwrap_or(body);
        let (reader, mut staging) = self.staging(buffer);
        let read = reader.body(&mut staging, body);
        let Err(Fault::Json(kind)) = read else { return read };
        errors::quote(buffer, body);
        if kind == json::ErrorKind::Cut { Err(Fault::Kind(FailureKind::CutStream)) } else { read }
    }

    /// Hands the staged bytes to `take`.
    pub fn staged(
        &mut self,
        buffer: &mut Buffer,
        take: fn(&mut Self, &mut Buffer, &[u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut taken = Ok(());
        buffer.detach(Region::Partial, &mut |buffer, bytes| taken = take(self, buffer, bytes));
        taken
    }

    /// Takes events from the start of `bytes` until one is worth showing; returns their length.
    pub fn stream(&mut self, buffer: &mut Buffer, bytes: &[u8]) -> Result<usize, Fault> {
        let shown = self.reader.progress(buffer.get(Region::Delta));
        let mut rest = bytes;
        if let Some(&last) = buffer.get(Region::Partial).last() {
            let end = sse::event_end(Some(last), rest);
            let (head, tail) = rest.split_at(end.unwrap_or(rest.len()));
            buffer.push(Region::Partial, head)?;
            rest = tail;
            if end.is_some() {
                self.staged(buffer, |intake, buffer, event| {
                    match Intake::familiar_events(buffer, event)? {
                        0 => intake.event(buffer, event),
                        _ => Ok(()),
                    }
                })?;
            }
        }
        while !rest.is_empty() && !self.reply.is_complete {
            rest = rest.get(Self::familiar_events(buffer, rest)?..).unwrap_or_default();
            let Some((event, tail)) = sse::event_end(None, rest).map(|end| rest.split_at(end))
            else {
                buffer.push(Region::Partial, rest)?;
                break;
            };
            if self.reader.progress(buffer.get(Region::Delta)) != shown {
                return Ok(bytes.len() - rest.len());
            }
            self.event(buffer, event)?;
            rest = tail;
        }
        Ok(bytes.len())
    }
}

/// Whether data that is not JSON can be passed over without losing any of the reply.
fn is_keep_alive(data: &[u8], event: &[u8]) -> bool {
    let is_known = |name: &[u8]| {
        [&b"message"[..], b"content", b"error"].iter().any(|known| name.starts_with(known))
    };
    matches!(data.trim_ascii(), b"" | b"[DONE]")
        || sse::fields(event, b"event:").any(|name| !is_known(name))
}
