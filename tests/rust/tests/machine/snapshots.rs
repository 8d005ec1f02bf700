//! Snapshots: stored ones keep opening, and damaged ones never give a wrong state.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolturn::{Conversation, Error, ErrorCode, Output, Status, Step};

use crate::harness::{Host, assert_says, call, options, tool};
use crate::results::PNG;

fn settings(extension: &str) -> Value {
    let tools = [tool("read", json!({})), tool("pay", json!({"approval": true}))];
    let mut settings = json!({"system": "S", "tools": tools, "prices": {"input": 4, "output": 20}, "max_concurrency": 2});
    match extension {
        "" => {}
        "openai-chat" => settings["dialect"] = extension.into(),
        _ => settings[extension] = true.into(),
    }
    settings
}

fn in_mid_batch(extension: &str) -> Host {
    let mut host = Host::asked(settings(extension));
    host.exchange("a", "ok");
    let calls = [
        call("read", "b"),
        call("read", "c"),
        call("pay", "d"),
        call("read", "e"),
        call("read", "f"),
    ];
    host.reply(json!({"thinking": "Hm.", "text": "Working.", "calls": calls, "container": "c_1"}));
    let calls = host.calls();
    host.answer(calls[1], Output::error(&[PNG])).unwrap();
    host.say("Queued.").unwrap();
    host
}

/// A conversation in each phase, named by the phase and the extension that it needs.
fn phases() -> Vec<(&'static str, &'static str, Host)> {
    let after = |extension, act: &dyn Fn(&mut Host)| {
        let mut host = Host::asked(settings(extension));
        act(&mut host);
        host
    };
    let stopped = |reply: Value| after("", &move |host| (host.reply(&reply), _ = host.done()).0);
    let mut cancelling = in_mid_batch("");
    cancelling.cancel();
    let mut reconfigured = in_mid_batch("");
    reconfigured
        .configure(options(crate::harness::merged(settings(""), json!({"system": "New"}))))
        .unwrap();
    let paused = json!({"text": "Half", "stop_reason": "max_tokens", "stop_details": {"resumption": {"type": "available", "token": "t"}}});
    let in_background = after("async_tools", &|host| {
        host.reply(json!({"calls": [call("read", "a"), call("read", "b")]}));
        let calls = host.calls();
        calls
            .iter()
            .for_each(|&call| host.answer(call, Output::new("Started.", Status::Running)).unwrap());
        host.send();
        host.answer(calls[0], "Late.").unwrap();
    });
    vec![
        ("idle", "", Host::new(settings(""))),
        ("ready", "", after("", &|_| {})),
        (
            "in_flight",
            "",
            after("", &|host| {
                host.reply(json!({"text": "Part of a long reply", "fault": "stall"}))
            }),
        ),
        ("backoff", "", after("", &|host| host.reply(json!({"status": 529})))),
        ("calling", "", in_mid_batch("")),
        ("stopping", "", cancelling),
        ("reconfigured", "", reconfigured),
        ("answered", "", stopped(json!("Done."))),
        ("needs_approval", "", stopped(json!({"calls": [call("pay", "a")]}))),
        (
            "refused",
            "",
            stopped(
                json!({"text": "No", "stop_reason": "refusal", "stop_details": {"category": "bio"}}),
            ),
        ),
        ("failed", "", stopped(json!({"status": 429, "headers": {"retry-after": 600}}))),
        ("chat", "openai-chat", in_mid_batch("openai-chat")),
        ("thread", "threads", in_mid_batch("threads")),
        ("paused", "resumption", after("resumption", &|host| host.reply(&paused))),
        ("background", "async_tools", in_background),
    ]
}

fn restore(extension: &str, snapshot: &[u8]) -> Result<Host, Error> {
    Conversation::new(options(settings(extension))).unwrap().restore(snapshot).map(Host::of)
}

