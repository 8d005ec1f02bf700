//! The options and the tools. All of it is constant, and so stays in flash.

use toolturn::{CallInfo, OnFull, Options, Output, Tool, json};

use crate::Board;

const READ_TEMPERATURE: usize = 0;
const SET_HEATER: usize = 1;
const RECORD: usize = 2;
pub const RESTART: usize = 3;

static TOOLS: [Tool; 4] = [
    Tool::new(
        "read_temperature",
        "Read a room's temperature.",
        r#"{"type":"object","properties":{"room":{"enum":["hall","cellar"]}},"required":["room"]}"#,
    )
    .idempotent(),
    Tool::new(
        "set_heater",
        "Switch the heater on or off.",
        r#"{"type":"object","properties":{"on":{"type":"boolean"}},"required":["on"]}"#,
    ),
    Tool::new(
        "record",
        "Take a series of readings in the hall, and `then` another.",
        r##"{"type":"object","properties":{"count":{"type":"integer","minimum":1},"then":{"$ref":"#"}}}"##,
    ),
    Tool::new("restart", "Restart the thermostat.", r#"{"type":"object"}"#).exclusive(),
];

/// The agent's options.
pub static OPTIONS: Options = {
    let mut options =
        Options::constant("claude-opus-5-5", "You are a thermostat. Be brief.", &TOOLS);
    options.max_tokens = 1024;
    options.on_full = OnFull::Trim;
    options
};

/// Runs any tool but `restart`. The input has passed the tool's schema.
pub fn run<'b>(call: &CallInfo, board: &'b mut impl Board) -> Output<'b> {
    let input = json::parse(call.input.as_bytes()).unwrap_or(json::Value::NULL);
    let field = |name| input.get(name).unwrap_or(json::Value::NULL);
    match call.tool {
        Some(READ_TEMPERATURE) if field("room").is("hall") => board.record(1).into(),
        Some(READ_TEMPERATURE) => Output::error("The cellar's sensor does not answer."),
        Some(SET_HEATER) => {
            board.set_heater(field("on").as_bool() == Some(true));
            "Done.".into()
        }
        Some(RECORD) => {
            let series = core::iter::successors(Some(input), |series| series.get("then"));
            let counts = series.filter_map(|series| series.get("count")?.as_u64());
            let count = counts.fold(0, u64::saturating_add);
            board.record(count.try_into().unwrap_or(usize::MAX)).into()
        }
        _ => Output::error("This tool is not in this firmware."),
    }
}
