//! Turning a tool's output into a result that the API will take.

use core::ops::Range;

use super::instructions::{ATTACHED, EMPTY_ERROR, MEDIA_LEFT_OUT};
use crate::content::cut::{Cutter, Passage};
use crate::content::{Body, Class, Content, Output, Status, browser, is_blank};
use crate::dialect::Target;
use crate::error::{Cause, Error};
use crate::json::{Items, Kind, Sink, Value};
use crate::options::{Dialect, Options};

/// How the block before a result's attachments starts. The call's id and a colon follow.
const LABEL: &[u8] = br#"{"type":"text","text":"Attached to the result of call "#;

/// Where the attachments of this call lie in `bytes`, with the comma before them.
pub(super) fn attachments_in(bytes: &[u8], id: &[u8]) -> Option<Range<usize>> {
    let is_label = |&at: &usize| {
        let label = bytes.get(at + 1..).and_then(|rest| rest.strip_prefix(LABEL));
        label.and_then(|rest| rest.strip_prefix(id)).is_some_and(|rest| rest.starts_with(b":\"}"))
    };
    let start = memchr::memchr_iter(b',', bytes).find(is_label)?;
    let blocks = Items::of_list(bytes.get(start..)?).skip(1);
    let own = blocks
        .take_while(|block| block.kind() == Kind::Object && !block.bytes().starts_with(LABEL));
    Some(start..own.last()?.range_in(bytes).end)
}

/// What becomes of one part of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Kept,
    /// It follows the results, where the protocol allows it.
    Attached,
    /// The model is told that something is missing.
    LeftOut,
    /// It says nothing that the model needs.
    Dropped,
}

/// An output, and the rules of the call that it answers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draft<'a> {
    dialect: Dialect,
    pub output: Output<'a>,
    is_member: bool,
    is_tab_action: bool,
    /// The bytes of text in the output, and how many may stay.
    pub text_bytes: usize,
    pub cap: usize,
    pub allows_media: bool,
    pub allows_attachments: bool,
}

impl<'a> Draft<'a> {
    pub fn new(
        output: Output<'a>,
        toolset: &[u8],
        name: &[u8],
        options: &Options,
    ) -> Result<Self, Error> {
        output.body.check_built()?;
        let tool = options.find_tool(toolset, name).and_then(|index| options.tools.get(index));
        let is_browser = cfg!(feature = "toolsets") && toolset == browser::TOOLSET;
        let mut draft = Self {
            dialect: options.dialect,
            output,
            is_member: !toolset.is_empty(),
            is_tab_action: is_browser
                && browser::is_tab_action(name)
                && output.status == Status::Ok,
            text_bytes: 0,
            cap: tool.and_then(|tool| tool.max_result_bytes).unwrap_or(options.max_result_bytes),
            allows_media: true,
            allows_attachments: true,
        };
        let mut state = Value::NULL;
        for &part in draft.parts() {
            part.check(options.dialect.max_image_side())?;
            match part.class() {
                Class::BrowserState => {
                    Cause::MisplacedBlock.unless(is_browser && state.is_null())?;
                    state = part.block();
                }
                Class::ToolReference => {
                    let name = part.block().at("tool_name");
                    let is_known = options.tools.iter().any(|tool| name.is(tool.name()));
                    Cause::UnknownReference.unless(is_known)?;
                }
                _ => draft.text_bytes += draft.text_len(part),
            }
        }
        draft.text_bytes += match output.body {
            Body::Text(text) => text.len(),
            body => body.passage().map_or(0, Passage::len),
        };
        if is_browser && draft.is_tab_action {
            Cause::NeedsBrowserState.unless(!state.is_null() && browser::reports(name, state))?;
        }
        Ok(draft)
    }