/// All that a host can see of a restored conversation, up to its next request.
fn observed(mut host: Host) -> Value {
    let pending: Vec<_> = host.pending().map(toolturn::host::Call::from).collect();
    let mut seen = json!({
        "messages": host.messages(), "pending": pending, "text": host.text(), "usage": host.usage(),
        "revision": host.revision(), "stop": host.stopped(), "failure": host.failure().map(|it| it.kind),
    });
    host.recover();
    host.interrupt("Go on.").unwrap();
    seen["next"] = host.send();
    seen
}

fn golden(name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../snapshots/v1/{name}.{extension}"))
}

#[test]
fn the_stored_snapshot_of_every_phase_still_opens_whole() {
    for (name, extension, host) in phases() {
        // A stored snapshot is never rewritten: only a missing one is made.
        if std::env::var_os("TOOLTURN_BLESS").is_some() && !golden(name, "bin").exists() {
            std::fs::write(golden(name, "bin"), host.snapshot()).unwrap();
            let seen = observed(restore(extension, &host.snapshot()).unwrap());
            std::fs::write(golden(name, "json"), format!("{seen:#}\n")).unwrap();
        }
        let expected: Value =
            serde_json::from_slice(&std::fs::read(golden(name, "json")).unwrap()).unwrap();
        let restored = restore(extension, &std::fs::read(golden(name, "bin")).unwrap()).unwrap();
        assert_eq!(observed(restored), expected, "{name}");
        let stored = host.messages();
        assert!(
            expected["messages"].as_str().unwrap().starts_with(stored.trim_end_matches(']')),
            "{name}"
        );
    }
}

#[test]
fn a_snapshot_restores_into_a_borrowed_buffer_or_says_that_it_is_too_small() {
    let snapshot = in_mid_batch("").snapshot();
    let options = options(settings(""));
    let into = |size| {
        Conversation::with_buffer(&options, vec![0; size].leak())
            .unwrap()
            .restore(&snapshot)
            .map(|it| it.snapshot())
    };
    assert_eq!(
        (into(8192).unwrap(), into(1024).unwrap_err().code()),
        (snapshot.clone(), ErrorCode::OutOfSpace)
    );
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let snapshot = in_mid_batch("").snapshot();
    for at in 0..snapshot.len() {
        assert_eq!(restore("", &snapshot[..at]).err().unwrap().code(), ErrorCode::BadSnapshot);
        let mut flipped = snapshot.clone();
        flipped[at] ^= 1 << (at % 8);
        let code = restore("", &flipped).err().unwrap().code();
        assert!(
            code == ErrorCode::BadSnapshot
                || (code == ErrorCode::NewerSnapshot && (8..12).contains(&at))
        );
    }
    assert_eq!(restore("openai-chat", &snapshot).err().unwrap().code(), ErrorCode::BadOption);
}

#[test]
fn damage_under_a_good_checksum_is_refused_or_leaves_well_formed_requests() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for (_, extension, host) in phases() {
        for _ in 0..300 {
            let mut bytes = host.snapshot();
            bytes.truncate(bytes.len() - 4);
            let at = rng.usize(12..bytes.len());
            bytes[at] = [0, 1, 4, 0xff, b'"', b',', b'}', b'a'][rng.usize(..8)];
            bytes.extend(twox_hash::XxHash32::oneshot(0, &bytes).to_le_bytes());
            let Ok(mut host) = restore(extension, &bytes) else {
                refused += 1;
                continue;
            };
            // A changed letter can make a key that only the API knows to be wrong.
            host.is_judged = false;
            host.recover();
            host.interrupt("Go on.").unwrap();
            let step = host.step();
            assert!(matches!(step, Step::Send(_) | Step::Done(_)), "{step:?}");
        }
    }
    assert!(refused > 1000);
}

