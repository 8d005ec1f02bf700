//! Options, as the fuzzer chooses them.

use serde_json::{Value, json};
use toolturn::{Options, host};

use crate::tape::Tape;

pub const EXTENSIONS: [&str; 5] =
    ["async_tools", "threads", "resumption", "compaction", "tool_changes"];

/// A tool for each flag, and the extensions whose bits are set.
pub fn base(is_chat: bool, extensions: u8) -> Value {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let mut tools = vec![
        json!({"name": "read", "idempotent": true, "eager": true, "cancellable": true}),
        json!({"name": "get", "timeout_ms": 50, "max_result_bytes": 300}),
        json!({"name": "pay", "approval": "always"}),
        json!({"name": "refund", "approval": "review"}),
        json!({"name": "deploy", "exclusive": true}),
        json!({"name": "build", "background": !is_chat && extensions & 1 == 1}),
    ];
    tools.iter_mut().for_each(|tool| tool["input_schema"] = schema.clone());
    let mut settings = json!({"model": "m", "dialect": "openai-chat", "abort_grace_ms": 40});
    if !is_chat {
        tools.push(json!({"definition": {"type": "computer_toolset_20260801"}}));
        tools.push(json!({"server": {"type": "web_search_20260209", "name": "web_search"}}));
        settings["dialect"] = "anthropic".into();
        for (bit, name) in EXTENSIONS.into_iter().enumerate() {
            settings[name] = (extensions >> bit & 1 == 1).into();
        }
    }
    settings["tools"] = tools.into();
    settings["prices"] = json!({"input": 4, "output": 20});
    settings
}

/// Sets one option.
pub fn change(settings: &mut Value, tape: &mut Tape) {
    let (name, value): (_, Value) = match tape.below(20) {
        0 => ("stream", tape.flag().into()),
        1 => ("system", tape.text().into()),
        2 => ("max_turns", (1 + tape.below(4)).into()),
        3 => ("max_concurrency", (1 + tape.below(3)).into()),
        4 => ("max_retries", tape.below(3).into()),
        5 => ("max_repeats", (2 + tape.below(2)).into()),
        6 => ("on_full", tape.pick(&["trim", "stop"]).into()),
        7 => ("on_limit", tape.pick(&["answer", "stop"]).into()),
        8 => ("deadline_ms", tape.pick(&[900, 1, u64::MAX]).into()),
        9 => ("token_budget", tape.pick(&[100, 1500, u64::MAX]).into()),
        10 => ("output", json!({"type": "object"})),
        11 => ("tool_choice", tape.pick(&["any", "none", "auto"]).into()),
        12 => ("withdrawn", json!([tape.pick(&["read", "pay", "build"])])),
        13 => ("max_history_bytes", (usize::from(tape.byte()) * 32).into()),
        14 => ("max_result_bytes", (usize::from(tape.byte()) * 2).into()),
        15 => ("cache", tape.flag().into()),
        16 => ("max_depth", (1 + tape.below(12)).into()),
        17 => (tape.pick(&EXTENSIONS), tape.flag().into()),
        18 => return settings["tools"][0]["description"] = tape.text().into(),
        _ => return settings["tools"][1]["name"] = tape.pick(&["get", "fetch"]).into(),
    };
    settings[name] = value;
}

/// `None` if the settings rule each other out.
pub fn options(settings: &Value) -> Option<Options<'static>> {
    host::Config::from_json(&settings.to_string()).ok().map(|config| config.options().clone())
}

/// Checked options with no change but the extensions, which cost too much to read for each input.
pub fn fixed(is_chat: bool, extensions: u8) -> Option<toolturn::Config<'static>> {
    use std::sync::OnceLock;
    static CONFIGS: [OnceLock<Option<toolturn::Config>>; 33] = [const { OnceLock::new() }; 33];
    let place = if is_chat { 32 } else { usize::from(extensions % 32) };
    CONFIGS[place].get_or_init(|| options(&base(is_chat, extensions))?.try_into().ok()).clone()
}
