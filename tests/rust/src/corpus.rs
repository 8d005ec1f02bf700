//! Recorded API traffic, read in place from the folder that `TOOLTURN_SHARED` names.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs, io};

use serde_json::Value;

use crate::{Dialect, list, text};

/// One request and its response.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// The file's name without `.json`, then `#` and the exchange's index in it.
    pub name: String,
    /// False for fixtures that look hand-written, which are no evidence of what an API does.
    pub recorded: bool,
    /// The tags of the whole file.
    pub tags: Vec<String>,
    /// Null if it was not kept.
    pub request: Value,
    pub betas: Option<String>,
    pub status: u16,
    pub content_type: String,
    pub body: String,
}

/// The folder of outside data. Without one this says that the test is skipped, or fails under CI.
pub fn shared() -> Option<PathBuf> {
    let folder = env::var_os("TOOLTURN_SHARED").filter(|folder| !folder.is_empty());
    if folder.is_none() {
        assert!(env::var_os("CI").is_none(), "TOOLTURN_SHARED must be set under CI");
        // Not `eprintln!`, which the test harness hides when a test passes.
        _ = writeln!(io::stderr(), "skipped: TOOLTURN_SHARED is not set");
    }
    folder.map(PathBuf::from)
}

/// Every exchange of a dialect in a fixed order, or `None` as for [`shared`].
pub fn exchanges(dialect: Dialect) -> Option<Vec<Exchange>> {
    let folder = shared()?.join("corpus").join(dialect.name());
    let entries = fs::read_dir(&folder).unwrap_or_else(|e| panic!("{}: {e}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();

    let mut exchanges = Vec::new();
    for path in paths {
        let file: Value = serde_json::from_slice(&fs::read(&path).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        for (index, exchange) in list(&file["exchanges"]).iter().enumerate() {
            exchanges.push(Exchange {
                name: format!("{}#{index}", path.file_stem().unwrap().display()),
                recorded: file["recorded"] == true,
                tags: list(&file["tags"]).iter().map(|tag| text(tag).into()).collect(),
                request: exchange["request"].clone(),
                betas: exchange["betas"].as_str().map(Into::into),
                status: exchange["status"].as_u64().unwrap() as u16,
                content_type: text(&exchange["content_type"]).into(),
                body: text(&exchange["body"]).into(),
            });
        }
    }
    assert!(!exchanges.is_empty(), "{} holds no exchanges", folder.display());
    Some(exchanges)
}
