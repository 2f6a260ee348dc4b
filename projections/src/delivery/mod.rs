//! Getting an agent's attention: what is pending for it, what has been typed, and what to do next.
//!
//! Typed is not received. A message is settled only by being read and an obligation only by being met, so a
//! [`Case`] stays open until then, and [`policy::decide`] climbs from wake-up to reminder to reset to the operator.

mod bell;
mod case;
mod controls;
pub mod hooks;
pub mod lines;
pub mod policy;
mod record;
mod sight;
#[cfg(test)]
mod simulation;
mod tuning;

pub(crate) use bell::{Bell, Errand, Stage, fold};
pub use case::{Case, Seat, is_front, seat};
pub use record::{Alert, fail, launched, record};
pub use sight::{Commands, Memory, Reading, Sight};
pub use tuning::Tuning;