/// The snapshot with `new` in place of `old`, which is as long, and a good checksum.
fn forged(snapshot: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = snapshot[..snapshot.len() - 4].to_vec();
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[at..at + old.len()].copy_from_slice(new);
    bytes.extend(twox_hash::XxHash32::oneshot(0, &bytes).to_le_bytes());
    bytes
}

#[test]
fn a_stored_prefix_that_its_cache_mark_would_break_is_refused() {
    let snapshot = forged(&in_mid_batch("").snapshot(), b"\"S\"\0}", b"\"S\0\"}");
    assert_eq!(restore("", &snapshot).err().unwrap().code(), ErrorCode::BadSnapshot);
}

#[test]
fn a_stored_prefix_that_no_message_can_follow_is_refused() {
    let snapshot = forged(&in_mid_batch("").snapshot(), br#""messages":["#, br#""message":[7"#);
    assert_eq!(restore("", &snapshot).err().unwrap().code(), ErrorCode::BadSnapshot);
}

#[test]
fn a_failure_goes_with_the_run_that_a_rewind_takes_away() {
    let mut host = Host::asked(settings("compaction"));
    host.reply(json!("Hello."));
    host.compact("").unwrap();
    let queued = host.say("Go on.").unwrap();
    host.reply(json!({"status": 404}));
    assert_eq!(host.done(), toolturn::Stop::Error);
    host.rewind(queued, |_| {}).unwrap();
    assert_eq!(host.failure(), None);
    assert_eq!(restore("compaction", &host.snapshot()).unwrap().snapshot(), host.snapshot());
}

#[test]
fn a_paused_reply_without_its_token_is_asked_for_anew() {
    let (_, extension, host) = phases().into_iter().find(|phase| phase.0 == "paused").unwrap();
    // The token's record becomes a container's.
    let snapshot = forged(&host.snapshot(), b"\x09\x03\0\0\0", b"\x01\x03\0\0\0");
    assert_eq!(
        restore(extension, &snapshot).unwrap().send()["resumption"],
        json!({"type": "enabled"})
    );
}

#[test]
fn a_background_call_that_the_history_has_ended_is_refused() {
    let (_, extension, host) = phases().into_iter().find(|phase| phase.0 == "background").unwrap();
    let snapshot = forged(&host.snapshot(), br#""status":"running""#, br#""status":"stopped""#);
    assert_eq!(restore(extension, &snapshot).err().unwrap().code(), ErrorCode::BadSnapshot);
}

#[test]
fn an_edit_survives_an_attachment_that_was_forged_into_a_result() {
    let mut snapshot = in_mid_batch("").snapshot();
    snapshot = forged(
        &snapshot,
        br#"{"type":"text","text":"Attached to"#,
        br#"{"type":"tool_result","text":"A to"#,
    );
    let mut host = restore("", &snapshot).unwrap();
    host.is_judged = false;
    host.recover();
    host.cancel();
    host.done();
    host.say("Go on.").unwrap();
    host.reply(json!("Done."));
    host.done();
    host.replace_result("a", "Shorter.").unwrap();
    host.say("Again.").unwrap();
    assert_says(&host.send()["messages"][2]["content"][0]["content"], "Shorter.");
}

#[test]
fn an_open_call_whose_input_is_no_object_is_refused() {
    let (old, new) = (br#""name":"pay","input":{}"#, br#""name":"pay","input":"""#);
    let snapshot = forged(&in_mid_batch("").snapshot(), old, new);
    assert_eq!(restore("", &snapshot).err().unwrap().code(), ErrorCode::BadSnapshot);
}

#[test]
fn a_call_whose_late_result_is_unsent_keeps_its_first_after_a_restore_too() {
    let (_, extension, host) = phases().into_iter().find(|phase| phase.0 == "background").unwrap();
    let mut host = restore(extension, &host.snapshot()).unwrap();
    assert_eq!(host.replace_result("a", "Other.").unwrap_err().code(), ErrorCode::Busy);
    host.send();
}
