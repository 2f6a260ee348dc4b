//! Personas: who a worker is, what it has done, and how that changes it.

pub mod choice;
mod decisions;
mod evidence;
pub mod evolution;
pub mod examples;
pub mod fitness;
pub mod fitness_replay;
pub mod grades;
mod growth;
mod models;
mod old_copies;
mod registry;
pub mod scores;
pub mod settings;
mod tallies;
pub mod trust;
pub mod waves;

pub(crate) use decisions::adoption::mark_counted;
pub(crate) use decisions::attaching::attach_histories;
pub(crate) use decisions::crediting::{credit, needs_no_assignment};
pub use decisions::defining::{Definition, add, define, retire, set_trust};
pub(crate) use decisions::defining::{note_example, note_snapshot, record_settings, replace};
pub use decisions::dispatching::assign_ready;
pub use decisions::evolving::evolve;
pub(crate) use decisions::evolving::evolve_by_itself;
pub use decisions::trusting::complete_task;
pub use registry::{Persona, all, find, get, named, retired, wearers, worn_by};

use crate::kernel::state::State;
use daicho_journal::Event;

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    old_copies::fold(state, event);
    tallies::fold(state, event);
    grades::fold(state, event);
    settings::fold(state, event);
    examples::fold(state, event);
    evolution::fold(state, event);
    registry::fold(state, event);
}
