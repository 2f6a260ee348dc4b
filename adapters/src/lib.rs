//! The outside world: the workspace, its files in each dialect, agent CLIs, tmux and the notifier.
//! It knows no rule and no SQL.

pub mod agents;
pub mod anchors;
pub mod code;
pub mod dialects;
mod error;
pub mod git;
pub mod notifier;
pub mod sync;
pub mod sys;
pub mod tmux;
pub mod workspace;

pub use error::{Error, Result};
pub use workspace::detect::InitOptions;
pub use workspace::{Workspace, outlive_size_limit};
