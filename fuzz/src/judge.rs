//! Holds a request to the rules of the test oracle.

use serde_json::Value;
use serde_json::value::RawValue;
use toolturn::{Attempt, Conversation};
use toolturn_tests::{Dialect, rules};

/// How much a request can be held to, which depends on where its history came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    /// A forged snapshot can hold any message.
    Json,
    /// Any block of a reply is echoed, but calls and results must be paired.
    Pairing,
    AllRules,
}

/// Gives the request, with any messages that a server-held thread has, unless it is too odd for a tree.
pub fn request(conversation: &Conversation, attempt: Attempt, standard: Standard) -> Option<Value> {
    let request = conversation.request(attempt).unwrap();
    let body = String::from_utf8(request.to_vec()).unwrap();
    assert_eq!(body.len(), request.len());
    let mut tail = [0; 64];
    let len = request.read(body.len() / 2, &mut tail);
    assert_eq!(tail[..len], body.as_bytes()[body.len() / 2..][..len]);

    let mut request: Value = match serde_json::from_str(&body) {
        Ok(request) => request,
        Err(error) => {
            let is_odd =
                ["out of range", "recursion"].iter().any(|it| error.to_string().contains(it));
            assert!(is_odd && serde_json::from_str::<&RawValue>(&body).is_ok(), "{error}: {body}");
            return None;
        }
    };
    if standard == Standard::Json {
        return Some(request);
    }
    let is_partial = request["thread"]["type"] == "continue";
    if is_partial {
        request["messages"] = serde_json::from_str(&conversation.messages()).ok()?;
    }
    // The last message of a resumed request is unfinished by design.
    let is_resumed = request["resumption"].get("token").is_some();
    let unfinished = request["messages"].as_array_mut().unwrap().pop_if(|_| is_resumed);
    let is_chat = conversation.options().dialect == toolturn::Dialect::OpenaiChat;
    let dialect = if is_chat { Dialect::OpenAiChat } else { Dialect::Anthropic };
    let mut violations = rules::violations(dialect, &request);
    violations.retain(|violation| match violation.split(' ').next().unwrap() {
        "H1" | "H2" | "H3" | "H4" | "H5" | "H6" | "H9"
            if !is_about_a_servers_block(violation, &request) =>
        {
            true
        }
        _ if standard == Standard::Pairing => false,
        // A request for a summary is no prefill, and one in a thread has no tools.
        "H12" | "H13" => request.get("compaction").is_none(),
        "H18" | "H23" | "async" => !is_partial,
        _ => true,
    });
    assert!(violations.is_empty(), "{violations:?} in {body}");
    request["messages"].as_array_mut().unwrap().extend(unfinished);
    Some(request)
}

/// Whether it is about an assistant's block that is no client call, which goes back as it came.
fn is_about_a_servers_block(violation: &str, request: &Value) -> bool {
    let path = violation.split([' ', ':']).nth(1).unwrap();
    let steps: Vec<_> = path.split('.').collect();
    let ["messages", message, "content", block, ..] = steps[..] else { return false };
    let message = &request["messages"][message.parse::<usize>().unwrap()];
    let block = &message["content"][block.parse::<usize>().unwrap()];
    message["role"] == "assistant" && block["type"] != "tool_use"
}
