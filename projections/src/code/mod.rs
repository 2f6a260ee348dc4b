//! Verified work: each run's branch, each agent's worktree, each task's change, and the checks on each tree. The
//! records are in this folder's files. git and the checks themselves are run elsewhere, and come here as events.

pub mod branches;
pub mod changes;
pub mod checked;
mod decisions;
pub mod settings;
pub mod worktrees;

pub use decisions::{Snapshot, hold, report_change, return_change};

use crate::kernel::state::State;
use daicho_journal::Event;

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    settings::fold(state, event);
    branches::fold(state, event);
    worktrees::fold(state, event);
    checked::fold(state, event);
    changes::fold(state, event);
}
