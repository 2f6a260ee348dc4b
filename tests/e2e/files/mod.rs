//! The files of each dialect, in and out.

pub mod adoption;
pub mod check;
pub mod configuration;
pub mod doubt;
pub mod edits;
pub mod git;
pub mod history;
pub mod inbox_growth;
pub mod launchers;
pub mod links;
pub mod nothing_erased;
pub mod patches;
pub mod persona_files;
pub mod readers;
pub mod stale_saves;
pub mod task_sheets;
