//! Text, files and processes: plumbing that knows nothing of teams.

pub(crate) mod atomic_write;
pub mod limits;
pub(crate) mod marked_block;
