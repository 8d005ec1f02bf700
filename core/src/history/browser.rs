//! The limits on what the browser toolset reports about its tabs.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::draft::decoded_id;
use crate::json::Value;

const MAX_TABS: usize = 100;
const MAX_CHANGES: usize = 200;
const MAX_CHARACTERS: usize = 4096;

pub(super) fn is_tab_action(name: Value<'_>) -> bool {
    ["new_tab", "switch_tab", "close_tab", "list_tabs"].iter().any(|action| name.is(action))
}

/// What is wrong with a `browser_state` block.
pub(super) fn state_fault(state: Value<'_>, follows_another: bool) -> Option<&'static str> {
    let [tabs, changes] = state.pick(&["tabs", "state_changes"]);
    let tabs: Vec<_> =
        tabs.items().map(|tab| tab.pick(&["tab_id", "title", "url", "active"])).collect();
    let ids: BTreeSet<_> = tabs.iter().map(|[id, ..]| decoded_id(*id)).collect();
    let active = tabs.iter().filter(|[.., active]| active.as_bool() == Some(true)).count();
    let is_unfit = |text: &Value<'_>| {
        let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        text.text().chars().enumerate().any(|(index, c)| index >= MAX_CHARACTERS || breaks(c))
    };
    Some(if follows_another {
        "The result has a second `browser_state`."
    } else if tabs.len() > MAX_TABS {
        "There are more than 100 tabs."
    } else if ids.len() < tabs.len() || ids.first().is_some_and(|id| id.is_empty()) {
        "A `tab_id` is empty or repeated."
    } else if active != tabs.len().min(1) {
        "Exactly one tab has to be active."
    } else if tabs.iter().flatten().any(is_unfit) {
        "A tab's text is over 4,096 characters, or has a control character or a line break."
    } else if !changes.is_null() && !(1..=MAX_CHANGES).contains(&changes.items().count()) {
        "`state_changes` has to be absent or list 1 to 200 changes."
    } else {
        return None;
    })
}

/// What is wrong with the content of a tab action's successful result.
pub(super) fn action_fault(action: Value<'_>, content: Value<'_>) -> Option<&'static str> {
    let is = |value: &Value<'_>, kind| value.get("type").is_some_and(|found| found.is(kind));
    let Some(state) = only(content.items()).filter(|block| is(block, "browser_state")) else {
        return Some("A tab action has to return one `browser_state` and nothing else.");
    };
    let [tabs, changes] = state.pick(&["tabs", "state_changes"]);
    let id = |of: Option<Value<'_>>| Some(of?.get("tab_id")?.text().decoded());
    let opened = id(only(changes.items().filter(|change| is(change, "tab_opened"))));
    let active =
        id(tabs.items().find(|tab| tab.get("active").and_then(Value::as_bool) == Some(true)));
    (action.is("new_tab") && (opened.is_none() || opened != active))
        .then_some("`new_tab` has to report one `tab_opened`, for the active tab.")
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
