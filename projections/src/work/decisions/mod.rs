//! Turning requests about work into events. Rules are checked, and consequences drawn, as each is emitted.

pub mod annotation;
pub mod assignment;
pub mod drafting;
pub mod handoff;
pub mod losses;
pub mod progress;
pub mod requests;
pub mod triage;
