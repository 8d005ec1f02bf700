//! What is wrong with a report of the browser toolset, in words.

use crate::content::browser::{self, Flaw};
use crate::json::Value;

/// What is wrong with a `browser_state` block.
pub(super) fn state_fault(state: Value<'_>, follows_another: bool) -> Option<&'static str> {
    if follows_another {
        return Some("The result has a second `browser_state`.");
    }
    // The machine leaves an empty list out as it writes the block.
    let changes = state.at("state_changes");
    let is_empty = !changes.is_null() && changes.items().next().is_none();
    Some(match browser::flaw(state).or(is_empty.then_some(Flaw::ChangeCount))? {
        Flaw::TabCount => "`tabs` has to list at most 100 tabs.",
        Flaw::TabId => "A `tab_id` is empty or repeated.",
        Flaw::ActiveTab => "Exactly one tab has to be active.",
        Flaw::TabText => {
            "A tab's text is missing, over 4,096 characters, or has a control character or a line break."
        }
        Flaw::ChangeCount => "`state_changes` has to be absent or list 1 to 200 changes.",
    })
}

/// What is wrong with the content of a successful result, if its call is a tab action.
pub(super) fn action_fault(name: Value<'_>, content: Value<'_>) -> Option<&'static str> {
    let action = Some(name.text().raw()).filter(|name| browser::is_tab_action(name))?;
    let mut blocks = content.items();
    match (blocks.next(), blocks.next()) {
        (Some(state), None) if state.is_type("browser_state") => (!browser::reports(action, state))
            .then_some("`new_tab` has to report one `tab_opened`, for the active tab."),
        _ => Some("A tab action has to return one `browser_state` and nothing else."),
    }
}
