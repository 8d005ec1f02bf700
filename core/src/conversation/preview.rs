//! Following a call's input as it grows, reading each byte once. For display only.

use core::ops::Range;

use crate::json::Str;
use crate::json::scan::string_end;

/// Values that nest deeper are not followed.
const DEPTH: usize = 12;
/// Set in a step that holds a key's offset and not an index.
const KEY: u32 = 1 << 31;
/// A key is read again until it is whole, so one that never ends must not be waited for.
const LONGEST_KEY: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Preview {
    /// Which call of the reply this is about.
    pub call: usize,
    at: usize,
    depth: usize,
    steps: [u32; DEPTH],
    in_string: bool,
    expects_key: bool,
}

impl Preview {
    pub fn of_call(call: usize) -> Self {
        Self { call, ..Self::default() }
    }

    /// The next new text of a string, number or literal in `json`.
    pub fn next(&mut self, json: &[u8]) -> Option<Range<usize>> {
        loop {
            let start = self.at;
            let rest = json.get(start..)?;
            let len = if self.in_string { self.string(rest)? } else { self.token(rest)? };
            if len > 0 && self.depth <= DEPTH {
                return Some(start..start + len);
            }
        }
    }

    fn string(&mut self, rest: &[u8]) -> Option<usize> {
        let end = string_end(rest, 0).ok();
        let len = end.unwrap_or_else(|| Str::escaped(rest).settled().raw().len());
        self.in_string = end.is_none();
        self.at += len + usize::from(end.is_some());
        (len > 0 || end.is_some()).then_some(len)
    }

    /// Passes over a token, and returns its length if it is a value's text.
    fn token(&mut self, rest: &[u8]) -> Option<usize> {
        let step = self.steps.get_mut(self.depth.wrapping_sub(1));
        let mut len = 1;
        match (*rest.first()?, step) {
            (open @ (b'{' | b'['), _) => {
                self.expects_key = open == b'{';
                if let Some(step) = self.steps.get_mut(self.depth) {
                    *step = if self.expects_key { KEY } else { 0 };
                }
                self.depth += 1;
            }
            (b'}' | b']', _) => {
                (self.depth, self.expects_key) = (self.depth.saturating_sub(1), false)
            }
            (b',', Some(step)) if *step & KEY == 0 => *step += 1,
            (b',', _) => self.expects_key = true,
            (b'"', Some(step)) if self.expects_key => {
                let end = string_end(rest.get(..LONGEST_KEY).unwrap_or(rest), 1).ok()?;
                (*step, self.expects_key, len) = (KEY | (self.at + 1) as u32, false, end + 1);
            }
            (b'"', _) => self.in_string = true,
            _ => {
                let in_scalar = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                let scalar = rest.iter().take_while(in_scalar).count();
                self.at += scalar.max(1);
                return Some(scalar);
            }
        }
        self.at += len;
        Some(0)
    }

    pub fn path<'a>(&'a self, json: &'a [u8]) -> Path<'a> {
        Path { steps: self.steps.get(..self.depth).unwrap_or_default(), json }
    }
}

/// The way from the root of an input to a value in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path<'a> {
    steps: &'a [u32],
    json: &'a [u8],
}

/// One step of a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathStep<'a> {
    /// Into an object.
    Key(Str<'a>),
    /// Into an array.
    Index(usize),
}

impl<'a> Path<'a> {
    /// The steps, from the root.
    pub fn steps(self) -> impl Iterator<Item = PathStep<'a>> {
        self.steps.iter().map(move |&step| {
            if step & KEY == 0 {
                return PathStep::Index(step as usize);
            }
            let key = self.json.get((step & !KEY) as usize..).unwrap_or_default();
            PathStep::Key(Str::escaped(
                key.get(..string_end(key, 0).unwrap_or(0)).unwrap_or_default(),
            ))
        })
    }
}
