//! What is derived from the records of several concepts. Only `changes` stores anything.

pub mod activity;
pub mod changes;
pub mod code_steps;
pub mod history;
pub mod obligations;
pub mod obstacles;
mod reach;
pub mod read_ahead;
pub mod waits;
