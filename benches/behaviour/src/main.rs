//! behaviour -- NAME COMMAND... [-- NAME COMMAND...]...
//!
//! Puts each contestant through every fault, and prints the table. Fails unless each one whose
//! name starts with `toolturn` gets them all right. docs/benchmarks/behaviour.md has the method.

mod faults;
mod judge;
mod trial;

use std::env;
use std::error::Error;

use faults::Fault;
use judge::{Verdict, judge};
use trial::{End, Trial};

struct Contestant<'a> {
    name: &'a str,
    command: &'a [String],
}

impl Contestant<'_> {
    fn is_ours(&self) -> bool {
        self.name.starts_with("toolturn")
    }

    fn meet(&self, fault: &Fault) -> Result<Verdict, Box<dyn Error>> {
        let trial = Trial::hold(self.command, fault)?;
        let mut verdict = judge(fault, &trial);
        // A peer may stop in its own words.
        if let Some(stop) = fault.stop.filter(|_| self.is_ours() && verdict == Verdict::Right)
            && trial.end != Some(End::Stop(stop.into()))
        {
            verdict = Verdict::Wrong(format!("does not stop with `{stop}`"));
        }
        let Trial { requests, ran, end } = trial;
        let (name, requests, ran) = (self.name, requests.len(), ran.len());
        eprintln!(
            "{name} | {} | {verdict} | {requests} requests, {ran} calls, {end:?}",
            fault.name
        );
        Ok(verdict)
    }

    fn meet_all(&self, faults: &[Fault]) -> Result<Vec<Verdict>, Box<dyn Error>> {
        for fault in [faults::control(), Fault { needs_stream: true, ..faults::control() }] {
            if self.meet(&fault)? != Verdict::Right {
                return Err(format!("{} fails where there is no fault", self.name).into());
            }
        }
        faults.iter().map(|fault| self.meet(fault)).collect()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let faults = faults::all();
    let (mut columns, mut failed) = (Vec::new(), Vec::new());
    for words in arguments.split(|word| word == "--").filter(|words| words.len() > 1) {
        let contestant = Contestant { name: &words[0], command: &words[1..] };
        let verdicts = contestant.meet_all(&faults)?;
        if contestant.is_ours() && verdicts.iter().any(|verdict| *verdict != Verdict::Right) {
            failed.push(contestant.name);
        }
        columns.push((contestant.name.to_owned(), verdicts));
    }
    // Neighbours that agree on every fault share a column.
    columns.dedup_by(|(name, verdicts), (names, shared)| {
        (verdicts == shared).then(|| *names += &format!(", {name}")).is_some()
    });
    print_table(&faults, &columns);
    if failed.is_empty() { Ok(()) } else { Err(format!("not all right: {failed:?}").into()) }
}

fn print_table(faults: &[Fault], columns: &[(String, Vec<Verdict>)]) {
    let row = |title: &str, cell: &dyn Fn(&str, &[Verdict]) -> String| {
        let cells: Vec<_> = columns.iter().map(|(name, verdicts)| cell(name, verdicts)).collect();
        println!("| {title} | {} |", cells.join(" | "));
    };
    row("Fault", &|name, _| name.into());
    row("---", &|_, _| "---".into());
    for (index, fault) in faults.iter().enumerate() {
        row(fault.name, &|_, verdicts| verdicts[index].to_string());
    }
    row("Right, safe, wrong", &|_, verdicts| {
        let right = verdicts.iter().filter(|it| matches!(it, Verdict::Right)).count();
        let safe = verdicts.iter().filter(|it| matches!(it, Verdict::Safe(_))).count();
        format!("{right}, {safe}, {}", verdicts.len() - right - safe)
    });
}
