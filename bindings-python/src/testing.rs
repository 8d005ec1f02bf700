//! The scripted model.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use toolturn::ErrorCode;
use toolturn::testing::{Response, ScriptedModel};

use crate::convert::{Error, Result, Text};

/// Status, headers, chunks and ending.
type ResponseFields = (u16, Vec<(String, String)>, Vec<Vec<u8>>, &'static str);

#[pyclass(frozen, module = "toolturn._native")]
#[derive(Debug)]
pub struct Script(Mutex<ScriptedModel>);

impl Script {
    fn lock(&self, py: Python) -> MutexGuard<'_, ScriptedModel> {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Script {
    #[new]
    fn new(json: Text) -> Result<Self> {
        let model = ScriptedModel::from_json(&json);
        Ok(Self(Mutex::new(model.map_err(|error| Error::new(ErrorCode::BadOption, error))?)))
    }

    fn respond(&self, py: Python, body: &[u8]) -> ResponseFields {
        let Response { status, headers, chunks, ending, .. } = self.lock(py).respond(body);
        (status, headers, chunks, ending.as_str())
    }

    fn requests(&self, py: Python) -> Vec<String> {
        self.lock(py).requests().into()
    }
}
