//! Personas and fitness.

pub mod counting;
pub mod evidence;
pub mod fitness;
pub mod runs;
pub mod scores;
