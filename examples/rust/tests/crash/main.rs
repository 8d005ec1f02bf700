//! Kills a real process at random moments, and starts it again until its run is finished.
//! Whenever the kills land, the payment is made at most once.

mod worker;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use fastrand::Rng;
use toolturn_tokio::BoxError;
use worker::{PHASE_LENGTH, PHASES};

const RUNS: u64 = 200;
const THREADS: u64 = 4;
const MOST_KILLS: usize = 3;

struct Run {
    /// The phase that each kill landed in.
    kills: Vec<String>,
    payments: u32,
    messages: String,
}

/// Starts the worker, and returns the phase that it was killed in, unless it finished.
fn launch(path: &Path, mode: &str, aim: Option<&mut Rng>) -> Option<String> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("--worker").arg(path).arg(mode).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut phases = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut seen = None;
    let is_aimed_at = aim.is_some();
    if let Some(random) = aim {
        // Counting from a phase, and not from the start, spreads the kills on a busy machine too.
        seen = phases.by_ref().take(random.usize(1..=PHASES.len())).last();
        thread::sleep(PHASE_LENGTH.mul_f64(random.f64()));
        // On Unix, this is SIGKILL.
        child.kill().unwrap();
    }
    let last_phase = phases.last().or(seen);
    let status = child.wait().unwrap();
    let was_killed = is_aimed_at && status.code().is_none();
    assert!(status.success() || was_killed, "the worker failed: {status}");
    last_phase.filter(|_| was_killed)
}

fn run(seed: u64, mode: &str) -> Run {
    let name = format!("crash-{}-{mode}-{seed}.db", std::process::id());
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let tables =
        "CREATE TABLE saved (id PRIMARY KEY, snapshot, messages); CREATE TABLE payments (cents)";
    worker::open(&path).unwrap().execute_batch(tables).unwrap();

    let (mut random, mut kills) = (Rng::with_seed(seed), Vec::new());
    while let Some(phase) = launch(&path, mode, (kills.len() < MOST_KILLS).then_some(&mut random)) {
        kills.push(phase);
    }

    let query = "SELECT (SELECT count(*) FROM payments), messages FROM saved";
    let row = worker::open(&path).unwrap().query_row(query, [], |row| row.try_into());
    let (payments, messages) = row.unwrap();
    std::fs::remove_file(path).unwrap();
    Run { kills, payments, messages }
}

fn all_runs() -> Vec<Run> {
    thread::scope(|scope| {
        let share = |first| (first..RUNS).step_by(THREADS as usize).map(|seed| run(seed, "once"));
        let threads: Vec<_> = (0..THREADS)
            .map(|first| scope.spawn(move || share(first).collect::<Vec<_>>()))
            .collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

fn main() -> Result<(), BoxError> {
    if let [_, flag, path, mode] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--worker"
    {
        return worker::work(path.as_ref(), mode == "idempotent");
    }

    let (mut kills, mut endings) = (BTreeMap::new(), BTreeMap::new());
    for Run { kills: phases, payments, messages } in all_runs() {
        assert!(messages.contains("Finished."), "{messages}");
        let ending = match (payments, messages.contains("receipt-1")) {
            (1, true) => "paid once, and the model got the receipt",
            (1, false) => "paid once, and the model was told that the effect is unknown",
            (0, false) => "not paid, and the model was told that the effect is unknown",
            _ => panic!("{payments} payments after kills in {phases:?}: {messages}"),
        };
        assert!(ending.ends_with("receipt") || messages.contains("nterrupted"), "{messages}");
        *endings.entry(ending).or_insert(0) += 1;
        phases.into_iter().for_each(|phase| *kills.entry(phase).or_insert(0) += 1);
    }
    println!("{RUNS} runs, {} kills, no second payment", kills.values().sum::<u32>());
    for phase in PHASES {
        let count = kills.get(phase).unwrap_or_else(|| panic!("no kill landed in {phase:?}"));
        println!("{count:5} kills: {phase}");
    }
    endings.iter().for_each(|(ending, count)| println!("{count:5} runs: {ending}"));
    assert_eq!(endings.len(), 3);

    let caught = (0..RUNS).any(|seed| run(seed, "idempotent").payments > 1);
    assert!(caught, "the test should see a second payment when the tool is wrongly `idempotent`");
    Ok(())
}
