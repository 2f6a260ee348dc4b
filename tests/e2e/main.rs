//! End-to-end tests of the `daicho` binary.

mod adoption;
mod bad_input;
mod concurrency;
mod harness;
mod identity;
mod journal;
mod properties;
mod rules;
mod workflow;
