//! The outside world: the workspace, its files in each dialect, agent CLIs, tmux and the notifier.
//! It knows no rule and no SQL.

pub mod config;
mod error;
mod workspace;

pub use error::{Error, Result};
pub use workspace::Workspace;
