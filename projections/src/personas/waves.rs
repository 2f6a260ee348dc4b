//! A task's place in its plan: its wave, domain, risk and persona. A wave starts when those before it have ended.

use super::settings::EvolutionSettings;
use crate::state::Stored;
use crate::tasks::{self, Status, Task};
use crate::{DecisionContext, State, assignment};
use daicho_journal::{AgentId, Content, Event, Fact, Risk, RunId, TaskId, Team};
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

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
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

pub fn place(ctx: &mut DecisionContext<'_>, task: &TaskId, placement: Placement) {
    if get(&ctx.state, task).as_ref() != Some(&placement) {
        let Placement { wave, domain, risk, persona } = placement;
        ctx.emit(Fact::TaskPlaced { task: task.clone(), wave, domain, risk, persona }, Content::NONE);
    }
}

/// The lowest wave of a run that has a live task.
fn current(state: &State<'_>, tasks: &[Task]) -> Option<u32> {
    tasks.iter().filter(|task| task.status.is_live()).filter_map(|task| Some(get(state, &task.id)?.wave)).min()
}

pub(crate) fn has_started(state: &State<'_>, task: &Task) -> bool {
    get(state, &task.id).is_none_or(|own| current(state, &tasks::of_run(state, &task.id.run())) >= Some(own.wave))
}

/// The tasks of a run that can start now. Those of a plan in waves share a limited number of workers.
pub fn ready(state: &State<'_>, team: &Team, run: &RunId) -> Vec<Task> {
    let mut tasks = tasks::of_run(state, run);
    let (limit, wave) = (EvolutionSettings::of(state, team).max_parallel_workers as usize, current(state, &tasks));
    let is_running =
        |task: &&Task| task.status == Status::InProgress || (task.status == Status::Assigned && task.released);
    let mut free = if limit == 0 { usize::MAX } else { limit.saturating_sub(tasks.iter().filter(is_running).count()) };
    tasks.retain(|task| match get(state, &task.id) {
        Some(own) if task.status == Status::Todo => {
            let starts = free > 0 && Some(own.wave) == wave && assignment::is_ready(state, team, task);
            free -= usize::from(starts);
            starts
        }
        _ => assignment::is_ready(state, team, task),
    });
    tasks
}
