//! What every concept builds on: the state, the context of a decision, and the ways in which one can fail.

pub mod action;
pub mod context;
pub mod keys;
pub mod lines;
pub mod phrases;
pub mod rejection;
pub mod slot;
pub mod stamp;
pub mod state;
#[cfg(test)]
pub mod testing;
pub mod text;
pub mod transition;
pub mod violation;
pub mod zone;
