//! The manual against the program.

pub mod docs;
pub mod reference;
pub mod walkthrough;
