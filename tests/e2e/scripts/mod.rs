//! The wrappers of the teams' own scripts.

pub mod callers;
pub mod shims;
