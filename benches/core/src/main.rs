//! Prints the core's figures as Markdown tables. `docs/benchmarks/core.md` gives the method.

mod meter;
mod peer;
mod workload;

use std::hint::black_box;

use toolturn::testing::Reply;
use toolturn::{Conversation, Dialect, Options};
use toolturn_tests::{corpus, reader};
use workload::{PROSE, Workload, text, write_call};

const DIALECTS: [Dialect; 2] = [Dialect::Anthropic, Dialect::OpenaiChat];

fn is_wanted(row: &str) -> bool {
    std::env::args().nth(1).is_none_or(|wanted| row.contains(&wanted))
}

fn long_text(dialect: Dialect, sample: &str, deltas: usize, chunk: usize) -> Workload {
    Workload::scripted(dialect, vec![Reply::new().text(&text(sample, deltas * 8))], 8, chunk)
}

fn long_input(dialect: Dialect, bytes: usize, listens: bool) -> Workload {
    let replies = vec![Reply::new().calls([write_call(&text(PROSE, bytes))]), "Done.".into()];
    let mut workload = Workload::scripted(dialect, replies, 20, 1024);
    workload.listens = listens;
    workload
}

fn turns(dialect: Dialect, turns: usize, calls: usize, delta: usize) -> Workload {
    let reply =
        |turn| Reply::new().calls((0..calls).map(|call| write_call(&format!("{turn} {call}"))));
    Workload::scripted(
        dialect,
        (0..turns).map(reply).chain(["Done.".into()]).collect(),
        delta,
        1024,
    )
}

fn recordings(dialect: Dialect) -> Vec<Workload> {
    let oracle = toolturn_tests::Dialect::ALL[usize::from(dialect != Dialect::Anthropic)];
    let is_whole_stream = |it: &corpus::Exchange| {
        it.content_type.starts_with("text/event-stream")
            && reader::read(oracle, &it.content_type, &it.body).failure.is_none()
    };
    let exchanges =
        corpus::exchanges(oracle).unwrap_or_default().into_iter().filter(is_whole_stream);
    exchanges.map(|exchange| Workload::recorded(dialect, &exchange.body)).collect()
}

fn speed() {
    println!(
        "| Stream | Events | toolturn, ns an event | serde_json | Ratio |\n| --- | --: | --: | --: | --: |"
    );
    for dialect in DIALECTS {
        let rows: [(&str, &dyn Fn() -> Vec<Workload>); 6] = [
            ("long text", &|| vec![long_text(dialect, PROSE, 10_000, 1024)]),
            ("long text, not ASCII", &|| {
                vec![long_text(dialect, "那些词语，déjà vu 😀。", 10_000, 1024)]
            }),
            ("long text, an event a chunk", &|| vec![long_text(dialect, PROSE, 10_000, 0)]),
            ("long input", &|| vec![long_input(dialect, 200_000, false)]),
            ("long input, followed live", &|| vec![long_input(dialect, 200_000, true)]),
            ("recorded", &|| recordings(dialect)),
        ];
        for (name, workloads) in rows.map(|(name, make)| (format!("{dialect}: {name}"), make)) {
            let workloads = if is_wanted(&name) { workloads() } else { continue };
            let events: Vec<String> = workloads.iter().flat_map(Workload::events).collect();
            let play = &mut || workloads.iter().for_each(|workload| _ = black_box(workload.play()));
            if !events.is_empty() {
                let times = meter::race([play, &mut || peer::parse(workloads[0].dialect, &events)]);
                let [ours, theirs] = times.map(|seconds| seconds * 1e9 / events.len() as f64);
                println!(
                    "| {name} | {} | {ours:.0} | {theirs:.0} | {:.1}x |",
                    events.len(),
                    theirs / ours
                );
            }
        }
    }
}

fn growth_and_memory() {
    println!(
        "\n| Ten times the | Small, ms | Large, ms | Growth | Allocations, small and large | Peak memory over history |"
    );
    println!("| --- | --: | --: | --: | --: | --: |");
    for dialect in DIALECTS {
        let rows: [(&str, &dyn Fn(usize) -> Workload); 4] = [
            ("200 turns", &|scale| turns(dialect, 200 * scale, 2, 0)),
            ("10,000 deltas", &|scale| long_text(dialect, PROSE, 10_000 * scale, 1024)),
            ("500 calls", &|scale| turns(dialect, 1, 500 * scale, 16)),
            ("200 KB of input", &|scale| long_input(dialect, 200_000 * scale, true)),
        ];
        for (name, make) in rows.map(|(name, make)| (format!("{dialect}: {name}"), make)) {
            let [small, large] = if is_wanted(&name) { [1, 10].map(make) } else { continue };
            let [before, after] =
                meter::race([&mut || _ = small.play(), &mut || _ = large.play()]).map(|s| s * 1e3);
            let (_, few, _) = meter::allocations(|| small.play());
            let (conversation, more, peak) = meter::allocations(|| large.play());
            let (growth, memory) =
                (after / before, peak as f64 / conversation.messages().len() as f64);
            println!(
                "| {name} | {before:.2} | {after:.2} | {growth:.1}x | {few}, {more} | {memory:.2}x |"
            );
        }
    }
}

fn storage() {
    if !is_wanted("storage") {
        return;
    }
    let conversation = turns(Dialect::Anthropic, 2000, 2, 0).play();
    let (snapshot, messages) = (conversation.snapshot(), conversation.messages());
    let options: Options = conversation.options().clone();
    let restore = || {
        Conversation::new(&options)
            .and_then(|empty| empty.restore(&snapshot))
            .expect("a good snapshot")
    };
    let [save, load, load_and_trim, parse] = meter::race([
        &mut || _ = black_box(conversation.snapshot()),
        &mut || _ = black_box(restore()),
        &mut || assert!(restore().trim(0, None).expect("no run is under way")),
        &mut || _ = black_box(serde_json::from_str::<serde_json::Value>(&messages)),
    ])
    .map(|seconds| seconds * 1e3);
    println!(
        "\n| {:.1} MB of history, ms | Snapshot | Restore | Restore and trim | serde_json `Value` parse |",
        messages.len() as f64 / 1e6
    );
    println!(
        "| --- | --: | --: | --: | --: |\n| 2,000 turns | {save:.1} | {load:.1} | {load_and_trim:.1} | {parse:.1} |"
    );
}

fn main() {
    speed();
    growth_and_memory();
    storage();
}
