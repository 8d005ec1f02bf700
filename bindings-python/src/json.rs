//! Plain Python data as JSON text: what `json.dumps` writes, several times faster.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

/// Deeper data, and so a cycle, is left to `json`.
const MAX_DEPTH: u8 = 64;

/// Gives `None` for anything but the exact built-in types of JSON, so no user's code runs here.
#[pyfunction]
pub fn dump_plain(value: &Bound<PyAny>) -> Option<String> {
    let mut out = Vec::new();
    write(&mut out, value, MAX_DEPTH)?;
    String::from_utf8(out).ok()
}

fn write(out: &mut Vec<u8>, value: &Bound<PyAny>, depth_left: u8) -> Option<()> {
    if let Ok(text) = value.cast_exact::<PyString>() {
        serde_json::to_writer(out, text.to_str().ok()?).ok()
    } else if value.is_exact_instance_of::<PyInt>() {
        serde_json::to_writer(out, &value.extract::<i64>().ok()?).ok()
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        write_items(out, *b"{}", dict, |out, (key, member)| {
            write(out, key.cast_exact::<PyString>().ok()?, 0)?;
            out.push(b':');
            write(out, &member, depth_left.checked_sub(1)?)
        })
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        write_items(out, *b"[]", list, |out, item| write(out, &item, depth_left.checked_sub(1)?))
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        serde_json::to_writer(out, &flag.is_true()).ok()
    } else if value.cast_exact::<PyFloat>().is_ok_and(|number| number.value().is_finite()) {
        out.write_all(value.repr().ok()?.to_str().ok()?.as_bytes()).ok()
    } else {
        value.is_none().then(|| out.extend(b"null"))
    }
}

fn write_items<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    write_item: impl Fn(&mut Vec<u8>, T) -> Option<()>,
) -> Option<()> {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_item(out, item)?;
    }
    out.push(close);
    Some(())
}
