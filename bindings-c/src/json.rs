//! Getters for a call's input, so that a tool needs no JSON library.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use toolturn::json::{self, Items, Kind, Members, Value};

use crate::memory::give_found;
use crate::text::{toolturn_cstr, toolturn_escaped, toolturn_str};

/// The text of one JSON value. An empty one stands for a value that is absent.
///
/// The getters take any text, and treat what is not JSON as absent. Each reads its value once or
/// twice, and its result points into the same text.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct toolturn_json {
    pub text: toolturn_str,
}

#[repr(u32)]
pub enum toolturn_json_type {
    TOOLTURN_JSON_ABSENT = 0,
    TOOLTURN_JSON_NULL = 1,
    TOOLTURN_JSON_BOOL = 2,
    TOOLTURN_JSON_NUMBER = 3,
    TOOLTURN_JSON_STRING = 4,
    TOOLTURN_JSON_ARRAY = 5,
    TOOLTURN_JSON_OBJECT = 6,
}

/// A place in an array or an object, from `toolturn_json_iterate`.
#[repr(C)]
pub struct toolturn_json_cursor {
    opaque: [MaybeUninit<usize>; 4],
}

/// What a cursor holds. `End` is zero, so that a zeroed cursor is a finished one.
/// cbindgen:ignore
#[repr(usize)]
enum Cursor<'a> {
    End = 0,
    Items(Items<'a>),
    Members(Members<'a>),
}

impl toolturn_json {
    unsafe fn value<'a>(self) -> Option<Value<'a>> {
        json::parse_to_depth(unsafe { self.text.bytes() }.ok()?, json::MAX_DEPTH).ok()
    }
}

impl From<Value<'_>> for toolturn_json {
    fn from(value: Value) -> Self {
        Self { text: toolturn_str::of_bytes(value.bytes()) }
    }
}

unsafe fn c_text<'a>(text: *const c_char) -> Option<&'a str> {
    unsafe { toolturn_cstr(text).text() }.ok().filter(|_| !text.is_null())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_type_of(json: toolturn_json) -> toolturn_json_type {
    use toolturn_json_type::*;
    match unsafe { json.value() }.map(Value::kind) {
        None => TOOLTURN_JSON_ABSENT,
        Some(Kind::Null) => TOOLTURN_JSON_NULL,
        Some(Kind::Bool) => TOOLTURN_JSON_BOOL,
        Some(Kind::Number) => TOOLTURN_JSON_NUMBER,
        Some(Kind::String) => TOOLTURN_JSON_STRING,
        Some(Kind::Array) => TOOLTURN_JSON_ARRAY,
        Some(Kind::Object) => TOOLTURN_JSON_OBJECT,
    }
}

/// An object's member; absent if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_get(
    object: toolturn_json,
    key: *const c_char,
) -> toolturn_json {
    let found = unsafe { object.value().zip(c_text(key)) };
    found.and_then(|(object, key)| object.get(key)).map(Into::into).unwrap_or_default()
}

/// Whether the value is this string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_is(json: toolturn_json, text: *const c_char) -> bool {
    unsafe { json.value().zip(c_text(text)) }.is_some_and(|(value, text)| value.is(text))
}

/// This and the next three return whether the value is of the type, and only then set `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_bool(
    json: toolturn_json,
    out: Option<&mut MaybeUninit<bool>>,
) -> bool {
    give_found(out, unsafe { json.value() }.and_then(Value::as_bool))
}

/// A whole number that fits, written without a point or an exponent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_int(
    json: toolturn_json,
    out: Option<&mut MaybeUninit<i64>>,
) -> bool {
    give_found(out, unsafe { json.value() }.and_then(Value::as_i64))
}

/// Any number, rounded. This links a parser that is large for a microcontroller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_double(
    json: toolturn_json,
    out: Option<&mut MaybeUninit<f64>>,
) -> bool {
    give_found(out, unsafe { json.value() }.and_then(Value::as_f64))
}

/// A string, for `toolturn_decode`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_string(
    json: toolturn_json,
    out: Option<&mut MaybeUninit<toolturn_escaped>>,
) -> bool {
    give_found(out, unsafe { json.value() }.and_then(Value::as_str).map(Into::into))
}

/// Starts a walk over an array's items or an object's members. Any other value has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_iterate(json: toolturn_json) -> toolturn_json_cursor {
    let cursor = match unsafe { json.value() } {
        Some(object) if object.kind() == Kind::Object => Cursor::Members(object.members()),
        Some(other) => Cursor::Items(other.items()),
        None => Cursor::End,
    };
    // SAFETY: the sizes are the same, and `MaybeUninit` holds anything.
    unsafe { core::mem::transmute::<Cursor, toolturn_json_cursor>(cursor) }
}

/// Takes the next value, and its key, which is empty in an array. Returns false at the end.
/// `key` and `value` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_json_next(
    cursor: Option<&mut toolturn_json_cursor>,
    key: Option<&mut MaybeUninit<toolturn_escaped>>,
    value: Option<&mut MaybeUninit<toolturn_json>>,
) -> bool {
    // SAFETY: `toolturn_json_iterate` made it of a `Cursor`.
    let next = match cursor.map(|cursor| unsafe { &mut *(&raw mut *cursor).cast::<Cursor>() }) {
        Some(Cursor::Items(items)) => items.next().map(|item| (json::Str::default(), item)),
        Some(Cursor::Members(members)) => members.next(),
        Some(Cursor::End) | None => None,
    };
    give_found(key, next.map(|next| next.0.into()))
        && give_found(value, next.map(|next| next.1.into()))
}
