//! The core's mapping of MCP tools and results, from JSON to JSON.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use toolturn::mcp;

use crate::convert::{Result, Text, to_json};

#[pyfunction]
pub fn mcp_tools(listed: Text, prefix: Text, allow: Option<Vec<String>>) -> Result<String> {
    Ok(to_json(&mcp::tools(&listed, &prefix, allow.as_deref())?))
}

#[pyfunction]
pub fn mcp_arguments(input: Text, keys: BTreeMap<String, String>) -> Result<String> {
    Ok(mcp::arguments(&input, &keys)?)
}

#[pyfunction]
pub fn mcp_output(py: Python, result: Text) -> String {
    py.detach(|| to_json(&mcp::output(&result)))
}

#[pyfunction]
pub fn mcp_failure(reason: Text) -> String {
    mcp::failure(&*reason)
}
