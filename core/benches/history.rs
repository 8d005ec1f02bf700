//! Times `check` and `repair` beside a parse into `serde_json::Value`.

use std::hint::black_box;
use std::time::Instant;

use serde_json::{Value, json};

fn history(turns: usize, calls: usize, output: &Value, answered: bool) -> Vec<u8> {
    let mut messages = vec![json!({"role": "user", "content": "Go through the invoices."})];
    for turn in 0..turns {
        let ids = || (0..calls).map(|call| format!("toolu_01{turn:011}{call:011}"));
        let call = |id| json!({"type": "tool_use", "id": id, "name": "get", "input": {"n": turn}});
        let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": output});
        messages.push(json!({"role": "assistant", "content": ids().map(call).collect::<Value>()}));
        let content = if answered { ids().map(result).collect() } else { json!("Go on.") };
        messages.push(json!({"role": "user", "content": content}));
    }
    Value::from(messages).to_string().into_bytes()
}

fn main() {
    let text = json!("Invoice \"inv_42\" is due on 1 March.\n".repeat(8));
    let data = format!("/9j/{}", "A".repeat(5_000_000));
    let source = json!({"type": "base64", "media_type": "image/jpeg", "data": data});
    let image = json!([{"type": "image", "source": source}]);
    println!("| History | Size | `check` | `repair` | `serde_json::Value` |");
    for (name, json) in [
        ("2,000 turns", history(2_000, 1, &text, true)),
        ("20,000 turns", history(20_000, 1, &text, true)),
        ("2,000 turns, every result missing", history(2_000, 1, &text, false)),
        ("500 parallel calls", history(1, 500, &text, true)),
        ("4 images of 5 MB", history(4, 1, &image, true)),
    ] {
        let contestants: [&dyn Fn(); 3] = [
            &|| drop(black_box(toolturn::check(&json).unwrap())),
            &|| drop(black_box(toolturn::repair(&json).unwrap())),
            &|| drop(black_box(serde_json::from_slice::<Value>(&json).unwrap())),
        ];
        let mut best = [f64::MAX; 3];
        for _ in 0..25 {
            for (run, best) in contestants.iter().zip(&mut best) {
                let start = Instant::now();
                run();
                *best = best.min(start.elapsed().as_secs_f64() * 1e3);
            }
        }
        let ([check, repair, parse], size) = (best, json.len() as f64 / 1e6);
        println!("| {name} | {size:.1} MB | {check:.2} ms | {repair:.2} ms | {parse:.2} ms |");
    }
}
