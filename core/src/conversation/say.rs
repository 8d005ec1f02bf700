//! What the user says, and changes of options.

use super::calls::State;
use super::step::Mark;
use super::{Config, Conversation};
use crate::buffer::Region;
use crate::content::{Body, Class};
use crate::dialect::MARK_SLOT;
use crate::dialect::marks::Marks;
use crate::error::{Cause, Error};
use crate::options::Dialect;

impl<'a> Conversation<'a> {
    /// Adds a user message: text, or a list of [`Content`](crate::Content).
    ///
    /// With no run under way it starts one, and closes as not run any calls that a limit or a cancel
    /// left open. Otherwise it is queued, and delivered at the first point that the protocol allows.
    pub fn say<'b>(&mut self, content: impl Into<Body<'b>>) -> Result<Mark, Error> {
        self.enqueue(content.into(), false)
    }

    /// As [`say`](Self::say), but calls that have not started are closed as not run, and running
    /// calls of `cancellable` tools are aborted.
    pub fn interrupt<'b>(&mut self, content: impl Into<Body<'b>>) -> Result<Mark, Error> {
        self.enqueue(content.into(), true)
    }

    fn enqueue(&mut self, body: Body, interrupt: bool) -> Result<Mark, Error> {
        let marks = check_message(body, self.dialect())?;
        Cause::ContentMarks.unless(self.allows_marks(self.index.marks.then(marks)))?;
        let dialect = self.dialect();
        while let Err(full) =
            self.buffer.write(Region::Queue, &mut |_, out| dialect.write_user(body, out))
        {
            if !self.make_room_for_message(self.buffer.room_for(full)) {
                return Err(full.into());
            }
        }
        self.index.marks = self.index.marks.then(marks);
        let mark = self.take_mark();
        self.on_message(interrupt);
        Ok(mark)
    }

    /// Counts a message that has joined the queue.
    pub(super) fn take_mark(&mut self) -> Mark {
        self.revision += 1;
        self.index.user_messages += 1;
        Mark(self.index.first_mark.wrapping_add(self.index.user_messages - 1))
    }

    pub(super) fn allows_marks(&self, in_messages: Marks) -> bool {
        let pinned = Marks::in_prefix(self.buffer.get(Region::Prefix));
        let mut configs = [Some(&self.config), self.next_config.as_ref()].into_iter().flatten();
        configs.all(|config| config.allows(in_messages) && config.allows_after(pinned, in_messages))
    }

    /// Changes the options, from the next request or call on.
    ///
    /// A new `system` or `tools` reaches the model when the next user turn starts, since the thinking
    /// of this one is bound to the old; policy, such as approval, applies at once.
    pub fn configure(
        &mut self,
        options: impl TryInto<Config<'a>, Error: Into<Error>>,
    ) -> Result<(), Error> {
        self.reconfigure(options.try_into().map_err(Into::into)?)
    }

    fn reconfigure(&mut self, config: Config<'a>) -> Result<(), Error> {
        Cause::OtherDialect.unless(config.options().dialect == self.dialect())?;
        Cause::NeedsWaitTool.unless(config.has_wait_tool || !self.index.has_running_results)?;
        #[cfg(feature = "tool-changes")]
        Cause::NeedsToolChanges.unless(config.options().tool_changes || !self.has_announced())?;
        let was_pinned = self.buffer.len(Region::Prefix) > 0;
        let is_bound = self.buffer.len(Region::History) > 0;
        if is_bound && !was_pinned && !config.shares_prefix(&self.config) {
            let old = &self.config;
            self.buffer.write(Region::Prefix, &mut |_, out| old.write_prefix(&[MARK_SLOT], out))?;
        }
        let earlier = self.next_config.replace(config);
        if !self.allows_marks(self.index.marks) {
            self.next_config = earlier;
            self.buffer.truncate(Region::Prefix, if was_pinned { usize::MAX } else { 0 });
            return Err(Cause::OptionMarks.error());
        }
        self.revision += 1;
        if !self.is_in_flight() {
            self.apply_next_config();
        }
        Ok(())
    }

    /// Makes the `tool_choice` of the options force a call once more, from the next request on.
    pub fn force_choice(&mut self) {
        self.index.is_choice_forced = true;
        self.flight.forces_next = true;
    }

    pub(super) fn apply_next_config(&mut self) {
        let Some(config) = self.next_config.take() else { return };
        self.index.is_choice_forced |= config.options().tool_choice != self.options().tool_choice;
        self.buffer.set_limit(config.options().max_history_bytes);
        if config.has_prefix(self.buffer.get(Region::Prefix)) {
            self.buffer.clear(Region::Prefix);
        }
        self.config = config;
        self.index.tools_may_differ = true;
        self.rebind_calls();
        for index in self.unsent() {
            let mut entry = self.entry(index);
            if matches!(entry.state, State::Ready | State::Starting) {
                self.set_state(&mut entry, State::Fresh);
            }
        }
        self.calls.start_from = 0;
    }

    /// Lets the options' own prefix take over, at the cost of the thinking bound to the old one.
    pub(super) fn adopt_prefix(&mut self) {
        if self.buffer.len(Region::Prefix) > 0 {
            #[cfg(feature = "tool-changes")]
            if self.can_announce_prefix() {
                return;
            }
            self.unpin_prefix();
            self.after_edit(0);
        }
    }

    /// Forgets the old prefix, and every reference to a tool that goes with it.
    pub(super) fn unpin_prefix(&mut self) {
        let options = self.config.options();
        for region in [Region::History, Region::Results, Region::Late] {
            let (prefix, stored) = self.buffer.pair(Region::Prefix, region);
            options.dialect.blank_lost_references(stored, prefix, options);
        }
        self.buffer.clear(Region::Prefix);
    }
}

/// Refuses a message that the API would, and counts its cache marks.
pub(super) fn check_message(body: Body, dialect: Dialect) -> Result<Marks, Error> {
    body.check_built()?;
    let mut marks = Marks::default();
    let mut is_empty = body.passage().is_none();
    for part in body.parts() {
        part.check(dialect.max_image_side())?;
        let class = part.class();
        Cause::MisplacedBlock
            .unless(!matches!(class, Class::BrowserState | Class::ToolReference))?;
        if class != Class::Blank {
            (marks, is_empty) = (marks.then(Marks::on(part.block())), false);
        }
    }
    Cause::EmptyMessage.unless(!is_empty).map(|()| marks)
}
