//! Agents in panes: who they are, what they may run, and how they are woken.

pub mod alerts;
pub mod conversations;
pub mod hooks;
pub mod identity;
pub mod install;
pub mod keystrokes;
pub mod launchers;
pub mod notifier;
pub mod opencode;
mod pane_identity;
pub mod pauses;
pub mod permissions;
pub mod questions;
pub mod resets;
pub mod rounds;
pub mod screens;
pub mod servers;
pub mod session;
pub mod usage;
pub mod waiting;
pub mod watchdog;
mod wiring;
