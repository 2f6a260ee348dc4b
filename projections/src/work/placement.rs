//! A task's place in its plan: its wave, domain, risk and persona. A wave starts when those before it have ended.

use super::tasks::{self, Task};
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, Risk, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub wave: u32,
    pub domain: Option<String>,
    pub risk: Risk,
    /// The one that the plan names.
    pub persona: Option<AgentId>,
}

impl Default for Placement {
    fn default() -> Placement {
        Placement { wave: 1, domain: None, risk: Risk::Low, persona: None }
    }
}

impl Stored for Placement {
    const TABLE: &str = "placement";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::TaskPlaced { task, wave, domain, risk, persona } => {
            state.put(task, &Placement { wave: *wave, domain: domain.clone(), risk: *risk, persona: persona.clone() });
        }
        Fact::TaskCreated { task, redo_of: Some(earlier), .. } => {
            get(state, earlier).inspect(|placement| state.put(task, placement));
        }
        _ => {}
    }
}

pub fn get(state: &State<'_>, task: &TaskId) -> Option<Placement> {
    state.get(task)
}

/// The lowest wave of a run that has a live task.
pub(crate) fn current_wave(state: &State<'_>, tasks: &[Task]) -> Option<u32> {
    tasks.iter().filter(|task| task.status.is_live()).filter_map(|task| Some(get(state, &task.id)?.wave)).min()
}

pub(crate) fn has_started(state: &State<'_>, task: &Task) -> bool {
    get(state, &task.id).is_none_or(|own| current_wave(state, &tasks::of_run(state, &task.id.run())) >= Some(own.wave))
}
