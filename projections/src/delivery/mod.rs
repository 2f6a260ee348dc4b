//! Getting an agent's attention: what is pending for it, what has been typed, and what to do next.
//!
//! Typed is not received. A message is settled only by being read and an obligation only by being met, so
//! [`DeliveryInputs`] stay open until then, and [`policy::decide`] goes from wake-up to reminder to the operator.

mod config;
mod controls;
pub mod conversation;
mod fit;
pub mod hooks;
mod inputs;
pub mod lines;
pub mod notices;
mod observation;
mod orders;
mod over_budget;
mod owed;
mod pane_size;
pub mod pauses;
pub mod pausing;
pub mod policy;
mod record;
pub mod relaunch;
pub mod resets;
pub(crate) mod state;
mod stated_end;
pub(crate) mod waiting;

pub use config::NotifierConfig;
pub use inputs::{DeliveryInputs, running_cli};
pub use observation::{Commands, LimitNotice, Memory, PaneObservation, Reading};
pub use pane_size::PaneSize;
pub use record::{Alert, fail, launched, record};
pub(crate) use state::fold;
pub use state::{Limit, RunningCli};
pub use stated_end::StatedEnd;
