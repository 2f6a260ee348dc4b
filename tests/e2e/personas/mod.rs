//! Personas and fitness.

pub mod fitness;
pub mod runs;
