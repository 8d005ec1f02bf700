//! Histories as people and SDKs save them, and inputs that are none.
#![cfg(feature = "alloc")]

use toolturn::history::{Format, check_as};
use toolturn::{check, repair};

const VALID: &str = "[\r\n  {\"role\": \"user\", \"content\": \"caf\\u00e9 \\ud83d\\ude00\"},\r\n  \
    {\"content\": [{\"type\": \"text\", \"text\": \"1.50\", \"citations\": null}], \"role\": \"assistant\"}\r\n]";

#[test]
fn a_valid_history_comes_out_byte_for_byte() {
    for saved in
        [VALID.into(), format!("\u{feff}{VALID}\r\n"), format!("{{\"messages\": {VALID}}}")]
    {
        let repaired = repair(saved.as_bytes()).unwrap();
        assert_eq!((&*repaired.messages, repaired.changes.len()), (VALID, 0));
    }
}

#[test]
fn a_pasted_response_loses_only_what_cannot_be_sent() {
    let saved = r#"[{ "role": "user", "content": "Hi" },{"id":"msg_1","role":"assistant","usage":{},
        "content":[{"type":"text","text":"A","parsed_output":null,"z":1.50}]}]"#;
    let sendable = r#"[{ "role": "user", "content": "Hi" },{"role":"assistant","content":[{"type":"text","text":"A","z":1.50}]}]"#;
    assert_eq!(repair(saved.as_bytes()).unwrap().messages, sendable);
    let chat = br#"[{"id":"c","choices":[{"message":{"role":"assistant","content":"A"}}]}]"#;
    assert_eq!(repair(chat).unwrap().messages, r#"[{"role":"assistant","content":"A"}]"#);
}

#[test]
fn half_a_character_is_replaced() {
    let repaired = repair(br#"[{"role":"user","content":"cut \ud83d"}]"#).unwrap();
    assert_eq!(repaired.messages, "[{\"role\":\"user\",\"content\":\"cut \u{fffd}\"}]");
    assert_eq!(repaired.changes[0].rule, "lone_surrogate");
}

#[test]
fn the_caller_can_name_the_format() {
    let plain = br#"[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"}]"#;
    assert_eq!(check(plain).unwrap(), []);
    assert_eq!(check_as(plain, Format::Anthropic).unwrap()[0].rule, "misplaced_system");
    assert!(check_as(br#"[{"role":"tool"}]"#, Format::Anthropic).is_err());
}

#[test]
fn errors_name_the_cause() {
    let deep = "[".repeat(100_000);
    for (input, cause) in [
        (&b" \n"[..], "empty"),
        (b"\xff\xfe[\0]\0", "UTF-16"),
        (b"[\0]\0", "UTF-16"),
        (b"[\"caf\xe9\"]", "not UTF-8 at byte 5"),
        (b"{\"role\":\"user\"}\n{\"role\":\"user\"}", "line 2, as in JSON Lines"),
        (b"[\n{\"role\":", "cut off at line 2"),
        (b"[{},]", "a trailing comma"),
        (b"[NaN]", "NaN"),
        (b"[{'role': 1}]", "Python"),
        (deep.as_bytes(), "nests too deeply"),
        (b"\"[]\"", "encoded twice"),
        (b"{\"role\":\"user\"}", "a single message"),
        (b"{\"contents\":[]}", "Gemini"),
        (b"[1]", "messages.0 is a number"),
        (b"[{\"role\":\"human\"}]", "the role `human`"),
    ] {
        let error = check(input).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[cfg(feature = "serde")]
#[test]
fn repaired_messages_serialise_as_json() {
    let json = serde_json::to_string(&repair(VALID.as_bytes()).unwrap()).unwrap();
    assert_eq!(json, format!(r#"{{"messages":{VALID},"changes":[],"remaining":[]}}"#));
}
