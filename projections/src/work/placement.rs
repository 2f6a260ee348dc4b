//! A task's place in its plan: its wave, domain, risk and persona. A wave starts when those before it have ended.

use super::events;
use super::tasks::{self, Task};
use crate::kernel::lines::Lines;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, Risk, RunId, TaskId};
use serde::{Deserialize, Serialize};

/// A line for each run, in which its live tasks stand at their waves.
pub(crate) const WAVES: Lines<TaskId> = Lines::named("wave");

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
    let placed = if let Fact::TaskPlaced { task, .. } = &event.fact { Some(task) } else { None };
    if let Some(id) = placed.or(events::moved_task(&event.fact))
        && let Some(placement) = get(state, id)
    {
        if tasks::get(state, id).is_some_and(|task| task.status.is_live()) {
            WAVES.put(state, id, id.run().to_string(), placement.wave.into());
        } else {
            WAVES.remove(state, id);
        }
    }
}

pub fn get(state: &State<'_>, task: &TaskId) -> Option<Placement> {
    state.get(task)
}

/// The lowest wave of a run that has a live task.
pub(crate) fn current_wave(state: &State<'_>, run: &RunId) -> Option<u32> {
    WAVES.lowest(state, run.as_str()).and_then(|wave| wave.try_into().ok())
}

/// A run's live tasks in the waves up to `last`, by wave.
pub(crate) fn live_up_to(state: &State<'_>, run: &RunId, last: u32) -> Vec<TaskId> {
    WAVES.walk(state, run.as_str()).take_while(|(wave, _)| *wave <= last.into()).map(|(_, id)| id).collect()
}

pub(crate) fn has_started(state: &State<'_>, task: &Task) -> bool {
    get(state, &task.id).is_none_or(|own| current_wave(state, &task.id.run()) >= Some(own.wave))
}
