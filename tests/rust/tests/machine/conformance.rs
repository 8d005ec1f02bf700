//! The reference player of `tests/conformance/`, which every binding replays too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolturn::host::{self, Config, Conversation, Error};
use toolturn::{Abort, Attempt, Body, Content, ErrorCode, Mark, Output, Status, Step, Stop, Usage};
use toolturn_tests::{Dialect, rules};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

fn poll(conversation: &mut Conversation, now: u64) -> Value {
    let step = conversation.poll(now);
    let describe = |kind, call| {
        let call = conversation.call(call).unwrap();
        json!({"type": kind, "id": call.id, "name": call.name, "toolset": call.toolset, "input": call.input})
    };
    match step {
        Step::Send(attempt) => {
            let request = conversation.request(attempt).unwrap();
            let body = String::from_utf8(request.to_vec()).unwrap();
            let name = conversation.options().dialect.as_str();
            let dialect = Dialect::ALL.into_iter().find(|dialect| dialect.name() == name).unwrap();
            let sent: Value = serde_json::from_str(&body).unwrap();
            // These hold only the end of the history, or end in an unfinished or finished reply.
            let is_special = sent["thread"]["type"] == "continue"
                || sent["resumption"].get("token").is_some()
                || sent.get("compaction").is_some();
            if !is_special {
                assert_eq!(rules::violations(dialect, &sent), [""; 0], "{body}");
            }
            let headers: Value = request.headers().collect();
            json!({"type": "send", "attempt": attempt, "path": request.path(), "headers": headers, "body": body})
        }
        Step::Call(call) => describe("call", call),
        Step::Review(call) => describe("review", call),
        Step::Checkpoint => json!({"type": "checkpoint"}),
        Step::Abort(Abort::Attempt(attempt)) => json!({"type": "abort", "attempt": attempt}),
        Step::Abort(Abort::Call(call)) => json!({"type": "abort", "call": call}),
        Step::Wait(deadline) => json!({"type": "wait", "deadline": deadline}),
        _ => json!({"type": "done", "result": conversation.result()}),
    }
}

fn open(step: &Value) -> Result<Conversation, Error> {
    let config = Config::from_json(&step["options"].to_string())?;
    match (step["snapshot"].as_str(), step.get("messages")) {
        (Some(snapshot), _) => Conversation::restore(&config, &unhex(snapshot)),
        (_, Some(messages)) => {
            Conversation::from_messages(&config, messages.to_string().as_bytes())
        }
        _ => Conversation::new(&config),
    }
}

fn play(conversation: &mut Conversation, step: &Value) -> Result<Value, Error> {
    let (text, number) =
        (|key: &str| step[key].as_str(), |key: &str| step[key].as_u64().unwrap_or(0));
    let attempt = Attempt(number("attempt") as u32);
    let call = conversation.find_call(text("call").unwrap_or_default());
    let blocks = step["content"].to_string();
    let blocks: Vec<Content> = host::blocks(&blocks).unwrap_or_default();
    let content = text("content").map_or(Body::Parts(&blocks), Body::Text);
    let output =
        Output::new(content, text("status").and_then(Status::from_name).unwrap_or(Status::Ok));
    match text("do").unwrap() {
        "say" if step["interrupt"] == true => return Ok(json!(conversation.interrupt(content)?)),
        "say" => return Ok(json!(conversation.say(content)?)),
        "poll" => return Ok(poll(conversation, number("now"))),
        "trim" => return Ok(conversation.trim(number("keep") as usize, text("summary"))?.into()),
        "rewind" => return Ok(json!(conversation.rewind(Mark(number("mark") as u32))?)),
        "messages" => return Ok(conversation.messages().into()),
        "snapshot" => return Ok(hex(&conversation.snapshot()).into()),
        "state" => {
            let (tokens, revision) = (conversation.context_tokens(), conversation.revision());
            return Ok(
                json!({"usage": conversation.usage(), "context_tokens": tokens, "revision": revision}),
            );
        }
        "new" | "restore" => *conversation = open(step)?,
        "begin" => {
            let headers = step["headers"].as_object().unwrap().iter();
            let headers = headers.map(|(name, value)| (name.as_str(), value.as_str().unwrap()));
            conversation.begin(attempt, number("status") as u16, headers)?;
        }
        "feed" => _ = conversation.feed(attempt, text("data").unwrap().as_bytes())?,
        "feed_event" => conversation.feed_event(attempt, text("data").unwrap().as_bytes()),
        "end" => conversation.end(attempt)?,
        "fail" => conversation.fail(attempt, text("reason").unwrap()),
        "answer" => conversation.answer(call?, output)?,
        "replace_result" => conversation.replace_result(text("call").unwrap(), output)?,
        "approve" => conversation.approve(call?)?,
        "hold" => conversation.hold(call?)?,
        "defer" => conversation.defer(call?)?,
        "aborted" => conversation.aborted(call?)?,
        "deny" => conversation.deny(call?, text("reason").unwrap())?,
        "compact" => conversation.compact(text("instructions").unwrap())?,
        "cancel" => conversation.cancel(),
        "resume" => conversation.resume()?,
        "recover" => conversation.recover(),
        "saved" => conversation.saved()?,
        "checkpoints" => conversation.set_checkpoints(step["on"] == true),
        "configure" => conversation.configure(&step["changes"].to_string())?,
        "charge" => {
            let mut usage = Usage::default();
            (usage.input_tokens, usage.output_tokens) =
                (number("input_tokens"), number("output_tokens"));
            conversation.charge(usage);
        }
        other => panic!("no such input: {other}"),
    }
    Ok(Value::Null)
}

