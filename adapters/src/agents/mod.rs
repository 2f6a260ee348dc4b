//! The agent CLIs: their profiles, how their screens are read, and how they are launched and wired up.

pub mod allowed;
pub(crate) mod ancestry;
mod cells;
mod conversation;
pub mod doctor;
mod foreground;
mod hook;
pub mod identity;
mod inspection;
pub mod install;
mod last_turn;
mod launch;
mod limit_notice;
mod locations;
mod nesting;
mod occupant;
mod permissions;
mod place;
mod profile;
mod records;
mod screen;
mod settings;
mod turns;
pub mod wiring;

pub use conversation::Opening;
pub(crate) use conversation::Tracker;
pub(crate) use foreground::continue_suspended;
pub use hook::{HookEvent, HookReply, answer_hook};
pub use inspection::Inspection;
pub use last_turn::note_turn;
pub(crate) use launch::{Launch, locate};
pub use nesting::is_nested_cli;
pub(crate) use occupant::{cli_in, has_new_occupant, kept_flags};
pub(crate) use place::{Place, has_worktree, is_outside_worktree};
pub use profile::{CliProfile, HookFormat, McpFormat, Profiles, Wiring};
pub use screen::{Classification, Screen};
