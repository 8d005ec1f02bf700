//! What a run may spend, and noticing a model that goes round in circles.

use twox_hash::XxHash32;

use super::Conversation;
use super::step::Stop;
use crate::buffer::Region;
use crate::json::{Kind, Value};
use crate::usage::Usage;

/// What the current run has spent.
#[derive(Debug, Default)]
pub(super) struct Run {
    pub turns: u32,
    /// Of the current request.
    pub retries: u32,
    pub output_retries: u32,
    /// How many turns in a row had `signature`.
    pub repeats: u32,
    pub signature: u32,
    pub usage: Usage,
    pub elapsed_ms: u64,
    last_tick: Option<u64>,
}

impl Run {
    pub fn tick(&mut self, now: u64) {
        let since = now - self.last_tick.replace(now).unwrap_or(now);
        self.elapsed_ms = self.elapsed_ms.saturating_add(since);
    }
}

impl Conversation<'_> {
    /// Counts spending from elsewhere, such as a sub-agent's, against this run.
    pub fn charge(&mut self, usage: Usage) {
        self.run.usage += usage;
        self.total_usage += usage;
        self.revision += 1;
    }

    pub(super) fn renew_allowance(&mut self) {
        self.run = Run::default();
        #[cfg(feature = "alloc")]
        self.ledger.start_run();
    }

    /// The limit that keeps the run from spending more, if it has reached one.
    pub(super) fn exhausted(&self) -> Option<Stop> {
        let (options, run) = (self.options(), &self.run);
        if run.turns >= options.max_turns {
            Some(Stop::MaxTurns)
        } else if options.token_budget.is_some_and(|budget| run.usage.total_tokens() >= budget) {
            Some(Stop::TokenBudget)
        } else if options
            .cost_budget
            .is_some_and(|budget| run.usage.cost.unwrap_or_default() >= budget)
        {
            Some(Stop::CostBudget)
        } else {
            None
        }
    }

    pub(super) fn run_deadline(&self) -> Option<u64> {
        let left = self.options().deadline_ms?.saturating_sub(self.run.elapsed_ms);
        Some(self.now.saturating_add(left))
    }

    /// Counts a turn whose calls all have results, and says whether it is one repeat too many.
    #[inline(never)] // See `advance`.
    pub(super) fn is_repeating(&mut self) -> bool {
        let (view, options) = (self.buffer.view(), self.options());
        let (mut signature, mut at) = (None::<u32>, 0);
        for index in self.unsent() {
            let entry = self.entry(index);
            let after_id = at + options.dialect.result_id_offset() + entry.id(view).len();
            at += entry.result_len as usize;
            if !entry
                .tool(options)
                .is_some_and(|tool| tool.polls || tool.is_toolset() || tool.is_wait())
            {
                let input = fingerprint(Value::trusted(entry.input(view).trim_ascii()), 0);
                let call = XxHash32::oneshot(input, entry.name(view));
                let exchange = XxHash32::oneshot(call, view.slice(Region::Results, after_id..at));
                signature = Some(signature.unwrap_or(0).wrapping_add(exchange));
            }
        }
        let max_repeats = options.max_repeats;
        self.run.repeats = match signature {
            None => 0,
            Some(signature) if signature == self.run.signature => self.run.repeats + 1,
            Some(_) => 1,
        };
        self.run.signature = signature.unwrap_or(0);
        self.run.repeats >= max_repeats.max(2)
    }
}

/// A hash that ignores spacing and the order of keys, as deep as inputs usually go.
fn fingerprint(value: Value, depth: u8) -> u32 {
    let mix = |seed: u32, hash: u32| XxHash32::oneshot(seed, &hash.to_le_bytes());
    match value.kind() {
        Kind::Object if depth < 4 => value.members().fold(1, |sum, (key, value)| {
            sum.wrapping_add(XxHash32::oneshot(fingerprint(value, depth + 1), key.raw()))
        }),
        Kind::Array if depth < 4 => {
            value.items().fold(2, |hash, item| mix(hash, fingerprint(item, depth + 1)))
        }
        _ => XxHash32::oneshot(0, value.bytes()),
    }
}
