//! The oracle against recorded traffic.

use serde_json::Value;
use toolturn_tests::reader::{Failure, read};
use toolturn_tests::{Dialect, corpus, rules};

/// Accepted requests that break a rule: the start of the name, the rule, and why.
const ACCEPTED_ANYWAY: &[(&str, &str, &str)] = &[
    (
        "anthropic-sdk-python--092be1de",
        "H18",
        "code execution runs though `tools` does not list it",
    ),
    (
        "llm-anthropic--tools--",
        "H8",
        "a lone space before calls passed here, against other reports",
    ),
    ("pydantic-ai--cross_provider_capability", "H5", "an id is reused in a later turn"),
    ("rig--messages_preserve_system_role_after", "H17", "redaction broke a pair of ids"),
    ("rig--messages_preserve_system_role_after", "H18", "redaction broke a pair of ids"),
    ("rig--a_tool_result_image_is_read", "H7", "llama.cpp takes images in a tool message"),
    ("ruby_llm--chat_string_tool_results_o", "H7", "so do Ollama and OpenRouter"),
    ("rig--parallel_tool_calls_single_turn", "H7", "Groq takes back its own `null` arguments"),
];

#[test]
fn accepted_requests_break_no_rule() {
    let (mut unexplained, mut unused) = (Vec::new(), ACCEPTED_ANYWAY.to_vec());
    for dialect in Dialect::ALL {
        let Some(exchanges) = corpus::exchanges(dialect) else { return };
        for it in exchanges.iter().filter(|it| it.status == 200 && !it.request.is_null()) {
            for violation in rules::violations(dialect, &it.request) {
                let explains = |(name, rule, _): &(&str, &str, &str)| {
                    it.name.starts_with(name) && violation.split(' ').next() == Some(rule)
                };
                unused.retain(|exception| !explains(exception));
                if !ACCEPTED_ANYWAY.iter().any(explains) {
                    unexplained.push(format!("{} {violation}", it.name));
                }
            }
        }
    }
    assert!(unexplained.is_empty() && unused.is_empty(), "{unexplained:#?}\nunused: {unused:#?}");
}

#[test]
fn the_recorded_refusal_of_a_history_is_predicted() {
    let Some(exchanges) = corpus::exchanges(Dialect::Anthropic) else { return };
    let refused = exchanges.iter().find(|it| it.body.contains("unexpected `tool_use_id`")).unwrap();
    assert!(rules::anthropic(&refused.request).iter().any(|it| it.starts_with("H3 ")));
}

#[test]
fn every_success_is_read_and_every_error_is_a_failure() {
    let mut failed = Vec::new();
    for dialect in Dialect::ALL {
        for it in corpus::exchanges(dialect).unwrap_or_default() {
            match read(dialect, &it.content_type, &it.body).failure {
                None => assert_eq!(it.status, 200, "{}", it.name),
                Some(Failure::Api(_)) if it.tags.iter().any(|tag| tag == "stream_error") => {}
                Some(failure) if it.status == 200 => {
                    failed.push(format!("{} {failure:?}", it.name))
                }
                Some(_) => {}
            }
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}

/// The clients that made the recordings are independent readers too.
#[test]
fn calls_match_what_the_recorded_client_sent_back() {
    for dialect in Dialect::ALL {
        let Some(exchanges) = corpus::exchanges(dialect) else { return };
        let (mut compared, mut different) = (0, Vec::new());
        for (it, next) in exchanges.iter().zip(&exchanges[1..]) {
            for call in read(dialect, &it.content_type, &it.body).calls {
                let Some(input) = replayed_input(&next.request, &call.id) else { continue };
                if !next.name.ends_with("#0") {
                    compared += 1;
                    different.extend(
                        (call.input.as_ref() != Some(&input)).then_some((&it.name, call, input)),
                    );
                }
            }
        }
        assert!(compared > 100 && different.is_empty(), "{compared} compared: {different:?}");
    }
}

fn replayed_input(request: &Value, id: &str) -> Option<Value> {
    let messages = request["messages"].as_array()?.iter();
    let lists =
        messages.flat_map(|it| [&it["content"], &it["tool_calls"]]).flat_map(Value::as_array);
    let call = lists.flatten().rfind(|call| call["id"] == id)?;
    let arguments = || serde_json::from_str(call["function"]["arguments"].as_str()?).ok();
    call.get("input").cloned().or_else(arguments).filter(Value::is_object)
}
