//! Functions on JSON text that need no conversation.

use toolturn::{ErrorCode, json};

use crate::{FfiError, HAS_DEV_TOOLS, Result, to_json};

/// Refuses text that is not exactly one JSON value, so that it is safe to splice into other JSON.
#[uniffi::export]
pub fn validate_json(text: String) -> Result<()> {
    let parsed = json::parse_to_depth(text.as_bytes(), json::MAX_DEPTH);
    let refuse = |error| FfiError::new(ErrorCode::BadContent, format_args!("not JSON: {error}"));
    parsed.map(drop).map_err(refuse)
}

/// The name that calls to a wire definition carry: the tool's, or the toolset's.
#[uniffi::export]
pub fn tool_name(definition: String) -> Result<String> {
    Ok(toolturn::Tool::from_definition(definition)?.name().into())
}

#[uniffi::export]
pub fn lint_tools(tools: String) -> Result<String> {
    if !HAS_DEV_TOOLS {
        return Err(FfiError::left_out("lint"));
    }
    let advice = toolturn::lint(tools.as_bytes());
    Ok(to_json(&advice.map_err(|error| FfiError::new(ErrorCode::BadOption, error))?))
}

#[uniffi::export]
pub fn check_messages(messages: String) -> Result<String> {
    Ok(to_json(&toolturn::check(messages.as_bytes()).map_err(bad_history)?))
}

#[derive(Debug, uniffi::Record)]
pub struct FfiRepaired {
    messages: String,
    changes_json: String,
    remaining_json: String,
}

#[uniffi::export]
pub fn repair_messages(messages: String) -> Result<FfiRepaired> {
    let repaired = toolturn::repair(messages.as_bytes()).map_err(bad_history)?;
    Ok(FfiRepaired {
        messages: repaired.messages,
        changes_json: to_json(&repaired.changes),
        remaining_json: to_json(&repaired.remaining),
    })
}

fn bad_history(error: impl std::fmt::Display) -> FfiError {
    FfiError::new(ErrorCode::BadHistory, error)
}
