//! Giving a call another result.

use core::ops::Range;

use super::Conversation;
use super::calls::State;
use super::draft::{Draft, attachments_in};
use super::index::extent;
use crate::buffer::Region;
use crate::content::{Output, Status};
use crate::dialect::{CallPart, Part, Target};
use crate::error::{Cause, Error};
use crate::json::{Items, write};

impl Conversation<'_> {
    /// Gives the call with this id another result: the way out when the provider rejects one, or
    /// when one takes too much room. The thinking that follows it goes.
    pub fn replace_result<'o>(
        &mut self,
        id: &str,
        output: impl Into<Output<'o>>,
    ) -> Result<(), Error> {
        self.replace_with(id, output.into())
    }

    fn replace_with(&mut self, id: &str, output: Output) -> Result<(), Error> {
        self.ensure_editable()?;
        Cause::CannotRun.unless(output.status != Status::Running)?;
        self.check_references(output)?;
        let is_open = self.jobs().any(|job| job.id == id.as_bytes() && job.is_open());
        let is_own =
            |json| matches!(self.dialect().part(json), Part::Result { id: own, .. } if own.is(id));
        let is_late =
            self.has_late_results() && Items::of_list(self.buffer.get(Region::Late)).any(is_own);
        Cause::Busy.unless(!is_open && !is_late)?;
        if let Ok(index) = self.find_call(id).and_then(|call| self.index_of(call)) {
            let mut entry = self.entry(index);
            Cause::NotStarted.unless(entry.state == State::Settled)?;
            let view = self.buffer.view();
            // Bad content must change nothing.
            Draft::new(output, entry.toolset(view), entry.name(view), self.options())?;
            self.remove_attachments(Region::Attachments, id);
            return self.store_output(&mut entry, output, output.status.into());
        }
        let (call, old, message) = self.find_result(id).ok_or(Cause::UnknownCall.error())?;
        let mut draft = Draft::new(output, call.toolset.raw(), call.name.raw(), self.options())?;
        (draft.allows_media, draft.allows_attachments) = (!call.from_code, false);
        let toolset = call.toolset.decode_short();
        let target =
            Target { id: id.as_bytes(), toolset: toolset.as_bytes(), status: output.status };
        let len = write::measure(&mut |out| _ = draft.write(&target, out));
        self.buffer.ensure_room(len.saturating_sub(old.len()))?;
        self.buffer.remove(Region::History, old.clone());
        self.buffer
            .write_at(Region::History, old.start, &mut |_, out| _ = draft.write(&target, out))?;
        // The old result's own comma, or bracket, is still there.
        self.buffer.remove(Region::History, old.start..old.start + 1);
        self.remove_attachments(Region::History, id);
        self.after_edit(message);
        Ok(())
    }

    fn remove_attachments(&mut self, region: Region, id: &str) {
        if cfg!(feature = "rich-content")
            && let Some(range) = attachments_in(self.buffer.get(region), id.as_bytes())
        {
            self.buffer.remove(region, range);
        }
    }

    /// The call with this id, where its result lies, and where that message starts.
    fn find_result(&self, id: &str) -> Option<(CallPart<'_>, Range<usize>, usize)> {
        let history = self.buffer.get(Region::History);
        let (mut call, mut found) = (None, None);
        for message in Items::of_list(history) {
            self.dialect().parts(message, &mut |json, part| match part {
                Part::Call(this) if this.id.is(id) => call = Some(this),
                Part::Result { id: answers, .. } if answers.is(id) => {
                    found = Some((json.range_in(history), extent(message, history).start));
                }
                _ => {}
            });
        }
        Some((call?, found.clone()?.0, found?.1))
    }
}
