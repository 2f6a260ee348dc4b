//! The tasks that changed last, for files that must not grow with history.

use super::events;
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, TaskId};
use serde::{Deserialize, Serialize};

const KEPT: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Recent(Vec<TaskId>);

impl Stored for Recent {
    const TABLE: &str = "recent-tasks";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let Some(id) = events::moved_task(&event.fact) else { return };
    state.upsert("", |Recent(tasks)| {
        tasks.retain(|other| other != id);
        tasks.push(id.clone());
        tasks.drain(..tasks.len().saturating_sub(KEPT));
    });
}

/// Those that were last created, edited or moved.
pub fn tasks(state: &State<'_>) -> Vec<TaskId> {
    state.get::<Recent>("").unwrap_or_default().0
}
