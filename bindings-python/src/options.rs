//! Checked options, and where requests go.

use pyo3::prelude::*;
use toolturn::host;

use crate::convert::{Result, Text};

#[pyclass(frozen, module = "toolturn._native")]
#[derive(Debug)]
pub struct Config(pub host::Config);

#[pymethods]
impl Config {
    #[new]
    fn new(json: Text) -> Result<Self> {
        Ok(Self(host::Config::from_json(&json)?))
    }

    #[getter]
    fn json(&self) -> &str {
        self.0.json()
    }
}

#[pyclass(frozen, module = "toolturn._native")]
#[derive(Debug)]
pub struct Endpoint(pub host::Endpoint);

#[pymethods]
impl Endpoint {
    #[new]
    fn new(
        py: Python,
        config: &Config,
        base_url: Option<Text>,
        api_key: Option<Text>,
    ) -> PyResult<Self> {
        let getenv = py.import("os")?.getattr("getenv")?;
        let environment = |name: &str| getenv.call1((name,)).ok()?.extract().ok();
        let endpoint =
            host::Endpoint::new(&config.0, base_url.as_deref(), api_key.as_deref(), &environment);
        Ok(Self(endpoint.map_err(crate::convert::Error::from)?))
    }

    fn url(&self, path: &str) -> String {
        self.0.url(path)
    }

    fn credentials(&self) -> Option<(&'static str, String)> {
        self.0.credentials()
    }
}

/// Whether the provider runs the tool with this wire definition.
#[pyfunction]
pub fn is_server_tool(json: Text) -> bool {
    toolturn::Tool::server(&*json).is_ok()
}

/// The name that the calls of the tool with this wire definition go by.
#[pyfunction]
pub fn tool_name(json: Text) -> Result<String> {
    Ok(toolturn::Tool::from_definition(&*json)?.name().into())
}
