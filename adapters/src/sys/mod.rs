//! Text, files and processes: plumbing that knows nothing of teams.

pub mod atomic_write;
pub(crate) mod descriptors;
pub mod limits;
pub(crate) mod listing;
pub(crate) mod marked_block;
pub(crate) mod privacy;
pub mod process;
pub mod shell;
pub(crate) mod state_folder;

// It is defined in the lowest crate because exports and password files are decoded there.
pub use daicho_journal::text;
