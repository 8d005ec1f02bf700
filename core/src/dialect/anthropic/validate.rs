//! Refusing options that would make every request fail.

use crate::dialect::marks::Marks;
use crate::dialect::{check_custom_tool, check_params};
use crate::error::{Cause, Error};
use crate::json::Value;
use crate::options::{Options, System};

pub(in crate::dialect) fn check_options(options: &Options) -> Result<Marks, Error> {
    check_params(options, &["thread", "compaction", "resumption", "fallback_credit_token"])?;
    if options.uses_compaction() && options.uses_async_tools() {
        return Err(Cause::OptionConflict.error().in_option("compaction"));
    }
    if options.uses_threads() && options.uses_resumption() {
        return Err(Cause::OptionConflict.error().in_option("threads"));
    }
    let mut marks = Marks::default();
    for (index, tool) in options.tools.iter().enumerate() {
        check_custom_tool(tool, 128).map_err(|error| error.in_tool(index))?;
        marks = marks.then(Marks::on(tool.wire_fields()));
    }
    if let System::Blocks(blocks) = &options.system {
        marks = marks.then(Marks::on_items(Value::of_text(blocks)));
    }
    Ok(marks)
}
