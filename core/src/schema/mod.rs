//! Checks a value against a JSON Schema, and says what is wrong in words meant for a model.
//!
//! Both are read as the JSON text they are: there is no compile step and no allocator. A keyword
//! that is not checked, such as `pattern`, never causes a rejection. `docs/schemas.md` lists the
//! keywords and the limits.
//!
//! ```
//! use toolturn::{json, schema};
//!
//! let copies = json::parse(br#"{"properties": {"copies": {"type": "integer", "minimum": 1}}}"#)?;
//! let input = json::parse(br#"{"copies": 0}"#)?;
//! assert!(schema::check(copies, input).is_err());
//!
//! let mut message = Vec::new();
//! schema::explain(copies, input, &mut |text: &[u8]| message.extend_from_slice(text));
//! assert_eq!(message, b"input.copies: expected at least 1, got 0");
//! # Ok::<(), json::Error>(())
//! ```

mod assertion;
mod budget;
mod container;
pub(crate) mod decimal;
mod diagnosis;
mod memo;
mod message;
pub(crate) mod vocabulary;
mod walk;

use core::fmt;

use crate::json::{Sink, Value};
use walk::Walk;

/// Why [`check`] refused a value. [`explain`] gives the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// The value breaks the schema.
    Invalid,
    /// The value, or the schema's references, nest past the limit.
    TooDeep,
    /// The check would take more work than the limit allows.
    TooComplex,
}

impl Mismatch {
    fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "does not match the schema",
            Self::TooDeep => "is nested too deeply to check against the schema",
            Self::TooComplex => "is too complex to check against the schema",
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the value {}", self.as_str())
    }
}

impl core::error::Error for Mismatch {}

/// Checks `instance` against `schema`, stopping at the first fault.
#[inline(never)] // Its walk leaves the stack before that of an explanation comes.
pub fn check(schema: Value, instance: Value) -> Result<(), Mismatch> {
    // Few schemas have a dialect of their own, so only a failure pays for looking.
    Walk::check(schema, instance)
        .or_else(|why| if vocabulary::has_custom_dialect(schema) { Ok(()) } else { Err(why) })
}

/// Writes why [`check`] refused `instance`, as at most 1,024 bytes of plain UTF-8 text.
///
/// Each line is one problem: its path, what was expected, and what came. Without the feature
/// `schema-hints` there is one line, which quotes the first keyword that is broken.
pub fn explain(schema: Value, instance: Value, out: &mut dyn Sink) {
    Explanation::prepare(schema, instance).write(schema, instance, out);
}

/// [`explain`] in two steps, so that a small stack need not hold a walk on top of a writer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Explanation {
    /// The faults are found as they are written.
    Full,
    Brief(Result<diagnosis::Breach, Mismatch>),
}

impl Explanation {
    pub fn prepare(schema: Value, instance: Value) -> Self {
        match cfg!(feature = "schema-hints") {
            true => Self::Full,
            false => Self::Brief(diagnosis::first(schema, instance)),
        }
    }

    pub fn write(self, schema: Value, instance: Value, out: &mut dyn Sink) {
        if let Self::Brief(breach) = self {
            message::write_briefly(schema, instance, breach, out);
        } else if cfg!(feature = "schema-hints") {
            message::write(schema, instance, &diagnosis::diagnose(schema, instance), out);
        }
    }
}
