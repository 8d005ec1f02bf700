//! Text, content, calls, results and errors, on their way across the boundary.

use std::fmt::Display;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::{ptr, slice};

use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyString};
use toolturn::{Body, Content, ErrorCode, host};

/// A Python string. Each lone surrogate becomes one U+FFFD.
pub enum Text {
    Borrowed(PyBackedStr),
    Mended(String),
}

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let text = object.cast::<PyString>()?;
        if let Ok(valid) = text.extract() {
            return Ok(Self::Borrowed(valid));
        }
        let utf16 = text.call_method1("encode", ("utf-16-le", "surrogatepass"))?;
        let (units, _) = utf16.cast::<PyBytes>()?.as_bytes().as_chunks();
        let units: Vec<u16> = units.iter().copied().map(u16::from_le_bytes).collect();
        Ok(Self::Mended(String::from_utf16_lossy(&units)))
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Mended(text) => text,
        }
    }
}

/// One part of a message or result, as `toolturn._content` lays it out. The shapes differ.
#[derive(FromPyObject)]
pub enum Part {
    Text(Text),
    Image(PyBackedBytes, Text),
    Document(PyBackedBytes, Text, Text),
    SearchResult(Text, Text, Text),
    Block((Text,)),
}

impl Part {
    fn content(&self) -> Content<'_> {
        match self {
            Self::Text(text) => Content::Text(text),
            Self::Image(data, media_type) => Content::Image { media_type, data },
            Self::Document(data, media_type, title) => {
                Content::Document { media_type, data, title }
            }
            Self::SearchResult(source, title, text) => {
                Content::SearchResult { source, title, text }
            }
            Self::Block((json,)) => Content::Block(json),
        }
    }
}

/// The content of a message or result.
#[derive(FromPyObject)]
pub enum Parts {
    Text(Text),
    List(Vec<Part>),
}

impl Parts {
    pub fn lend<T>(&self, borrower: impl FnOnce(Body) -> T) -> T {
        match self {
            Self::Text(text) => borrower(Body::Text(text)),
            Self::List(parts) => {
                borrower(Body::Parts(&parts.iter().map(Part::content).collect::<Vec<_>>()))
            }
        }
    }
}

/// A request's body. `PyBytes::new_with` would first clear the memory, a whole history's worth.
pub fn body_of<'py>(py: Python<'py>, request: toolturn::Request) -> PyResult<Bound<'py, PyBytes>> {
    let len = request.len();
    // SAFETY: given no source, this makes a `bytes` with `len` unset bytes, for its maker to fill.
    let (body, mut unset) = unsafe {
        let made = ffi::PyBytes_FromStringAndSize(ptr::null(), len.try_into()?);
        let body = Bound::from_owned_ptr_or_err(py, made)?.cast_into_unchecked();
        let start = ffi::PyBytes_AsString(made).cast::<MaybeUninit<u8>>();
        (body, slice::from_raw_parts_mut(start, len))
    };
    request.write(&mut |piece: &[u8]| {
        let room = unset.split_off_mut(..piece.len()).expect("a request is as long as it says");
        room.write_copy_of_slice(piece);
    });
    assert!(unset.is_empty(), "a request is as long as it says");
    Ok(body)
}

/// The arguments of `toolturn.Call`.
pub type CallFields = (u32, String, String, Option<String>, String, &'static str);

pub fn call_fields(call: impl Into<host::Call>) -> CallFields {
    let host::Call { handle, id, name, toolset, input, state, .. } = call.into();
    (handle.0, id, name, toolset, input.0, state.as_str())
}

/// What `toolturn.Result` is made of.
#[derive(IntoPyObject)]
pub struct ResultFields(
    /// All the rest, as JSON.
    String,
    /// The text.
    Option<String>,
    /// The output, as JSON.
    Option<String>,
    /// The pending calls.
    Vec<CallFields>,
    /// The usage, as a table.
    String,
    /// The message of `Stopped`, if a runner raises it.
    Option<String>,
);

impl From<host::RunResult> for ResultFields {
    fn from(mut result: host::RunResult) -> Self {
        let complaint = (!result.is_returned()).then(|| result.to_string());
        let (text, output) = (result.text.take(), result.output.take().map(|json| json.0));
        let pending = result.pending.drain(..).map(call_fields).collect();
        Self(to_json(&result), text, output, pending, result.usage.to_string(), complaint)
    }
}

pub fn to_json(data: &impl serde::Serialize) -> String {
    serde_json::to_string(data).expect("the core's data has string keys and valid JSON")
}

/// An error of the core, which Python sees as the `ToolturnError` for its code.
#[derive(Debug)]
pub struct Error(host::Error);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        Self(host::Error::new(code, message))
    }
}

impl<T: Into<host::Error>> From<T> for Error {
    fn from(error: T) -> Self {
        Self(error.into())
    }
}

impl From<Error> for PyErr {
    fn from(Error(error): Error) -> Self {
        Python::attach(|py| {
            let fields = (error.code.as_str(), error.message, error.needed);
            let made =
                py.import("toolturn._errors").and_then(|m| m.call_method1("of_code", fields));
            made.map_or_else(|failure| failure, Self::from_value)
        })
    }
}

pub fn status(name: &str) -> PyResult<toolturn::Status> {
    toolturn::Status::from_name(name)
        .ok_or_else(|| PyValueError::new_err(format!("{name:?} is no status of a result")))
}
