//! End-to-end tests of the `daicho` binary.

mod adoption;
mod bad_input;
mod check;
mod concurrency;
mod demo;
mod edits;
mod harness;
mod hooks;
mod identity;
mod install;
mod journal;
mod mcp;
mod notifier;
mod playbooks;
mod properties;
mod protocol;
mod resets;
mod rounds;
mod rules;
mod screens;
mod session;
mod shims;
mod stage;
mod stale_saves;
mod workflow;
