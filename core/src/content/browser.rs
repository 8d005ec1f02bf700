//! The rules of the browser toolset's `browser_state`.

use crate::error::{Cause, Error};
use crate::json::{Kind, Value};

pub(crate) const TOOLSET: &[u8] = b"browser";

/// Whether this member's success must be one `browser_state` and nothing else.
pub(crate) fn is_tab_action(name: &[u8]) -> bool {
    matches!(name, b"new_tab" | b"switch_tab" | b"close_tab" | b"list_tabs")
}

pub(crate) fn check(state: Value) -> Result<(), Error> {
    let [tabs, changes] = state.pick(&["tabs", "state_changes"]);
    let count = tabs.items().count();
    let is_sound = |tab: Value| {
        let fields = tab.pick(&["tab_id", "title", "url"]);
        let namesakes = tabs.items().filter(|other| other.at("tab_id").text() == fields[0].text());
        fields.into_iter().all(is_one_line) && !fields[0].is("") && namesakes.count() == 1
    };
    Cause::BadBrowserState.unless(
        tabs.kind() == Kind::Array
            && count <= 100
            && tabs.items().all(is_sound)
            && tabs.items().filter(is_active).count() == count.min(1)
            && changes.items().count() <= 200,
    )
}

/// Checks the state that a successful tab action returned.
pub(crate) fn check_tab_action(name: &[u8], state: Value) -> Result<(), Error> {
    let [tabs, changes] = state.pick(&["tabs", "state_changes"]);
    let active = tabs.items().find(is_active).unwrap_or(Value::NULL).at("tab_id").text();
    let mut opened = changes.items().filter(|change| change.at("type").is("tab_opened"));
    let opened_active = opened.next().is_some_and(|change| change.at("tab_id").text() == active)
        && opened.next().is_none();
    Cause::NeedsBrowserState.unless(!state.is_null() && (name != b"new_tab" || opened_active))
}

fn is_active(tab: &Value) -> bool {
    tab.at("active").as_bool() == Some(true)
}

fn is_one_line(text: Value) -> bool {
    let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    text.as_str().is_some_and(|text| text.chars().count() <= 4096 && !text.chars().any(breaks))
}
