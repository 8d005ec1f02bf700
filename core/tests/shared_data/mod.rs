//! Outside test data, found through `TOOLTURN_SHARED`.

use std::path::PathBuf;
use std::{env, fs};

/// The path and content of each JSON file in a folder; `None` if the test must be skipped.
pub fn json_files(folder: &str) -> Option<impl Iterator<Item = (PathBuf, Vec<u8>)>> {
    let Some(shared) = env::var_os("TOOLTURN_SHARED") else {
        assert!(env::var_os("CI").is_none(), "CI needs TOOLTURN_SHARED");
        eprintln!("skipped: TOOLTURN_SHARED is not set");
        return None;
    };
    let entries = fs::read_dir(PathBuf::from(shared).join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let json = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    Some(json.map(|path| (path.clone(), fs::read(path).unwrap())))
}
