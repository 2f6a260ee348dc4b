//! Verified work, on the real git.

mod checked_team;
mod diffs;
mod init;
mod provenance;
mod views;
mod bad_input;
mod kills;
mod landing;
pub mod project;
mod properties;
mod reports;
mod runner;
mod worktrees;
