//! Times toolturn's `Agent` beside rig's. An argument, such as `W2`, picks one workload.

mod ours;
mod peer;
mod workload;

use std::time::Duration;

use cpu_time::ProcessTime;
use tokio::runtime::Builder;
use workload::Workload;

const ROUNDS: usize = 9;
const ROUND_LENGTH: Duration = Duration::from_millis(150);

/// CPU milliseconds a conversation, over one round.
async fn time(workload: &Workload, converse: impl AsyncFn() -> String) -> f64 {
    let (start, mut count) = (ProcessTime::now(), 0);
    while start.elapsed() < ROUND_LENGTH {
        workload.check(&converse().await);
        count += 1;
    }
    let spent = start.elapsed();
    workload.check_last_request();
    spent.as_secs_f64() * 1e3 / f64::from(count)
}

/// The median of each library's rounds, which take turns.
async fn compare(workload: &std::sync::Arc<Workload>) -> [f64; 2] {
    let (our_agent, peer_agent) = (ours::agent(workload), peer::agent(workload));
    let mut rounds = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        rounds[0].push(time(workload, || ours::converse(&our_agent, workload.is_streamed)).await);
        rounds[1].push(time(workload, || peer::converse(&peer_agent, workload.is_streamed)).await);
    }
    rounds.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

fn main() {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let runtimes = [
        ("One thread", Builder::new_current_thread()),
        ("Thread pool", Builder::new_multi_thread()),
    ];
    println!("| Runtime | Workload | toolturn, ms | rig, ms | Ratio |");
    println!("| --- | --- | --: | --: | --: |");
    for (kind, mut builder) in runtimes {
        let runtime = builder.enable_time().build().unwrap();
        for workload in workload::all().iter().filter(|it| it.name.starts_with(&filter)) {
            let [ours, peer] = runtime.block_on(compare(workload));
            println!(
                "| {kind} | {} | {ours:.3} | {peer:.3} | {:.1}x |",
                workload.name,
                peer / ours
            );
        }
    }
}
