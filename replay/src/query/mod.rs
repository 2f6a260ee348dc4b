//! Questions about the history. None of them writes.

pub(crate) mod audit;
pub(crate) mod course;
mod fitness;
pub(crate) mod landings;
pub(crate) mod playbooks;
pub(crate) mod rules;
pub(crate) mod story;
mod usage;
mod verification;
