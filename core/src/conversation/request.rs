//! The request: a head written afresh each time, the prefix, and the history as it is stored.

use super::Conversation;
use super::config::write_stored_prefix;
use super::receive::Flight;
use super::step::Attempt;
use crate::buffer::Region;
use crate::dialect::Head;
use crate::dialect::marks::Marks;
use crate::json::{Sink, write};
use crate::options::{OnLimit, ToolChoice};
use crate::records::Note;

/// What was decided about a request when it was first given out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    places_marks: bool,
    is_forced: bool,
    forbids_calls: bool,
    pub compacts: bool,
    pub resumes: bool,
    /// Where the messages start that the server's thread lacks; zero without one.
    pub thread_start: usize,
    /// The length of all that comes before the history.
    head_len: usize,
}

/// The HTTP POST that a [`Step::Send`](super::Step::Send) asks for.
///
/// The host adds its base URL and credentials.
#[derive(Clone, Copy, Debug)]
pub struct Request<'c, 'a>(&'c Conversation<'a>);

impl<'c> Request<'c, '_> {
    /// The path, to follow the base URL.
    pub fn path(self) -> &'c str {
        self.0.config.path()
    }

    /// The headers, but for credentials and the length.
    pub fn headers(self) -> impl Iterator<Item = (&'static str, &'c str)> {
        let own = self.0.dialect().headers(self.0.options());
        let all = [("content-type", "application/json")].into_iter().chain(own);
        all.filter(|(_, value)| !value.is_empty())
    }

    /// The length of the body.
    #[allow(clippy::len_without_is_empty, reason = "a request is never empty")]
    pub fn len(self) -> usize {
        self.0.flight.shape.head_len + write::measure(&mut |out| self.write_history(out))
    }

    /// Hands the body to `out`, in pieces. The history is one piece, and is not copied.
    pub fn write(self, out: &mut dyn Sink) {
        self.0.write_head(out);
        self.write_history(out);
    }

    /// Copies the body from `offset` on into `piece`, and returns how many bytes that was.
    pub fn read(self, offset: usize, piece: &mut [u8]) -> usize {
        let past_head = offset.checked_sub(self.0.flight.shape.head_len);
        let (mut skip, mut filled) = (past_head.unwrap_or(offset), 0);
        let mut window = |bytes: &[u8]| {
            let source = bytes.get(skip..).unwrap_or_default();
            let target = piece.get_mut(filled..).unwrap_or_default();
            let len = source.len().min(target.len());
            target[..len].copy_from_slice(&source[..len]);
            skip = skip.saturating_sub(bytes.len());
            filled += len;
        };
        match past_head {
            Some(_) => self.write_history(&mut window),
            None => self.write(&mut window),
        }
        filled
    }

    /// The body.
    #[cfg(feature = "alloc")]
    pub fn to_vec(self) -> alloc::vec::Vec<u8> {
        let mut body = alloc::vec::Vec::with_capacity(self.len());
        self.write(&mut body);
        body
    }

    fn write_history(self, out: &mut dyn Sink) {
        let flight = &self.0.flight;
        out.put(
            self.0
                .buffer
                .view()
                .slice(Region::History, flight.shape.thread_start + 1..flight.reply.start),
        );
        if flight.shape.resumes {
            out.put(b",");
            out.put(self.0.carried(Note::Paused));
        }
        out.put(b"]}");
    }
}

impl<'a> Conversation<'a> {
    /// The request of an attempt, unless that is over.
    pub fn request(&self, attempt: Attempt) -> Option<Request<'_, 'a>> {
        (self.is_in_flight() && attempt.0 == self.flight.number).then_some(Request(self))
    }

    /// Brings the history up to date, and starts a new attempt.
    pub(super) fn prepare_request(&mut self) -> Attempt {
        self.buffer.clear_each(&[Region::Notes, Region::Answer, Region::Original]);
        let capacity = self.buffer.capacity();
        if self.buffer.room() < capacity / 4 {
            self.make_room(capacity / 2);
        }
        // While the server has a call of its own open, or a reply paused, only results may follow.
        let is_between = self.index.open_server_calls == 0 && !self.is_paused();
        let compacts = is_between && self.wants_compaction();
        let may_speak = is_between && !compacts;
        if may_speak && core::mem::take(&mut self.index.starts_turn) {
            self.adopt_prefix();
            self.index.is_choice_forced = true;
        }
        self.move_results_to_history();
        if may_speak {
            let at = self.buffer.len(Region::History) - self.index.trailing_system;
            self.buffer.move_back(Region::Queue, Region::History, at);
        }
        self.index.awaits_reply |= !compacts;
        self.trouble = None;
        self.ids.start_reply();
        let is_interrupted = self.flight.is_interrupted && self.buffer.len(Region::Queue) > 0;
        self.flight = Flight::new(self.dialect(), self.flight.number.wrapping_add(1));
        self.flight.is_interrupted = is_interrupted;
        self.flight.start = self.buffer.len(Region::History);
        #[cfg(feature = "tool-changes")]
        if self.index.open_server_calls == 0 && !compacts {
            self.announce_tools();
        }
        self.flight.reply.start = self.buffer.len(Region::History);
        self.flight.reply.wants_id = self.options().uses_threads();
        self.flight.shape = self.shape(compacts);
        self.index.reply = 0..0;
        self.flight.shape.head_len = write::measure(&mut |out| self.write_head(out));
        self.news.start_reply();
        Attempt(self.flight.number)
    }