    fn parts(&self) -> &'a [Content<'a>] {
        self.output.body.parts()
    }

    fn text_len(&self, part: Content) -> usize {
        match part {
            Content::Text(text) if !is_blank(text) => text.len(),
            _ if matches!(part.class(), Class::Image | Class::Blank) => 0,
            _ => {
                let mut counter = Cutter::default();
                self.dialect.write_content(part, Some(&mut counter), &mut |_: &[u8]| {});
                counter.at
            }
        }
    }

    fn fate(&self, part: Content) -> Fate {
        let is_error = self.output.status == Status::Error;
        let must_move = is_error || !self.dialect.takes_media_in_results();
        match part.class() {
            Class::BrowserState if !is_error => Fate::Kept,
            Class::Blank | Class::BrowserState => Fate::Dropped,
            _ if self.is_tab_action => Fate::Dropped,
            Class::Text => Fate::Kept,
            _ if !self.allows_media => Fate::LeftOut,
            Class::ToolReference if must_move => Fate::LeftOut,
            _ if must_move && self.allows_attachments => Fate::Attached,
            _ if must_move => Fate::LeftOut,
            Class::Image => Fate::Kept,
            _ if self.is_member => Fate::LeftOut,
            _ => Fate::Kept,
        }
    }

    fn has(&self, fate: Fate) -> bool {
        self.parts().iter().any(|&part| self.fate(part) == fate)
    }

    /// Whether the model sees less than the tool gave.
    pub fn is_cut(&self) -> bool {
        self.text_bytes > self.cap || self.has(Fate::LeftOut)
    }

    /// Writes the result, and returns the cutter to write its attachments with.
    pub fn write(&self, target: &Target, out: &mut dyn Sink) -> Cutter {
        let mut cutter = Cutter::new(self.text_bytes, self.cap);
        let is_list = self.has(Fate::Kept) || self.has(Fate::LeftOut);
        let is_attached = self.has(Fate::Attached);
        let text = self.output.body.passage();
        let mut content = |out: &mut dyn Sink| match text {
            Some(text) => cutter.write(out, text),
            None if is_list => self.write_parts(Fate::Kept, b"", &mut cutter, out),
            None if is_attached => out.put(ATTACHED),
            None => out.put(EMPTY_ERROR),
        };
        let has_content =
            is_list || is_attached || text.is_some() || target.status == Status::Error;
        self.dialect.write_result(target, has_content.then_some(&mut content), is_list, out);
        cutter
    }

    pub fn write_attachments(&self, id: &[u8], mut cutter: Cutter, out: &mut dyn Sink) {
        if self.has(Fate::Attached) {
            out.put(b",");
            out.put(LABEL);
            out.put(id);
            out.put(br#":"}"#);
            self.write_parts(Fate::Attached, b",", &mut cutter, out);
        }
    }

    fn write_parts(
        &self,
        fate: Fate,
        mut separator: &[u8],
        cutter: &mut Cutter,
        out: &mut dyn Sink,
    ) {
        for &part in self.parts().iter().filter(|&&part| self.fate(part) == fate) {
            if !(cutter.cuts() && cutter.skips(self.text_len(part))) {
                out.put(core::mem::replace(&mut separator, b","));
                self.dialect.write_content(part, Some(cutter), out);
            }
        }
        if fate == Fate::Kept && self.has(Fate::LeftOut) {
            out.put(separator);
            self.dialect.write_content(Content::Text(MEDIA_LEFT_OUT), None, out);
        }
    }

    /// Gives up something so that `needed` bytes may fit in `room`; `false` when nothing is left.
    pub fn shrink(&mut self, needed: usize, room: usize) -> bool {
        let text = self.cap.min(self.text_bytes);
        let is_mostly_media = needed > room + text * 2 || text == 0;
        if self.allows_media && is_mostly_media && !self.parts().is_empty() {
            self.allows_media = false;
            return true;
        }
        self.cap = text.saturating_sub((needed.saturating_sub(room) + 64).min(text / 4 + 1));
        text > 0
    }
}
