//! Messages between agents.

mod decisions;
pub mod inbox;

pub(crate) use decisions::new_message;
pub(crate) use decisions::tell_about;
pub use decisions::{mark_read, send, tell};