    fn shape(&self, compacts: bool) -> Shape {
        let (options, pinned) = (self.options(), self.buffer.get(Region::Prefix));
        let has_marks = !Marks::in_prefix(pinned).then(self.index.marks).is_empty();
        let has_thread = options.uses_threads() && !self.carried(Note::MessageId).is_empty();
        let has_news = self.index.reply.end < self.flight.reply.start;
        Shape {
            compacts,
            resumes: self.is_paused(),
            thread_start: if has_thread && has_news && !compacts {
                self.index.reply.end
            } else {
                0
            },
            places_marks: self.config.places_marks() && !has_marks,
            // The tool to force may be one that the model does not see yet.
            is_forced: self.index.is_choice_forced
                && !compacts
                && (pinned.is_empty()
                    || (options.uses_tool_changes() && !self.index.tools_may_differ)),
            forbids_calls: options.on_limit == OnLimit::Answer
                && self.run.turns + 1 >= options.max_turns,
            head_len: 0,
        }
    }

    fn write_head(&self, out: &mut dyn Sink) {
        let (options, shape) = (self.options(), self.flight.shape);
        let (dialect, pinned) = (options.dialect, self.buffer.get(Region::Prefix));
        let choice = match &options.tool_choice {
            _ if shape.forbids_calls => &ToolChoice::None,
            ToolChoice::Any | ToolChoice::Tool(_) if !shape.is_forced => &ToolChoice::Auto,
            choice => choice,
        };
        let has_tools = if pinned.is_empty() {
            !options.tools.is_empty()
        } else {
            dialect.prefix_has_tools(pinned)
        };
        let (carried, place_marks) = (self.buffer.get(Region::Carried), shape.places_marks);
        let (choice, continues_thread) = (has_tools.then_some(choice), shape.thread_start > 0);
        let Shape { resumes, compacts, .. } = shape;
        dialect.write_head(
            &Head { options, choice, carried, place_marks, continues_thread, resumes, compacts },
            out,
        );
        if !continues_thread {
            self.write_prefix(if place_marks { dialect.prefix_mark() } else { b"" }, out);
        }
    }

    pub(super) fn sends_wait_tool(&self) -> bool {
        let pinned = self.buffer.get(Region::Prefix);
        self.config.has_wait_tool
            && (pinned.is_empty() || self.dialect().prefix_has_wait_tool(pinned))
    }

    /// Writes the tools and system prompt that the history is bound to.
    pub(super) fn write_prefix(&self, mark: &[u8], out: &mut dyn Sink) {
        match self.buffer.get(Region::Prefix) {
            [] => self.config.write_prefix(mark, out),
            pinned => write_stored_prefix(pinned, mark, out),
        }
    }

    /// Writes the messages as a JSON array in the dialect's own form: those sent, then the results
    /// and user messages that the next request will add.
    pub fn write_messages(&self, out: &mut dyn Sink) {
        let mut is_first = true;
        out.put(b"[");
        let mut listed = |bytes: &[u8]| {
            let comma = usize::from(is_first && !bytes.is_empty());
            is_first &= bytes.is_empty();
            out.put(bytes.get(comma..).unwrap_or_default());
        };
        listed.put(self.committed());
        if !self.is_in_flight() {
            self.write_results(&mut listed);
            if self.calls.unsettled + self.index.open_server_calls == 0 {
                listed.put(self.buffer.get(Region::Queue));
            }
        }
        out.put(b"]");
    }

    /// The messages; see [`write_messages`](Self::write_messages).
    #[cfg(feature = "alloc")]
    pub fn messages(&self) -> alloc::string::String {
        let mut json = alloc::vec::Vec::with_capacity(self.buffer.used());
        self.write_messages(&mut json);
        alloc::string::String::from_utf8(json).unwrap_or_default()
    }

    /// The history, less the reply in progress.
    pub(super) fn committed(&self) -> &[u8] {
        let history = self.buffer.get(Region::History);
        history.get(..self.flight.start).filter(|_| self.is_in_flight()).unwrap_or(history)
    }
}
