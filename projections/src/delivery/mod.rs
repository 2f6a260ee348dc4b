//! Getting an agent's attention: what is pending for it, what has been typed, and what to do next.
//!
//! Typed is not received. A message is settled only by being read and an obligation only by being met, so a
//! [`DeliveryInputs`] stays open until then, and [`policy::decide`] climbs from wake-up to reminder to reset to the operator.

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

pub(crate) use bell::{DeliveryState, QueuedAction, ResetStage, fold};
pub use case::{DeliveryInputs, RunningCli, is_front, seat};
pub use record::{Alert, fail, launched, record};
pub use sight::{Commands, Memory, PaneObservation, Reading};
pub use tuning::NotifierConfig;
