//! Plays the workloads that `main.py` asks for through toolturn or, given the argument `rig`, rig.

mod mock;
mod ours;
mod peer;

use std::time::Duration;

use cpu_time::ProcessTime;
use mock::Mock;
use serde::de::IgnoredAny;
use toolturn_tokio::{Agent, Conversation, toolturn};

/// The CPU time of a job, over as many as fit in `budget`, and the last one's outcome.
async fn round<T>(budget: Duration, job: impl AsyncFn() -> T) -> (Duration, T) {
    let (start, mut count) = (ProcessTime::now(), 0);
    loop {
        let outcome = job().await;
        count += 1;
        if start.elapsed() > budget {
            return (start.elapsed() / count, outcome);
        }
    }
}

async fn conversations<A>(
    mock: &'static Mock,
    budget: Duration,
    agent: fn(&'static Mock) -> A,
    converse: impl AsyncFn(&A, &Mock),
) -> Duration {
    let ready = agent(mock);
    let job = async || {
        converse(mock.work.fresh.then(|| agent(mock)).as_ref().unwrap_or(&ready), mock).await
    };
    round(budget, job).await.0
}

async fn on_history(agent: Agent, mock: &Mock, budget: Duration) -> Duration {
    let history = mock.work.history.as_bytes();
    let conversation = agent.import(history).unwrap();
    let snapshot = conversation.snapshot();
    let trim = async || {
        let restored = agent.restore(&snapshot).unwrap();
        restored.trim(1, None).unwrap();
        restored
    };
    let counted = |(time, it): (Duration, Conversation)| {
        (time, serde_json::from_str::<Vec<IgnoredAny>>(&it.messages()).unwrap().len())
    };
    let (time, count) = match mock.work.job.as_str() {
        "import" => counted(round(budget, async || agent.import(history).unwrap()).await),
        "snapshot" => {
            counted(round(budget, async || agent.restore(&conversation.snapshot()).unwrap()).await)
        }
        "trim" => counted(round(budget, trim).await),
        "check" => round(budget, async || toolturn::check(history).unwrap().len()).await,
        "repair" => round(budget, async || toolturn::repair(history).unwrap().changes.len()).await,
        other => panic!("no job {other}"),
    };
    assert_eq!(count, mock.work.count);
    time
}

#[tokio::main]
async fn main() {
    // rig's client shares reqwest's TLS with toolturn's, and does not bring a provider.
    #[allow(deprecated, reason = "no workload uses TLS")]
    rustls::crypto::ring::default_provider().install_default().unwrap();
    let is_rig = std::env::args().any(|argument| argument == "rig");
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (ms, path) = line.split_once(' ').unwrap();
        let budget = Duration::from_millis(ms.parse().unwrap());
        let mock: &Mock = Box::leak(Box::new(Mock::load(path)));
        let time = match mock.work.job.as_str() {
            "run" if is_rig => conversations(mock, budget, peer::agent, peer::converse).await,
            "run" => conversations(mock, budget, ours::agent, ours::converse).await,
            _ => on_history(ours::agent(mock), mock, budget).await,
        };
        println!("{}", time.as_secs_f64() * 1e3);
    }
}
