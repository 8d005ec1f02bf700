//! A runner's claim on a conversation, while other threads use it too.

use serde_json::{Value, json};
use toolturn::host::{Config, Conversation, RunSettings};
use toolturn::{Mark, Step, Stop};

use crate::harness::{JSON, merged, tool};

fn config(changes: Value) -> Config {
    let base = json!({"model": "m", "tools": [tool("pay", json!({"approval": true}))]});
    Config::from_json(&merged(base, changes).to_string()).unwrap()
}

fn started(config: &Config) -> Conversation {
    let mut conversation = Conversation::new(config).unwrap();
    conversation.start_run(config, Some("Hi".into()), RunSettings::default()).unwrap();
    conversation
}

/// Answers the next request, for ten tokens, with text and perhaps a call.
#[track_caller]
fn reply(conversation: &mut Conversation, pays: bool) {
    let Step::Send(attempt) = conversation.poll(0) else { panic!("no request") };
    let blocks = [
        json!({"type": "text", "text": "Well."}),
        json!({"type": "tool_use", "id": "a", "name": "pay", "input": {}}),
    ];
    let (content, reason) =
        if pays { (&blocks[..], "tool_use") } else { (&blocks[..1], "end_turn") };
    let body = json!({"content": content, "stop_reason": reason, "usage": {"output_tokens": 10}});
    conversation.begin(attempt, 200, [("content-type", JSON)]).unwrap();
    conversation.feed(attempt, body.to_string().as_bytes()).unwrap();
    conversation.end(attempt).unwrap();
}

#[test]
fn a_message_just_after_the_answer_goes_on_with_the_same_run() {
    let mut conversation = started(&config(json!({})));
    reply(&mut conversation, false);
    conversation.say("And?").unwrap();
    reply(&mut conversation, false);
    assert_eq!(conversation.poll(0), Step::Done(Stop::EndTurn));
    assert_eq!(conversation.result().unwrap().usage.output_tokens, 20);
}

#[test]
fn a_message_undoes_neither_a_limit_nor_a_cancel() {
    let mut limited = started(&config(json!({"max_turns": 1})));
    reply(&mut limited, true);
    let mut cancelled = started(&config(json!({})));
    cancelled.cancel();
    for (mut conversation, stop) in [(limited, Stop::MaxTurns), (cancelled, Stop::Cancelled)] {
        conversation.say("Wait.").unwrap();
        assert_eq!(conversation.poll(0), Step::Done(stop));
        assert!(conversation.messages().contains("Wait."));
    }
}

#[test]
fn input_between_done_and_the_end_of_the_run_waits_for_the_next_run() {
    let config = config(json!({}));
    let mut conversation = started(&config);
    reply(&mut conversation, true);
    assert_eq!(conversation.poll(0), Step::Done(Stop::NeedsApproval));
    let call = conversation.find_call("a").unwrap();
    conversation.approve(call).unwrap();
    assert!(conversation.end_run().is_none());
    assert_eq!(conversation.result().unwrap().stop, Stop::NeedsApproval);
    conversation.start_run(&config, None, RunSettings::default()).unwrap();
    assert_eq!(
        (conversation.poll(0), conversation.run_usage().output_tokens),
        (Step::Call(call), 0)
    );
}

#[test]
fn a_rewind_that_leaves_nothing_to_send_ends_the_run() {
    let [mut polled, mut left] = [(); 2].map(|()| started(&config(json!({}))));
    polled.rewind(Mark(0)).unwrap();
    assert_eq!(polled.poll(0), Step::Done(Stop::Cancelled));
    left.rewind(Mark(0)).unwrap();
    assert_eq!(left.end_run().unwrap().stop, Stop::Cancelled);
}

#[test]
fn a_listener_hears_nothing_of_an_earlier_run() {
    let config = config(json!({}));
    let mut conversation = started(&config);
    reply(&mut conversation, true);
    conversation.poll(0);
    conversation.end_run();
    let mut settings = RunSettings::default();
    settings.events = true;
    conversation.start_run(&config, None, settings).unwrap();
    assert_eq!(conversation.poll(0), Step::Done(Stop::NeedsApproval));
    assert_eq!(conversation.take_events().count(), 0);
}
