//! Where a run's tokens went: by request, and by the tool whose results they were.
//!
//! Providers count tokens only for whole requests. How much a prompt has grown is therefore shared
//! out among the results that were added, by their bytes.

use alloc::string::String;
use alloc::vec::Vec;

use super::Conversation;
use super::step::Outcome;
use crate::usage::{Usage, Usd};

/// What one attempt used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RequestUsage {
    /// Which turn of the run it was for, from 1. A retried turn has several requests.
    pub turn: u32,
    /// Its tokens and cost.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub usage: Usage,
}

/// What one tool's results have added to a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ToolUsage {
    /// The results sent.
    pub calls: u32,
    /// Those of them that were errors.
    pub errors: u32,
    /// Their bytes of text.
    pub result_bytes: u64,
    /// An estimate of their tokens.
    pub result_tokens: u64,
    /// An estimate of what it cost to send them, in every request that held them.
    pub cost: Option<Usd>,
}

#[derive(Debug, Default)]
struct Account {
    tool: String,
    usage: ToolUsage,
    /// Stored bytes that no request has counted yet.
    unbilled_bytes: u64,
    /// Tokens that each further request pays for again.
    resident_tokens: u64,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    requests: Vec<RequestUsage>,
    /// Sorted by name.
    tools: Vec<Account>,
}

impl Ledger {
    pub fn start_run(&mut self) {
        *self = Self::default();
    }

    fn account(&mut self, tool: &str) -> &mut Account {
        let found = self.tools.binary_search_by(|account| account.tool.as_str().cmp(tool));
        let index = found.unwrap_or_else(|index| {
            self.tools.insert(index, Account { tool: tool.into(), ..Account::default() });
            index
        });
        &mut self.tools[index]
    }

    pub fn forget_context(&mut self) {
        self.tools.iter_mut().for_each(|account| account.resident_tokens = 0);
    }
}

fn share(amount: u64, part: u64, whole: u64) -> u64 {
    (amount as f64 * part.min(whole) as f64 / whole.max(1) as f64) as u64
}

impl Conversation<'_> {
    /// What each request of the run used. A snapshot keeps only the totals.
    pub fn request_usage(&self) -> &[RequestUsage] {
        &self.ledger.requests
    }

    /// What each tool's results have added to the run, by name. A snapshot keeps only the totals.
    pub fn tool_usage(&self) -> impl Iterator<Item = (&str, &ToolUsage)> {
        self.ledger.tools.iter().map(|account| (account.tool.as_str(), &account.usage))
    }

    pub(super) fn record_results(&mut self) {
        for index in self.unsent() {
            let entry = self.entry(index);
            let Some(name) = entry.tool(self.config.options()).map(|tool| tool.name()) else {
                continue;
            };
            let account = self.ledger.account(name);
            account.usage.calls += 1;
            account.usage.errors +=
                u32::from(!matches!(entry.outcome, Outcome::Ok | Outcome::Running));
            account.usage.result_bytes += u64::from(entry.text_bytes);
            account.unbilled_bytes += u64::from(entry.result_len);
        }
    }

    pub(super) fn record_request(&mut self, usage: Usage) {
        const BYTES_A_TOKEN: u64 = 4;
        self.ledger.requests.push(RequestUsage { turn: self.run.turns + 1, usage });
        let prompt = usage.prompt_tokens();
        if prompt == 0 {
            return;
        }
        let bytes = self.ledger.tools.iter().map(|account| account.unbilled_bytes).sum();
        let growth = match self.context_tokens {
            0 => bytes / BYTES_A_TOKEN,
            before => prompt.saturating_sub(before),
        };
        let prices = self.options().prices;
        let prompt_cost = prices.zip(usage.cost).map(|(prices, cost)| {
            cost.0.saturating_sub(prices.output.times(usage.output_tokens).0)
        });
        for account in &mut self.ledger.tools {
            if account.unbilled_bytes > 0 {
                let tokens = share(growth, core::mem::take(&mut account.unbilled_bytes), bytes);
                account.usage.result_tokens = account.usage.result_tokens.saturating_add(tokens);
                account.resident_tokens = account.resident_tokens.saturating_add(tokens);
            }
            if let Some(prompt_cost) = prompt_cost {
                let cost = Usd(share(prompt_cost, account.resident_tokens, prompt));
                account.usage.cost = Some(account.usage.cost.unwrap_or_default().plus(cost));
            }
        }
    }
}
