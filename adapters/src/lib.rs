//! The outside world: the workspace, its files in each dialect, agent CLIs, tmux and the notifier.
//! It knows no rule and no SQL.

pub mod agents;
mod blocks;
pub mod check;
pub mod checkup;
pub mod config;
pub mod dialects;
mod error;
pub mod files;
pub mod install;
pub mod limits;
pub mod notifier;
pub mod playbook;
pub mod secret;
pub mod session;
pub mod setup;
pub mod starters;
pub mod store;
mod survey;
pub mod tmux;
mod whole;
mod workspace;
mod yaml;

pub use error::{Error, Result};
pub use survey::Wishes;
pub use workspace::{Workspace, outlive_size_limit};
