//! Messages between agents.

mod decisions;
pub mod inbox;

pub(crate) use decisions::new_message;
pub use decisions::{mark_read, send, tell};