/// The step with the outputs that the core gives.
fn played(conversation: &mut Conversation, step: &Value) -> Value {
    let mut step = step.clone();
    step.as_object_mut()
        .unwrap()
        .retain(|key, _| !["gives", "error", "events"].contains(&key.as_str()));
    match play(conversation, &step) {
        Ok(Value::Null) => {}
        Ok(value) => step["gives"] = value,
        Err(error) => step["error"] = json!(error.code),
    }
    let events: Vec<_> = conversation.take_events().collect();
    if !events.is_empty() {
        step["events"] = json!(events);
    }
    step
}

fn scenarios() -> Vec<(PathBuf, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths
        .map(|path| (path.clone(), serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()))
        .collect()
}

/// Where a step restores what the step before it gave, the two stay the same.
fn bless(path: &Path, mut scenario: Value, conversation: &mut Conversation) {
    let steps = scenario.as_object_mut().unwrap().remove("steps").unwrap();
    let mut lines: Vec<Value> = vec![];
    for mut step in steps.as_array().unwrap().iter().cloned() {
        if let Some(before) =
            lines.last().filter(|before| before["do"] == "snapshot" && step["do"] == "restore")
        {
            step["snapshot"] = before["gives"].clone();
        }
        lines.push(played(conversation, &step));
    }
    let line = |step: &Value| {
        let mut rest = step.clone();
        let action = rest.as_object_mut().unwrap().remove("do").unwrap();
        let comma = if rest == json!({}) { "" } else { "," };
        format!(r#"{{"do":{action}{comma}{}"#, &rest.to_string()[1..])
    };
    let (head, lines) =
        (scenario.to_string(), lines.iter().map(line).collect::<Vec<_>>().join(",\n"));
    std::fs::write(path, format!("{},\"steps\":[\n{lines}\n]}}\n", &head[..head.len() - 1]))
        .unwrap();
}

#[test]
fn every_scenario_replays() {
    for (path, scenario) in scenarios() {
        let mut conversation = open(&json!({"options": {"model": "m"}})).unwrap();
        if std::env::var_os("TOOLTURN_BLESS").is_some() {
            bless(&path, scenario, &mut conversation);
            continue;
        }
        for (index, step) in scenario["steps"].as_array().unwrap().iter().enumerate() {
            assert_eq!(played(&mut conversation, step), *step, "{} step {index}", path.display());
        }
    }
}

#[test]
fn the_scenarios_cover_every_step_event_stop_and_error_code() {
    let mut seen = BTreeSet::new();
    for (_, scenario) in scenarios() {
        for step in scenario["steps"].as_array().unwrap() {
            let events =
                step["events"].as_array().into_iter().flatten().map(|event| &event["type"]);
            let outputs =
                [&step["gives"]["type"], &step["gives"]["result"]["stop"], &step["error"]];
            seen.extend(events.chain(outputs).filter_map(Value::as_str).map(String::from));
        }
    }
    let steps = "send call review checkpoint abort wait done".split(' ');
    let events = "text thinking call_start call_input call_ready call_running call_result block discard retry turn_end";
    let names = Stop::ALL
        .iter()
        .map(|stop| stop.as_str())
        .chain(ErrorCode::ALL.iter().map(|code| code.as_str()));
    let missing: Vec<_> =
        steps.chain(events.split(' ')).chain(names).filter(|name| !seen.contains(*name)).collect();
    assert_eq!(missing, [""; 0]);
}
