//! The team's rule book. It knows no I/O, clock, randomness, SQL or dialect.
//!
//! ```text
//! request -> decide -> event -> rules of that transition -> fold -> reactions -> further events
//! ```
//!
//! Each module imports only those listed before it here: `kernel`, `team`, `messaging`, `work`, `code`, `personas`,
//! `review`, `questions`, `usage`, `rules`, `queries`, `reactions`, `delivery`, `attention`, `intake`, `small_tables`,
//! `pipeline`.

pub mod attention;
pub mod code;
pub mod delivery;
pub mod intake;
mod kernel;
pub mod messaging;
pub mod personas;
mod pipeline;
pub mod queries;
pub mod questions;
mod reactions;
pub mod review;
pub mod rules;
mod small_tables;
pub mod team;
#[cfg(test)]
mod tests;
pub mod usage;
pub mod work;

pub use kernel::action::{Action, Argument, Call};
pub use kernel::context::DecisionContext;
pub use kernel::keys::UsedKey;
pub use kernel::phrases::Phrases;
pub use kernel::rejection::{Decided, ErrorCode, Rejection};
pub use kernel::slot::{Lane, Shelf, Slot};
pub use kernel::stamp::{Origin, Stamp};
pub use kernel::state::{Source, State};
pub use kernel::text::{abbreviate, closest, essence, same_words, shorten};
pub use kernel::violation::{Rule, Violation};
pub use kernel::zone::Zone;
pub use pipeline::{STATE_VERSION, begin, fold};
pub use small_tables::read_small_tables;
