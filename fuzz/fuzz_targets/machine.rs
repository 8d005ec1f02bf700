//! Any input at any time, with any options, on a small borrowed buffer or a growable one.
#![no_main]

use toolturn::Conversation;
use toolturn_fuzz::host::Host;
use toolturn_fuzz::judge::Standard;
use toolturn_fuzz::settings;
use toolturn_fuzz::tape::Tape;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut tape = Tape(input);
    let mut settings = settings::base(tape.below(4) == 3, tape.byte());
    (0..tape.below(4)).for_each(|_| settings::change(&mut settings, &mut tape));
    let Some(options) = settings::options(&settings) else { return };
    let mut buffer = vec![0; usize::from(tape.byte()) * 16];
    let conversation = match tape.flag() {
        true => Conversation::with_buffer(options, &mut buffer),
        false => Conversation::new(options),
    };
    if let Ok(mut conversation) = conversation {
        _ = conversation.say("Hi");
        Host::new(conversation, settings, tape, Standard::AllRules).play();
    }
});
