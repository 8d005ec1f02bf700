//! `ScriptedModel`.

use alloc::string::String;
use alloc::vec::Vec;

use toolturn::ErrorCode;
use toolturn::host::{self, to_json};
use toolturn::testing::ScriptedModel;

use crate::boundary::Bytes;

table!(MODELS: ScriptedModel);

export! {
    fn script(script: String) -> u32 {
        let model = ScriptedModel::from_json(&script);
        Ok(MODELS.add(model.map_err(|error| host::Error::new(ErrorCode::BadOption, error))?))
    }

    /// A line of JSON, `[status, headers, chunk lengths, ending, recorded requests]`, then the body.
    fn respond(model: u32, request: &[u8]) -> Bytes {
        let (response, recorded) = MODELS.with(model, |it| (it.respond(request), it.take_requests()));
        let lengths: Vec<usize> = response.chunks.iter().map(Vec::len).collect();
        let ending = response.ending.as_str();
        let head = to_json(&(response.status, &response.headers, lengths, ending, recorded));
        Ok([head.as_bytes(), b"\n", &response.body()].concat().into())
    }

    fn free_script(model: u32) -> () {
        MODELS.remove(model);
        Ok(())
    }
}
