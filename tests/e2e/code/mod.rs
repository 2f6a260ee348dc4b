//! Verified work, on the real git.

mod accidents;
mod bad_input;
pub mod checked_team;
mod diffs;
mod init;
mod kills;
mod landing;
mod overlay;
mod panes;
pub mod project;
mod properties;
mod provenance;
mod queued_runs;
mod reports;
mod runner;
mod staffed;
mod views;
mod worktrees;
