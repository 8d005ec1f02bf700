//! A JSON reader that returns spans of its input, and the few writers that go with it.
//!
//! It needs no allocator, does not recurse, and never re-serialises, so key order and number
//! spelling survive. [`parse`] checks a text once; a [`Value`] then finds its way without checking
//! again. Invalid UTF-8 and lone surrogates inside strings are accepted, and read as U+FFFD.
//!
//! ```
//! let input = toolturn::json::parse(br#"{"id": "inv_42", "copies": 2}"#)?;
//! assert!(input.get("id").and_then(|id| id.as_str()).is_some_and(|id| id.is("inv_42")));
//! assert_eq!(input.get("copies").and_then(|copies| copies.as_u64()), Some(2));
//! # Ok::<(), toolturn::json::Error>(())
//! ```

pub(crate) mod erase;
pub(crate) mod scan;
pub(crate) mod string;
pub(crate) mod value;
pub(crate) mod write;

pub use scan::{DEFAULT_DEPTH, Error, ErrorKind, MAX_DEPTH, parse, parse_to_depth};
pub use string::Str;
pub use value::{Items, Kind, Members, Value};
pub use write::Sink;
