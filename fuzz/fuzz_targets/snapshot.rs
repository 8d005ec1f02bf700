//! A snapshot with a good checksum is refused, or gives a conversation that can go on.
//!
//! The input is a byte of options, eight of later inputs, and sections: each a break, a tag and content.
#![no_main]

use toolturn::Conversation;
use toolturn_fuzz::host::Host;
use toolturn_fuzz::judge::Standard;
use toolturn_fuzz::tape::Tape;
use toolturn_fuzz::{SECTION_BREAK, settings};
use twox_hash::XxHash32;

toolturn_fuzz::mutate_json!();

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[flags, ref inputs @ ..], sections)) = input.split_first_chunk::<9>() else {
        return;
    };
    let mut sections = sections.split(|&byte| byte == SECTION_BREAK);
    // What comes before the first break goes in as it is, to try the framing too.
    let mut snapshot = sections.next().unwrap().to_vec();
    for (&tag, content) in sections.filter_map(<[u8]>::split_first) {
        snapshot.push(tag);
        snapshot.extend((content.len() as u32).to_le_bytes());
        snapshot.extend(content);
    }
    snapshot.extend(XxHash32::oneshot(0, &snapshot).to_le_bytes());

    let is_chat = flags & 0x80 != 0;
    let Some(config) = settings::fixed(is_chat, flags) else { return };
    let mut buffer = vec![0; snapshot.len() + 200];
    let empty = match flags & 0x40 {
        0 => Conversation::new(config),
        _ => Conversation::with_buffer(config, &mut buffer),
    };
    if let Ok(conversation) = empty.and_then(|empty| empty.restore(&snapshot)) {
        _ = (conversation.text(), conversation.output(), conversation.stop_details());
        _ = conversation.failure().map(|failure| failure.to_string());
        Host::new(conversation, settings::base(is_chat, flags), Tape(inputs), Standard::Json)
            .play();
    }
});
