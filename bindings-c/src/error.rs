//! Errors: a code, and a text that says how to mend the cause.

use toolturn::ErrorCode;

use crate::text::toolturn_str;

/// What a function returns. After any but `TOOLTURN_OK`, nothing has changed.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum toolturn_code {
    TOOLTURN_OK = 0,
    /// A pointer is NULL or not what it should be, or text is not UTF-8.
    TOOLTURN_BAD_ARGUMENT = 1,
    TOOLTURN_BAD_OPTION = 2,
    TOOLTURN_BAD_CONTENT = 3,
    TOOLTURN_BAD_HISTORY = 4,
    TOOLTURN_BAD_SNAPSHOT = 5,
    TOOLTURN_NEWER_SNAPSHOT = 6,
    TOOLTURN_OUT_OF_SPACE = 7,
    TOOLTURN_UNKNOWN_CALL = 8,
    TOOLTURN_ALREADY_ANSWERED = 9,
    TOOLTURN_UNKNOWN_MARK = 10,
    TOOLTURN_WRONG_ORDER = 11,
    TOOLTURN_BUSY = 12,
    TOOLTURN_NEEDS_MESSAGE = 13,
}

use toolturn_code::*;

/// An error in full. Its strings are constants, valid for ever.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct toolturn_error {
    pub code: toolturn_code,
    /// The code's name in every language, such as "wrong_order".
    pub name: toolturn_str,
    /// What is wrong and how to mend it.
    pub text: toolturn_str,
    /// The option that `text` speaks of; empty if none.
    pub option: toolturn_str,
    /// The index of the tool that it speaks of, or SIZE_MAX.
    pub tool: usize,
    /// With `TOOLTURN_OUT_OF_SPACE`, a size that is needed at least.
    pub needed: usize,
}

pub(crate) type Result<T = ()> = core::result::Result<T, toolturn_error>;

impl toolturn_error {
    pub(crate) const NONE: Self = Self::new(TOOLTURN_OK, "ok", "");
    pub(crate) const NULL: Self = Self::argument("a pointer that is needed is NULL");

    const fn new(code: toolturn_code, name: &'static str, text: &'static str) -> Self {
        let [name, text, option] =
            [toolturn_str::of(name), toolturn_str::of(text), toolturn_str::of("")];
        Self { code, name, text, option, tool: usize::MAX, needed: 0 }
    }

    pub(crate) const fn argument(text: &'static str) -> Self {
        Self::new(TOOLTURN_BAD_ARGUMENT, "bad_argument", text)
    }

    pub(crate) fn of(code: ErrorCode, text: &'static str) -> Self {
        let number = match code {
            ErrorCode::BadOption => TOOLTURN_BAD_OPTION,
            ErrorCode::BadContent => TOOLTURN_BAD_CONTENT,
            ErrorCode::BadHistory => TOOLTURN_BAD_HISTORY,
            ErrorCode::BadSnapshot => TOOLTURN_BAD_SNAPSHOT,
            ErrorCode::NewerSnapshot => TOOLTURN_NEWER_SNAPSHOT,
            ErrorCode::OutOfSpace => TOOLTURN_OUT_OF_SPACE,
            ErrorCode::UnknownCall => TOOLTURN_UNKNOWN_CALL,
            ErrorCode::AlreadyAnswered => TOOLTURN_ALREADY_ANSWERED,
            ErrorCode::UnknownMark => TOOLTURN_UNKNOWN_MARK,
            ErrorCode::WrongOrder => TOOLTURN_WRONG_ORDER,
            ErrorCode::Busy => TOOLTURN_BUSY,
            ErrorCode::NeedsMessage => TOOLTURN_NEEDS_MESSAGE,
            _ => TOOLTURN_BAD_ARGUMENT,
        };
        Self::new(number, code.as_str(), text)
    }
}

impl From<toolturn::Error> for toolturn_error {
    fn from(error: toolturn::Error) -> Self {
        Self {
            option: error.option().into(),
            tool: error.tool().unwrap_or(usize::MAX),
            needed: error.needed().unwrap_or(0),
            ..Self::of(error.code(), error.text())
        }
    }
}
