//! The team: who is on it, who a command speaks for, and how its configuration changes.

pub mod actors;
pub mod conventions;
mod decisions;
pub mod proposals;
pub mod roster;

pub use decisions::{approve, configure, propose, reject, update_instructions};
