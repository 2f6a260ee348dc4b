//! Verified work, on the real git.

mod bad_input;
mod checked_team;
mod diffs;
mod init;
mod kills;
mod landing;
pub mod project;
mod properties;
mod provenance;
mod reports;
mod runner;
mod views;
mod worktrees;
