//! Error bodies, which look much the same in every dialect.

use crate::buffer::Buffer;
use crate::failure::FailureKind;
use crate::json::value::whole_number;
use crate::json::{self, Kind, Value};
use crate::records::Note;

/// How much of a body that is not an error object goes into the message.
pub(crate) const QUOTED: usize = 300;

/// Notes what an error response says. A proxy's may be anything.
pub(crate) fn read_response(buffer: &mut Buffer, status: u16, body: &[u8]) -> FailureKind {
    match json::parse(body) {
        Ok(body) if is_error(body.at("error")) || body.at("message").kind() == Kind::String => {
            read(buffer, Some(status), body)
        }
        _ => {
            quote(buffer, body);
            FailureKind::of_status(status)
        }
    }
}

/// Makes the start of an unreadable body the error's message.
pub(crate) fn quote(buffer: &mut Buffer, body: &[u8]) {
    buffer.try_note(Note::ErrorMessage, body.get(..QUOTED).unwrap_or(body).trim_ascii(), false);
}

/// Whether the value of an `error` member reports one.
pub(crate) fn is_error(error: Value) -> bool {
    matches!(error.kind(), Kind::Object | Kind::String)
}

/// Notes what an error object says. Inside a response that began well, it has no status.
pub(crate) fn read(buffer: &mut Buffer, status: Option<u16>, body: Value) -> FailureKind {
    let [error, request_id] = body.pick(&["error", "request_id"]);
    let fields = if error.kind() == Kind::Object { error } else { body };
    let [name, message, code, details] = fields.pick(&["type", "message", "code", "details"]);
    let message = error.as_str().unwrap_or(message.text()).raw();
    buffer.try_note(Note::ErrorType, name.text().raw(), true);
    buffer.try_note(Note::ErrorMessage, message, true);
    if !request_id.text().is_empty() {
        buffer.try_note(Note::RequestId, request_id.text().raw(), true);
    }
    let says = |words: &[u8]| message.windows(words.len()).any(|window| window == words);
    let status =
        status.or(code.as_u64().filter(|code| (400..600).contains(code)).map(|c| c as u16));
    let kind = FailureKind::of_status(status.unwrap_or(match name.word() {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" => 429,
        "overloaded_error" => 529,
        _ => 500,
    }));
    let is_too_long = says(b"prompt is too long")
        || says(b"Input is too long")
        || says(b"exceed context limit")
        || says(b"maximum context length")
        || name.is("exceed_context_size_error")
        || code.is("context_length_exceeded");
    let is_spent = details.at("error_code").is("enforced_spend_limit_reached")
        || code.is("insufficient_quota");
    match kind {
        FailureKind::InvalidRequest if is_too_long => FailureKind::ContextWindow,
        _ if is_spent => FailureKind::Billing,
        _ => kind,
    }
}

/// Whether an error's text is about the server's sandbox, in either letter case.
pub(crate) fn blames_container(message: &[u8]) -> bool {
    location(message).is_none() && message.windows(8).any(|window| window == b"ontainer")
}

/// The message and block that an error's text starts with, as in `messages.3.content.0`.
pub(crate) fn location(message: &[u8]) -> Option<(usize, Option<usize>)> {
    let mut steps = message.strip_prefix(b"messages.")?.split(|byte| b".: ".contains(byte));
    let index = |step: Option<&[u8]>| usize::try_from(whole_number(step?)?).ok();
    Some((index(steps.next())?, index(steps.nth(1))))
}
