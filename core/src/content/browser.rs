//! The rules of the browser toolset's `browser_state`.

use crate::json::{Kind, Value};

pub(crate) const TOOLSET: &[u8] = b"browser";

/// A way in which a `browser_state` breaks the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    TabCount,
    TabId,
    ActiveTab,
    TabText,
    ChangeCount,
}

/// Whether this member's success must be one `browser_state` and nothing else.
pub(crate) fn is_tab_action(name: &[u8]) -> bool {
    [&b"new_tab"[..], b"switch_tab", b"close_tab", b"list_tabs"].contains(&name)
}

pub(crate) fn flaw(state: Value) -> Option<Flaw> {
    let [tabs, changes] = state.pick(&["tabs", "state_changes"]);
    let count = tabs.items().count();
    if tabs.kind() != Kind::Array || count > 100 {
        return Some(Flaw::TabCount);
    }
    let mut active = 0;
    for tab in tabs.items() {
        let fields @ [id, ..] = tab.pick(&["tab_id", "title", "url"]);
        let namesakes = tabs.items().filter(|other| other.text_at("tab_id") == id.text());
        if id.text().is_empty() || namesakes.count() > 1 {
            return Some(Flaw::TabId);
        }
        if !fields.iter().all(is_one_line) {
            return Some(Flaw::TabText);
        }
        active += usize::from(is_active(&tab));
    }
    if active != count.min(1) {
        return Some(Flaw::ActiveTab);
    }
    (changes.items().count() > 200).then_some(Flaw::ChangeCount)
}

/// Whether a sound state tells what this tab action did: `new_tab` opens the active tab, and no other.
pub(crate) fn reports(action: &[u8], state: Value) -> bool {
    let [tabs, changes] = state.pick(&["tabs", "state_changes"]);
    let active = tabs.items().find(is_active).unwrap_or(Value::NULL).text_at("tab_id");
    let mut opened = changes.items().filter(|change| change.is_type("tab_opened"));
    action != b"new_tab"
        || (opened.next().is_some_and(|change| change.text_at("tab_id") == active)
            && opened.next().is_none())
}

fn is_active(tab: &Value) -> bool {
    tab.at("active").as_bool() == Some(true)
}

fn is_one_line(text: &Value) -> bool {
    let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    let fits = |(index, character)| index < 4096 && !breaks(character);
    text.as_str().is_some_and(|text| text.chars().enumerate().all(fits))
}
