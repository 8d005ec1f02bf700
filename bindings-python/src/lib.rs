//! `toolturn._native`: [`toolturn::host`] in Python's types. The package around it is the public API.

mod convert;
mod events;
mod history;
mod json;
mod machine;
mod mcp;
mod options;
mod testing;

#[pyo3::pymodule(gil_used = false)]
mod _native {
    #[pymodule_export]
    use crate::history::{check, lint, repair};
    #[pymodule_export]
    use crate::json::dump_plain;
    #[pymodule_export]
    use crate::machine::Machine;
    #[pymodule_export]
    use crate::mcp::{mcp_arguments, mcp_failure, mcp_output, mcp_tools};
    #[pymodule_export]
    use crate::options::{Config, Endpoint, is_server_tool, tool_name};
    #[pymodule_export]
    use crate::testing::Script;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
