//! Tokens and what they cost.

use core::fmt;

const PICO: f64 = 1e12;

/// An amount of money, exact to a trillionth of a dollar, so that sums need no floating point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(pub(crate) u64);

impl Usd {
    /// An amount in dollars. One below zero counts as zero.
    pub const fn new(dollars: f64) -> Self {
        Self((dollars * PICO + 0.5) as u64)
    }

    /// The price of one token, from that of a million.
    pub const fn per_million(dollars: f64) -> Self {
        Self::new(dollars / 1e6)
    }

    /// The amount in dollars.
    pub const fn dollars(self) -> f64 {
        self.0 as f64 / PICO
    }

    pub(crate) const fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }

    pub(crate) const fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micro = self.0.saturating_add(500_000) / 1_000_000;
        write!(f, "${}.{:06}", micro / 1_000_000, micro % 1_000_000)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Usd {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

/// What one token of each kind costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prices {
    /// Input that the cache did not touch.
    pub input: Usd,
    /// Output, thinking included.
    pub output: Usd,
    /// Input read from the cache.
    pub cache_read: Usd,
    /// Input written to the cache for five minutes.
    pub cache_write: Usd,
    /// Input written to the cache for an hour.
    pub cache_write_1h: Usd,
}

impl Prices {
    /// Prices in dollars a million tokens. Cache reads are set to 0.1 times the input price, and
    /// writes to 1.25 and 2 times; many models read for less.
    pub const fn per_million(input: f64, output: f64) -> Self {
        Self {
            input: Usd::per_million(input),
            output: Usd::per_million(output),
            cache_read: Usd::per_million(input * 0.1),
            cache_write: Usd::per_million(input * 1.25),
            cache_write_1h: Usd::per_million(input * 2.0),
        }
    }

    /// The cost of `usage`, of whose cache writes `written_for_1h` were for an hour.
    pub(crate) fn cost(&self, usage: &Usage, written_for_1h: u64) -> Usd {
        let written_for_1h = written_for_1h.min(usage.cache_write_tokens);
        [
            (self.input, usage.input_tokens),
            (self.output, usage.output_tokens),
            (self.cache_read, usage.cache_read_tokens),
            (self.cache_write, usage.cache_write_tokens - written_for_1h),
            (self.cache_write_1h, written_for_1h),
        ]
        .iter()
        .fold(Usd(0), |sum, &(price, tokens)| sum.plus(price.times(tokens)))
    }
}

/// Tokens spent. No token is counted in two fields, whatever the dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Usage {
    /// Input that the cache did not touch.
    pub input_tokens: u64,
    /// Output, thinking included.
    pub output_tokens: u64,
    /// Input read from the cache.
    pub cache_read_tokens: u64,
    /// Input written to the cache.
    pub cache_write_tokens: u64,
    /// What it all cost, if `prices` were given.
    pub cost: Option<Usd>,
}

impl Usage {
    /// All the input, cached or not.
    pub const fn prompt_tokens(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_read_tokens)
            .saturating_add(self.cache_write_tokens)
    }

    /// Input and output together, as `token_budget` counts them.
    pub const fn total_tokens(&self) -> u64 {
        self.prompt_tokens().saturating_add(self.output_tokens)
    }

    pub(crate) const fn counts(&mut self) -> [&mut u64; 4] {
        let Self { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, .. } = self;
        [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens]
    }
}

impl core::ops::AddAssign for Usage {
    fn add_assign(&mut self, mut other: Self) {
        for (count, more) in self.counts().into_iter().zip(other.counts()) {
            *count = count.saturating_add(*more);
        }
        if let Some(more) = other.cost {
            self.cost = Some(self.cost.unwrap_or_default().plus(more));
        }
    }
}
