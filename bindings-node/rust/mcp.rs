//! The core's mapping of MCP tools and results, from JSON to JSON.

use alloc::string::String;
use alloc::vec::Vec;

use serde::de::DeserializeOwned;
use toolturn::host::{self, to_json};
use toolturn::{ErrorCode, mcp};

use crate::boundary::Outcome;

fn read<T: DeserializeOwned>(name: &str, text: &str) -> Outcome<T> {
    let bad = |why| host::Error::new(ErrorCode::BadOption, format_args!("`{name}`: {why}"));
    Ok(serde_json::from_str(text).map_err(bad)?)
}

export! {
    fn mcp_tools(listed: String, prefix: String, allow: String) -> String {
        let allow: Option<Vec<String>> = read("allow", &allow)?;
        Ok(to_json(&mcp::tools(&listed, &prefix, allow.as_deref())?))
    }

    fn mcp_arguments(input: String, keys: String) -> String {
        Ok(mcp::arguments(&input, &read("keys", &keys)?)?)
    }

    fn mcp_output(result: String) -> String {
        Ok(to_json(&mcp::output(&result)))
    }

    fn mcp_failure(reason: String) -> String {
        Ok(mcp::failure(reason))
    }
}
