//! `check`, `repair` and `lint`, from JSON to JSON.

use pyo3::prelude::*;
use toolturn::ErrorCode;

use crate::convert::{Error, Result, Text, to_json};

#[pyfunction]
pub fn check(py: Python, json: Text) -> Result<String> {
    let problems = py.detach(|| toolturn::check(json.as_bytes()));
    Ok(to_json(&problems.map_err(|error| Error::new(ErrorCode::BadHistory, error))?))
}

#[pyfunction]
pub fn repair(py: Python, json: Text) -> Result<String> {
    let repaired = py.detach(|| toolturn::repair(json.as_bytes()));
    Ok(to_json(&repaired.map_err(|error| Error::new(ErrorCode::BadHistory, error))?))
}

#[pyfunction]
pub fn lint(json: Text) -> Result<String> {
    let advice = toolturn::lint(json.as_bytes());
    Ok(to_json(&advice.map_err(|error| Error::new(ErrorCode::BadOption, error))?))
}
