//! Verified work, on the real git.

mod checked_team;
mod diffs;
mod init;
mod provenance;
mod views;
