//! The tasks of a plan in waves that can start now.

use super::settings::EvolutionSettings;
use crate::kernel::state::State;
use crate::work::tasks::{self, Status, Task};
use crate::work::{placement, readiness};
use daicho_journal::{RunId, Team};

/// The tasks of a run that can start now. Those of a plan in waves share a limited number of workers.
pub fn ready(state: &State<'_>, team: &Team, run: &RunId) -> Vec<Task> {
    let mut tasks = tasks::of_run(state, run);
    let (limit, wave) =
        (EvolutionSettings::of(state, team).max_parallel_workers as usize, placement::current_wave(state, run));
    let is_running =
        |task: &&Task| task.status == Status::InProgress || (task.status == Status::Assigned && task.released);
    let mut free = if limit == 0 { usize::MAX } else { limit.saturating_sub(tasks.iter().filter(is_running).count()) };
    tasks.retain(|task| match placement::get(state, &task.id) {
        Some(own) if task.status == Status::Todo => {
            let starts = free > 0 && Some(own.wave) == wave && readiness::is_ready(state, team, task);
            free -= usize::from(starts);
            starts
        }
        _ => readiness::is_ready(state, team, task),
    });
    tasks
}
