//! End-to-end tests of the `daicho` binary.

mod adoption;
mod bad_input;
mod concurrency;
mod demo;
mod harness;
mod hooks;
mod identity;
mod journal;
mod mcp;
mod notifier;
mod properties;
mod resets;
mod rules;
mod screens;
mod session;
mod stage;
mod workflow;
