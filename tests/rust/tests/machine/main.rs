//! The machine, driven through its public API and judged by the oracle.

mod conformance;
mod corpus;
mod harness;
mod properties;
