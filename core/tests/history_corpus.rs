//! Recorded requests, as they were and with seeded damage.
#![cfg(feature = "alloc")]

mod histories;
mod shared_data;

use std::collections::BTreeSet;

use fastrand::Rng;
use histories::*;
use serde_json::{Value, json};
use toolturn::{check, repair};

/// Recordings, by the end of their name, where a server accepted what `check` reports.
const ACCEPTED_ANYWAY: [(&str, &[&str]); 6] = [
    // A text of one space passed here; elsewhere the API is reported to refuse it.
    ("8d71b560", &["blank_text"]),
    // An id repeated from an earlier turn passed here; the API's error asks for unique ids.
    ("162ee7cd", &["duplicate_id"]),
    // The recording replaced the result's id, but not the call's.
    ("d0044313", &["misplaced_system", "orphan_result", "unfinished_server_call"]),
    // Some compatible servers take an image in a tool message; Chat Completions itself does not.
    ("98118609", &["result_content"]),
    ("abeea799", &["result_content"]),
    ("6d29adea", &["result_content"]),
];

/// The hash in the file's name, and the exchange.
fn recorded() -> Option<Vec<(String, Value)>> {
    let files = shared_data::json_files("corpus/anthropic")?
        .chain(shared_data::json_files("corpus/openai-chat")?);
    let mut all = Vec::new();
    for (path, file) in files.collect::<BTreeSet<_>>() {
        let hash = path.file_stem().unwrap().to_str().unwrap().rsplit("--").next().unwrap();
        let file: Value = serde_json::from_slice(&file).unwrap();
        let exchanges = file["exchanges"].as_array().unwrap().iter();
        all.extend(
            exchanges.filter(|e| e["request"].is_object()).map(|e| (hash.into(), e.clone())),
        );
    }
    Some(all)
}

#[test]
fn check_agrees_with_the_servers() {
    let Some(exchanges) = recorded() else { return };
    let (mut accepted, mut flagged, mut refused, mut found) = (0, 0, 0, BTreeSet::new());
    for (hash, exchange) in &exchanges {
        let body = exchange["request"].to_string();
        let rules: Vec<_> = check(body.as_bytes()).unwrap().iter().map(|p| p.rule).collect();
        if exchange["status"] == 200 {
            accepted += 1;
            flagged += usize::from(!rules.is_empty());
            found.extend(rules.iter().map(|rule| (hash.as_str(), *rule)));
            let list = exchange["request"]["messages"].to_string();
            assert!(
                !rules.is_empty() || repair(list.as_bytes()).unwrap().messages == list,
                "{hash}"
            );
        } else if exchange["body"].as_str().unwrap().contains("unexpected `tool_use_id`") {
            refused += 1;
            assert_eq!(rules, ["orphan_result"]);
        }
    }
    println!("{accepted} accepted, {flagged} of them flagged");
    let expected =
        ACCEPTED_ANYWAY.iter().flat_map(|(hash, rules)| rules.iter().map(|rule| (*hash, *rule)));
    assert_eq!((found, refused), (expected.collect(), 1));
}

fn damage(rng: &mut Rng, messages: &mut Vec<Value>) {
    let id = ["a", "b", "x.y", ""][rng.usize(..4)];
    let said = format!("said {}", rng.u32(..));
    let blocks = [
        text(""),
        text(&said),
        thinking(),
        call(id),
        programmatic(id),
        with(call(id), "toolset_name", "browser"),
        result(id, said.as_str()),
        with(result(id, said.as_str()), "status", "running"),
        with(
            result(id, [marked(image("image/gif", PNG), "1h"), text(&said)]),
            "is_error",
            rng.bool(),
        ),
        server_call(),
        server_result(),
        marked(text(&said), "5m"),
        image("image/png", PNG),
        json!({"type": "fallback"}),
        json!({"type": "compaction", "content": "So far.", "signature": "c2ln"}),
    ];
    let block = rng.choice(blocks).unwrap();
    let new = [
        user([block.clone()]),
        assistant([block.clone()]),
        user(""),
        system("Be brief."),
        tool(id, said),
        chat_calls(&[id, "a"]),
    ];
    let at = rng.usize(..=messages.len());
    let Some(message) = messages.get_mut(at) else {
        return messages.push(rng.choice(new).unwrap());
    };
    let key = if message["tool_calls"].is_array() { "tool_calls" } else { "content" };
    match (rng.u8(..9), message.get_mut(key).and_then(Value::as_array_mut)) {
        (0..=2, Some(list)) if key == "content" => list.insert(rng.usize(..=list.len()), block),
        (3 | 4, Some(list)) => shuffle_in(rng, list),
        (5, Some(list)) if !list.is_empty() => {
            let at = rng.usize(..list.len());
            let field = rng.choice(["id", "tool_use_id", "input", "name", "signature", "function"]);
            let junk = rng.choice([json!(null), json!(1), json!("a"), json!([]), json!({})]);
            list[at][field.unwrap()] = junk.unwrap();
        }
        _ if rng.bool() => messages.insert(at, rng.choice(new).unwrap()),
        _ => shuffle_in(rng, messages),
    }
}

