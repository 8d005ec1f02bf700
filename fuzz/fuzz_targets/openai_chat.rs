//! The Chat Completions reader: any pieces give the same state, and the next request is well formed.
#![no_main]

toolturn_fuzz::mutate_json!();

libfuzzer_sys::fuzz_target!(|input: &[u8]| toolturn_fuzz::reader::run(true, input));
