//! Options that own their data, and changes to them.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use super::Error;
use crate::json::{self, Kind, Value, write};
use crate::{ErrorCode, Options};

/// Checked options that own their data. Cheap to clone and to share between threads.
#[derive(Clone, Debug)]
pub struct Config {
    pub(super) checked: crate::Config<'static>,
    source: Arc<Source>,
}

/// What the options were made from. A change reads them afresh, so that `null` can undo one.
struct Source {
    base: Base,
    json: String,
}

/// Makes the options that the JSON changes.
type Base = Arc<dyn Fn() -> Options<'static> + Send + Sync>;

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").finish_non_exhaustive()
    }
}

impl Config {
    /// Reads a JSON object whose members are named as the fields of [`Options`]. `null` stands for
    /// the default. `docs/reference.md` gives the form of each.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        Self::read(Arc::new(|| Options::DEFAULT), "{}", json)
    }

    /// Checks options that were built in Rust. They are the defaults for later changes.
    pub fn new(options: Options<'static>) -> Result<Self, Error> {
        Self::read(Arc::new(move || options.clone()), "{}", "{}")
    }

    /// These options, with the members of a JSON object in place of their own.
    pub fn with_changes(&self, json: &str) -> Result<Self, Error> {
        Self::read(self.source.base.clone(), &self.source.json, json)
    }

    /// The options.
    pub fn options(&self) -> &Options<'static> {
        self.checked.options()
    }

    /// All the JSON that these options were read from, as one object.
    pub fn json(&self) -> &str {
        &self.source.json
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
    }

    fn read(base: Base, earlier: &str, changes: &str) -> Result<Self, Error> {
        let bad = |message| Error::new(ErrorCode::BadOption, message);
        let json = merge(earlier, changes).map_err(bad)?;
        let mut options = base();
        super::options::read(&mut options, Value::of_text(&json)).map_err(bad)?;
        let tools = options.tools.clone();
        let checked = crate::Config::try_from(options).map_err(|error| {
            match error.tool().and_then(|index| tools.get(index)) {
                Some(tool) => Error::new(error.code(), format_args!("{error} (`{}`)", tool.name())),
                None => error.into(),
            }
        })?;
        Ok(Self { checked, source: Arc::new(Source { base, json }) })
    }
}

/// One object, with the members of `earlier` that `changes` lacks, and then those of `changes`.
fn merge(earlier: &str, changes: &str) -> Result<String, String> {
    let changes = json::parse(changes.as_bytes()).map_err(|error| format!("options: {error}"))?;
    if changes.kind() != Kind::Object {
        return Err("options must be an object".into());
    }
    let mut members = Vec::new();
    let is_kept =
        &mut |key: json::Str, _: Value| changes.members().all(|(changed, _)| changed != key);
    write::members(&mut members, Value::of_text(earlier), is_kept);
    write::members(&mut members, changes, &mut |_, _| true);
    Ok(format!("{{{}}}", str::from_utf8(members.get(1..).unwrap_or_default()).unwrap_or_default()))
}