/// Drops, repeats, swaps or cuts off items.
fn shuffle_in(rng: &mut Rng, list: &mut Vec<Value>) {
    let (Some(a), Some(b)) = (rng.choice(0..list.len()), rng.choice(0..list.len())) else { return };
    match rng.u8(..4) {
        0 => drop(list.remove(a)),
        1 => list.insert(b, list[a].clone()),
        2 => list.swap(a, b),
        _ => drop(list.drain(..a)),
    }
}

/// The user's texts and the results' texts and media.
fn words(value: &Value, counts: bool, out: &mut BTreeSet<String>) {
    let counts = counts
        || value["role"] == "user"
        || value["role"] == "tool"
        || value["type"] == "tool_result";
    match value {
        Value::String(text) if counts && !text.trim().is_empty() => drop(out.insert(text.clone())),
        Value::Array(items) => items.iter().for_each(|item| words(item, counts, out)),
        Value::Object(_) => {
            for inner in [&value["content"], &value["text"], &value["source"]["data"]] {
                words(inner, counts, out);
            }
        }
        _ => {}
    }
}

fn assert_repairable(messages: Vec<Value>) {
    let history = Value::from(messages);
    let json = history.to_string();
    let repaired = repair(json.as_bytes()).unwrap();
    let (after, context) = (&repaired.messages, || format!("{json}\n{}", repaired.messages));
    assert_eq!(check(json.as_bytes()).unwrap().is_empty(), *after == json, "{}", context());
    assert_eq!(check(after.as_bytes()).unwrap(), [], "{}", context());
    assert_eq!(repair(after.as_bytes()).unwrap().messages, *after);
    let (mut had, mut has) = (BTreeSet::new(), BTreeSet::new());
    words(&history, false, &mut had);
    words(&serde_json::from_str(after).unwrap(), true, &mut has);
    for word in had.difference(&has) {
        // A block that became text holds its words as JSON.
        let quoted = json!(word).to_string();
        let kept = after.contains(&quoted) || has.iter().any(|text| text.contains(&quoted));
        assert!(kept, "lost {word}\n{}", context());
    }
}

#[test]
fn damaged_recordings_are_repaired_without_loss() {
    let Some(exchanges) = recorded() else { return };
    let mut rng = Rng::with_seed(1);
    for (_, exchange) in exchanges {
        let mut messages = exchange["request"]["messages"].as_array().unwrap().clone();
        // Large media adds time and no new case.
        let rounds = if exchange["request"].to_string().len() > 50_000 { 1 } else { 6 };
        for _ in 0..rounds {
            damage(&mut rng, &mut messages);
            assert_repairable(messages.clone());
        }
    }
}

#[test]
fn histories_made_of_nothing_but_damage_are_repaired_without_loss() {
    for seed in 0..5_000 {
        let (mut rng, mut messages) = (Rng::with_seed(seed), Vec::new());
        (0..rng.u8(1..24)).for_each(|_| damage(&mut rng, &mut messages));
        assert_repairable(messages);
    }
}

#[test]
fn changed_bytes_give_an_error_or_leave_only_what_repair_reports() {
    for seed in 0..5_000 {
        let (mut rng, mut messages) = (Rng::with_seed(seed), Vec::new());
        (0..8).for_each(|_| damage(&mut rng, &mut messages));
        let mut json = Value::from(messages).to_string().into_bytes();
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(..json.len());
            json[at] = rng.choice(*b"az0 _\\u\"[]{}:,=\xff").unwrap();
        }
        if let Ok(repaired) = repair(&json) {
            let left = check(repaired.messages.as_bytes()).unwrap();
            assert_eq!(left.len(), repaired.remaining.len(), "seed {seed}: {left:?}");
        }
    }
}
