//! The manual stays true to the product and to itself.

use std::path::{Path, PathBuf};

use toolturn::{ErrorCode, FailureKind, Outcome, Stop, host};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(page: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(page)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let files = ["", "docs", "docs/benchmarks"]
        .into_iter()
        .flat_map(|folder| root().join(folder).read_dir().unwrap());
    files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

/// Each language's tests run the snippets of its own page.
#[test]
fn the_readmes_quick_starts_are_those_of_the_language_pages() {
    let readme = read("README.md");
    for (language, page) in [
        ("python", "python"),
        ("js", "node"),
        ("rust", "rust"),
        ("swift", "swift"),
        ("kotlin", "kotlin"),
    ] {
        let (_, snippet) = readme.split_once(&format!("```{language}\n")).unwrap();
        let (snippet, _) = snippet.split_once("```").unwrap();
        assert!(read(format!("docs/{page}.md")).contains(snippet), "{language}");
    }
}

#[test]
fn every_link_between_files_leads_somewhere() {
    for page in pages() {
        let text = read(&page);
        let prose = text.split("```").step_by(2).flat_map(|prose| prose.split('`').step_by(2));
        for link in prose.flat_map(|prose| prose.split("](").skip(1)) {
            let file = link.split([')', '#']).next().unwrap();
            let exists =
                file.is_empty() || file.contains("://") || page.with_file_name(file).exists();
            assert!(exists, "{} links to {file}", page.display());
        }
    }
}

#[test]
fn the_reference_has_every_option_flag_stop_status_and_error() {
    let known = |options: &str| {
        let message = host::Config::from_json(options).unwrap_err().message;
        message
            .split_once("these are known: ")
            .unwrap()
            .1
            .split(", ")
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let mut names = [known(r#"{"?":0}"#), known(r#"{"tools":[{"?":0}]}"#)].concat();
    names.extend(Stop::ALL.iter().map(ToString::to_string));
    names.extend(Outcome::ALL.iter().map(ToString::to_string));
    names.extend(FailureKind::ALL.iter().map(ToString::to_string));
    names.extend(ErrorCode::ALL.iter().map(ToString::to_string));
    let reference = read("docs/reference.md");
    names.retain(|name| !reference.contains(&format!("`{name}`")));
    assert_eq!(names, [""; 0]);
}
