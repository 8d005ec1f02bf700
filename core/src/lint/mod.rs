//! Advice on tool definitions: what the API would refuse, and what makes a model choose badly.

mod overlap;
mod strict;
pub(crate) mod subschema;
mod tool;

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use crate::json::{self, Kind, Value};
use tool::Tool;

/// The most tools that a model should have to choose from at once.
const MAX_LOADED_TOOLS: usize = 30;

/// One thing to change in a list of tools.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Advice {
    /// A stable name for the kind of advice, from the table in `docs/schemas.md`.
    pub code: &'static str,
    /// The tool's name, unless it has none or the advice is about the whole request.
    pub tool: Option<String>,
    /// What is wrong, and the mend.
    pub message: String,
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(tool) = &self.tool {
            write!(f, "{tool}: ")?;
        }
        write!(f, "{} [{}]", self.message, self.code)
    }
}

/// Why [`lint`] could not read its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LintError {
    /// The text is not JSON.
    Json(json::Error),
    /// The JSON is neither a list of tools nor a request body.
    NotTools,
}

impl fmt::Display for LintError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json(error) => write!(f, "the tools are not valid JSON: {error}"),
            Self::NotTools => f.write_str(
                "expected a list of tool definitions, or a request body with such a list as `tools`",
            ),
        }
    }
}

impl core::error::Error for LintError {}

/// Reviews tool definitions, given as a JSON list or as a whole request body.
///
/// Definitions may have the Anthropic or the Chat Completions shape.
///
/// ```
/// let tools = br#"[{"name": "get invoice", "input_schema": {"type": "object"}}]"#;
/// let codes: Vec<_> = toolturn::lint(tools)?.iter().map(|advice| advice.code).collect();
/// assert_eq!(codes, ["invalid_name", "no_description"]);
/// # Ok::<(), toolturn::LintError>(())
/// ```
pub fn lint(tools: &[u8]) -> Result<Vec<Advice>, LintError> {
    let text = tools.strip_prefix("\u{feff}".as_bytes()).unwrap_or(tools);
    let document = json::parse(text).map_err(|mut error| {
        error.offset += tools.len() - text.len();
        LintError::Json(error)
    })?;
    let [listed, messages, output] = document.pick(&["tools", "messages", "output_config"]);
    let list = if document.kind() == Kind::Array { document } else { listed };
    if list.kind() != Kind::Array && (!list.is_null() || messages.is_null()) {
        return Err(LintError::NotTools);
    }

    let tools: Vec<Tool> = list.items().enumerate().map(Tool::read).collect();
    let mut report = Report::default();
    let mut totals = strict::Totals::default();
    let mut names = BTreeSet::new();
    for (tool, twin) in tools.iter().zip(overlap::twins(&tools)) {
        report.tool.clone_from(&tool.name);
        tool.review(&mut totals, &mut report);
        if tool.name.as_ref().is_some_and(|name| !names.insert(name)) {
            report.add("duplicate_name", "An earlier tool has this name. Rename one of them.");
        } else if let Some(twin) = twin {
            let mend = "Merge them, or say in each description when to use which.";
            report.add("overlapping_tools", format!("This reads much like `{twin}`. {mend}"));
        }
    }
    report.tool = None;
    if let Some(schema) = output.get("format").and_then(|format| format.get("schema")) {
        let nodes = subschema::all(schema, "output_config.format.schema");
        strict::review(&nodes, &mut totals, &mut report);
    }
    totals.review(&mut report);
    review_count(&tools, &mut report);
    Ok(report.advice)
}

fn review_count(tools: &[Tool], report: &mut Report) {
    let loaded = tools.iter().filter(|tool| !tool.deferred).count();
    if loaded > MAX_LOADED_TOOLS {
        let message = format!(
            "{loaded} tools are loaded at once, and a model chooses less well among more than \
             about {MAX_LOADED_TOOLS}. Merge some, or set `defer_loading` and add a tool search."
        );
        report.add("too_many_tools", message);
    } else if loaded == 0 && !tools.is_empty() {
        report.add("invalid_deferral", "Every tool has `defer_loading`. At least one must not.");
    }
}

/// The advice so far, and the tool that the next is about.
#[derive(Default)]
struct Report {
    advice: Vec<Advice>,
    tool: Option<String>,
}

impl Report {
    fn add(&mut self, code: &'static str, message: impl Into<String>) {
        self.advice.push(Advice { code, tool: self.tool.clone(), message: message.into() });
    }

    /// One piece of advice for all the findings of a kind, if there are any.
    fn add_list(&mut self, code: &'static str, lead: &str, findings: &[String], mend: &str) {
        const SHOWN: usize = 8;
        let (shown, rest) = findings.split_at(findings.len().min(SHOWN));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        if !shown.is_empty() {
            self.add(code, format!("{lead}: {}{more}. {mend}", shown.join(", ")));
        }
    }
}

fn is_true(value: Value) -> bool {
    value.as_bool() == Some(true)
}
