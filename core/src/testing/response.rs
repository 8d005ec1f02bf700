//! A turn as an HTTP response, with its faults.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::Fault;
use super::reply::Failure;
use super::turn::{Turn, Wire, quoted};

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";
const OVERLOADED: u16 = 529;

/// An HTTP response for a transport to deliver.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// Names in lower case, and values. `content-type` is always among them.
    pub headers: Vec<(String, String)>,
    /// The body, in the pieces that it should arrive in. None is empty.
    pub chunks: Vec<Vec<u8>>,
    /// What happens after the last chunk.
    pub ending: Ending,
}

/// What a transport does after the last chunk. Every transport must handle all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It ends the body in good order.
    Complete,
    /// It fails, as when a connection breaks.
    Drop,
    /// It sends nothing more, until the client gives up.
    Stall,
}

impl Ending {
    /// `complete`, `drop` or `stall`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Drop => "drop",
            Self::Stall => "stall",
        }
    }
}

impl Response {
    /// All the chunks, joined.
    pub fn body(&self) -> Vec<u8> {
        self.chunks.concat()
    }

    /// The value of the header with this lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn new(status: u16, content_type: &str, pieces: Vec<String>) -> Self {
        Self {
            status,
            headers: vec![("content-type".into(), content_type.into())],
            chunks: pieces.into_iter().map(String::into_bytes).collect(),
            ending: Ending::Complete,
        }
    }

    /// The API's 400.
    pub(super) fn refusal(wire: &Wire, message: &str) -> Self {
        let error = error_object(400, Some(&Failure::Message(message.into())));
        Self::new(400, JSON, vec![(wire.error_body)(&error)])
    }

    pub(super) fn of(wire: &Wire, turn: &Turn) -> Self {
        let reply = turn.reply;
        let error = |status| error_object(status, reply.error.as_ref());
        let failed = |status| Self::new(status, JSON, vec![(wire.error_body)(&error(status))]);
        let succeeds = reply.status < 300;
        let streams = succeeds && turn.stream;
        let fault = reply.fault.or(reply.error.as_ref().filter(|_| succeeds).map(|_| Fault::Error));

        let mut response = match &reply.body {
            Some(body) => {
                Self::new(reply.status, if streams { EVENTS } else { JSON }, vec![body.clone()])
            }
            None if streams => Self::new(reply.status, EVENTS, (wire.events)(turn)),
            None if !succeeds => failed(reply.status),
            None if fault == Some(Fault::Error) => failed(OVERLOADED),
            None => Self::new(reply.status, JSON, vec![(wire.message)(turn)]),
        };
        match fault {
            Some(Fault::Error) if !streams => {}
            Some(fault) => {
                response.cut(reply.after, streams && reply.body.is_none());
                match fault {
                    Fault::Error => {
                        response.chunks.push((wire.error_event)(&error(OVERLOADED)).into())
                    }
                    Fault::Cut => {}
                    Fault::Drop => response.ending = Ending::Drop,
                    Fault::Stall => response.ending = Ending::Stall,
                }
            }
            None => {}
        }
        response.headers.push(("request-id".into(), format!("req_{}", turn.number)));
        response.headers.retain(|(name, _)| reply.headers.iter().all(|(own, _)| own != name));
        response.headers.extend_from_slice(&reply.headers);
        response
    }

    fn cut(&mut self, after: Option<usize>, by_event: bool) {
        // Short of half, so that even the briefest stream is cut before its stop reason.
        let keep = |length: usize| after.unwrap_or(length.saturating_sub(1) / 2);
        if by_event {
            self.chunks.truncate(keep(self.chunks.len()));
        } else if let Some(body) = self.chunks.first_mut() {
            body.truncate(keep(body.len()));
        }
    }

    pub(super) fn in_chunks_of(mut self, size: usize) -> Self {
        if size > 0 {
            self.chunks = self.body().chunks(size).map(Vec::from).collect();
        }
        self.chunks.retain(|chunk| !chunk.is_empty());
        self
    }
}

fn error_object(status: u16, failure: Option<&Failure>) -> String {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        409 => "conflict_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        504 => "timeout_error",
        OVERLOADED => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let message = match failure {
        Some(Failure::Object(object)) => return object.clone(),
        Some(Failure::Message(message)) => quoted(message),
        None => format!("\"Scripted {kind}\""),
    };
    format!(r#"{{"type":"{kind}","message":{message}}}"#)
}
