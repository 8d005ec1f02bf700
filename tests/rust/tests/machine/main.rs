//! The machine, driven through its public API and judged by the oracle.

mod bad_input;
mod chat;
mod conformance;
mod control;
mod corpus;
mod edits;
mod extensions;
mod harness;
mod limits;
mod properties;
mod replies;
mod requests;
mod results;
mod runs;
mod seams;
mod snapshots;
mod streams;
