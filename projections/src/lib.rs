//! The team's rule book: pure folds and decisions, one module per concept.
//! It knows no I/O, clock, randomness, SQL or dialect.

pub mod assignment;
pub mod captures;
pub mod delivery;
pub mod dependencies;
pub mod dossiers;
mod fold;
pub mod gates;
pub mod handoffs;
pub mod inbox;
pub mod intake;
pub mod notices;
pub mod obligations;
pub mod obstacles;
pub mod personas;
mod phrases;
pub mod plans;
pub mod playbooks;
pub mod resets;
pub mod results;
pub mod reviews;
pub mod roster;
pub mod rules;
pub mod runs;
pub mod slots;
mod state;
pub mod stewardship;
pub mod tasks;
mod turn;
pub mod verdicts;
pub mod warnings;
mod zone;

pub use fold::{STATE_VERSION, UsedKey, fold};
pub use phrases::{Phrases, shorten};
pub use state::{Origin, Source, Stamp, State};
pub use turn::{Decided, DecisionContext, Rejection, Violation};
pub use zone::Zone;
