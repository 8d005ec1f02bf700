//! Times the input check and `lint`, with a bare parse of the same input for scale.

use std::hint::black_box;
use std::time::{Duration, Instant};

use toolturn::{json, schema};

const ORDER: &str = include_str!("../tests/fixtures/schemas/pydantic.json");
const INVOICE: &str = r#"{"type":"object","properties":{"id":{"type":"string","description":"The invoice's id."},"copies":{"type":"integer","minimum":1}},"required":["id"],"additionalProperties":false}"#;

fn list(range: impl Iterator<Item = usize>, item: impl Fn(usize) -> String) -> String {
    range.map(item).collect::<Vec<_>>().join(",")
}

/// The best of several rounds, each long enough for the clock.
fn time(work: impl Fn() -> bool) -> Duration {
    let round = |runs: u32| {
        let start = Instant::now();
        (0..runs).for_each(|_| assert!(work()));
        start.elapsed() / runs
    };
    let runs = 1 + 1_000_000 / round(3).as_nanos().max(1) as u32;
    (0..25).map(|_| round(runs)).min().unwrap_or_default()
}

fn main() -> Result<(), json::Error> {
    let order = |members: &str| format!(r#"{{"id":"a","copies":2,{members}}}"#);
    let note = "A line of \\\"text\\\", as in a file.\\n".repeat(140_000);
    let tree = (0..50).fold(format!(r#"{{"name":"{note}"}}"#), |part, _| {
        format!(r#"{{"name":"n","parts":[{part}]}}"#)
    });
    let wide = format!(
        r#"{{"properties":{{{}}},"required":[{}]}}"#,
        list(0..500, |n| format!(r#""p{n}":{{"type":"integer"}}"#)),
        list(0..500, |n| format!(r#""p{n}""#)),
    );
    let member = |n| format!(r#""p{n}":{n}"#);
    let invoices = format!(r#"{{"items":{INVOICE}}}"#);
    let invoice = |n| format!(r#"{{"id":"inv_{n}","copies":2}}"#);
    for (name, rules, input) in [
        ("two properties", INVOICE, invoice(42)),
        ("pydantic union", ORDER, order(r#""payment":{"kind":"transfer","iban":"x"}"#)),
        ("5 MB string", ORDER, order(&format!(r#""note":"{note}""#))),
        ("the same, 50 deep", ORDER, order(&format!(r#""part":{tree}"#))),
        ("10,000 objects", &invoices, format!("[{}]", list(0..10_000, invoice))),
        ("100,000 objects", &invoices, format!("[{}]", list(0..100_000, invoice))),
        ("500 properties", &wide, format!("{{{}}}", list(0..500, member))),
        ("the same, reversed", &wide, format!("{{{}}}", list((0..500).rev(), member))),
    ] {
        let (rules, value) = (json::parse(rules.as_bytes())?, json::parse(input.as_bytes())?);
        let check = time(|| schema::check(black_box(rules), black_box(value)).is_ok());
        let parse = time(|| json::parse(black_box(input.as_bytes())).is_ok());
        println!("{name:20} check {check:10.2?}   parse {parse:10.2?}");
    }
    let tool = |n| {
        let description = format!("Reads table{n}. Use when the user asks what is in area{n}.");
        format!(r#"{{"name":"t{n}","description":"{description}","input_schema":{INVOICE}}}"#)
    };
    let tools = format!("[{}]", list(0..500, tool));
    println!("lint, 500 tools {:.2?}", time(|| toolturn::lint(tools.as_bytes()).is_ok()));
    Ok(())
}
