//! The scripted model, for apps' tests.

use std::sync::Mutex;

use toolturn::ErrorCode;
use toolturn::testing::{Ending, ScriptedModel};

use crate::bytes::Bytes;
use crate::values::FfiHeader;
use crate::{FfiError, HAS_DEV_TOOLS, Result, lock};

#[derive(Debug, uniffi::Enum)]
pub enum FfiEnding {
    Complete,
    Drop,
    Stall,
}

#[derive(Debug, uniffi::Record)]
pub struct FfiResponse {
    status: u16,
    headers: Vec<FfiHeader>,
    chunks: Vec<Bytes>,
    ending: FfiEnding,
}

#[derive(Debug, uniffi::Object)]
pub struct Script(Mutex<ScriptedModel>);

#[uniffi::export]
impl Script {
    #[uniffi::constructor]
    pub fn new(json: String) -> Result<Self> {
        if !HAS_DEV_TOOLS {
            return Err(FfiError::left_out("ScriptedModel"));
        }
        let model = ScriptedModel::from_json(&json);
        Ok(Self(Mutex::new(model.map_err(|error| FfiError::new(ErrorCode::BadOption, error))?)))
    }

    pub fn respond(&self, body: Bytes) -> FfiResponse {
        if !HAS_DEV_TOOLS {
            unreachable!("`new` has refused");
        }
        let response = lock(&self.0).respond(&body);
        FfiResponse {
            status: response.status,
            headers: response.headers.into_iter().map(FfiHeader::new).collect(),
            chunks: response.chunks.into_iter().map(Bytes).collect(),
            ending: match response.ending {
                Ending::Complete => FfiEnding::Complete,
                Ending::Drop => FfiEnding::Drop,
                Ending::Stall => FfiEnding::Stall,
            },
        }
    }

    pub fn requests(&self) -> Vec<String> {
        lock(&self.0).requests().into()
    }
}
