//! Events as instances of the classes in `toolturn._events`.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use toolturn::host::{Event, PathStep};

use crate::convert::to_json;

/// Calls something of `toolturn._events` with keyword arguments.
macro_rules! make {
    ($py:ident, $maker:literal, $($field:ident),*) => {{
        static MAKER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let fields = PyDict::new($py);
        $(fields.set_item(intern!($py, stringify!($field)), $field)?;)*
        MAKER.import($py, "toolturn._events", $maker)?.call((), Some(&fields))
    }};
}

/// A list of the events, or `None` for no events, which spares making a list for each chunk.
pub fn batch(py: Python<'_>, events: Vec<Event>) -> PyResult<Option<Bound<'_, PyList>>> {
    if events.is_empty() {
        return Ok(None);
    }
    let list = PyList::empty(py);
    for event in events {
        list.append(one(py, event)?)?;
    }
    Ok(Some(list))
}

/// Events that come with every chunk, or may be large, are built directly. The others go by way of
/// JSON, so that a new one needs no code here.
fn one(py: Python<'_>, event: Event) -> PyResult<Bound<'_, PyAny>> {
    match event {
        Event::Text { text } => make!(py, "TextEvent", text),
        Event::Thinking { text } => make!(py, "ThinkingEvent", text),
        Event::CallInput { id, path, text } => {
            let steps = path.into_iter().map(|step| match step {
                PathStep::Key(key) => key.into_bound_py_any(py),
                PathStep::Index(index) => index.into_bound_py_any(py),
            });
            let path = PyTuple::new(py, steps.collect::<PyResult<Vec<_>>>()?)?;
            make!(py, "CallInputEvent", id, path, text)
        }
        Event::CallReady { id, name, toolset, input } => {
            let raw_input = input.0;
            make!(py, "CallReadyEvent", id, name, toolset, raw_input)
        }
        other => {
            let json = to_json(&other);
            make!(py, "from_json", json)
        }
    }
}
