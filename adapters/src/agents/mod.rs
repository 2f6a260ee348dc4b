//! The agent CLIs: their profiles, how their screens are read, and how they are launched and wired up.

mod cells;
pub mod doctor;
mod hook;
pub mod install;
mod launch;
mod look;
mod profile;
mod screen;
mod settings;
mod turns;
pub mod wiring;

pub use hook::{HookEvent, HookReply, answer_hook};
pub(crate) use launch::{Launch, locate};
pub use look::Look;
pub use profile::{CliProfile, HookFormat, McpFormat, Profiles, Wiring};
pub use screen::{Classification, Screen};
