//! The files of each dialect, in and out.

pub mod adoption;
pub mod check;
pub mod edits;
pub mod readers;
pub mod stale_saves;
