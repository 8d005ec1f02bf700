//! Any bytes as a reply, in any pieces.
//!
//! The input is a byte of flags, a byte for the buffer's size, four lengths of pieces, and the body.

use toolturn::{Attempt, Conversation, Step, host};

use crate::judge::{self, Standard};
use crate::settings;

/// The flag for a stream. The bits below it are extensions.
pub const STREAM: u8 = 0x80;
/// The flag for an error status.
pub const ERROR: u8 = 0x40;

pub fn run(is_chat: bool, input: &[u8]) {
    let Some((&[flags, size, ref lengths @ ..], body)) = input.split_first_chunk::<6>() else {
        return;
    };
    let Some(config) = settings::fixed(is_chat, flags) else { return };
    let lengths = || lengths.iter().map(|&length| usize::from(length) + 1).cycle();
    let growable = || Conversation::new(config.clone()).unwrap();
    let whole = play(growable(), flags, body, &mut std::iter::repeat(usize::MAX));
    assert_eq!(whole, play(growable(), flags, body, &mut lengths()));

    // What fits depends on the pieces, since an event that is split takes room.
    let mut buffer = vec![0; usize::from(size) * 16];
    if let Ok(conversation) = Conversation::with_buffer(config, &mut buffer) {
        play(conversation, flags, body, &mut lengths());
    }
}

/// Gives the state after the reply, and after the request that follows it.
fn play(
    mut conversation: Conversation,
    flags: u8,
    body: &[u8],
    lengths: &mut dyn Iterator<Item = usize>,
) -> Option<[String; 2]> {
    conversation.say("Hi").ok()?;
    // Twice, so that ids repeat and a paused reply is resumed.
    let mut states = [String::new(), String::new()];
    let mut attempt = next_request(&mut conversation)?;
    for state in &mut states {
        let status = if flags & ERROR == 0 { 200 } else { 400 };
        let kind = if flags & STREAM == 0 { "application/json" } else { "text/event-stream" };
        conversation.begin(attempt, status, [("content-type", kind)]).unwrap();
        let mut rest = body;
        while !rest.is_empty() {
            let piece = &rest[..rest.len().min(lengths.next()?)];
            let taken = conversation.feed(attempt, piece).unwrap();
            assert!(taken > 0, "feed must make progress");
            rest = &rest[taken..];
            drain(&mut conversation);
        }
        conversation.end(attempt).unwrap();
        drain(&mut conversation);
        *state = conversation.snapshot().escape_ascii().to_string();
        attempt = next_request(&mut conversation)?;
    }
    judge::request(&conversation, attempt, Standard::Pairing);
    Some(states)
}

pub(crate) fn drain(conversation: &mut Conversation) {
    while let Some(event) = conversation.next_event() {
        serde_json::to_writer(std::io::sink(), &host::Event::from(event)).unwrap();
    }
}

/// Does as the conversation asks until it sends again. `None` if it has no room to.
fn next_request(conversation: &mut Conversation) -> Option<Attempt> {
    let (mut now, mut stops) = (0, 0);
    for _ in 0..10_000 {
        match conversation.poll(now) {
            Step::Send(attempt) => return Some(attempt),
            Step::Call(call) => {
                let input = conversation.call(call).unwrap().input;
                let input: &serde_json::value::RawValue = serde_json::from_str(input).unwrap();
                assert!(input.get().starts_with('{'), "{input}");
                conversation.answer(call, "ok").unwrap();
            }
            Step::Review(call) => conversation.approve(call).unwrap(),
            Step::Wait(until) => now = until.expect("nothing is running"),
            Step::Done(_) if stops == 3 => return None,
            Step::Done(_) => {
                stops += 1;
                _ = (conversation.text(), conversation.failure().map(|it| it.to_string()));
                let open: Vec<_> = conversation.pending().map(|call| call.call).collect();
                open.into_iter().for_each(|call| _ = conversation.deny(call, "No."));
                conversation.say("Go on.").ok()?;
            }
            _ => {}
        }
        drain(conversation);
    }
    panic!("the run does not end");
}
