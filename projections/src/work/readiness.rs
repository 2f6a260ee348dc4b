//! Whether a task can be taken up now.

use super::tasks::{Status, Task};
use super::{dependencies, placement, runs};
use crate::kernel::state::State;
use crate::kernel::violation::Rule;
use daicho_journal::{AgentId, Role, Team};

/// Whether a task could be taken up now: it has not been started, and nothing it needs is missing.
pub fn is_ready(state: &State<'_>, team: &Team, task: &Task) -> bool {
    let approved = || runs::get(state, &task.id.run()).is_some_and(|run| run.approved);
    let free = match task.status {
        Status::Todo => (!Rule::PlanApproval.is_on(team) || approved()) && placement::has_started(state, task),
        Status::Assigned => task.released,
        _ => false,
    };
    free && !dependencies::waits(state, task)
}

/// Whether work that nobody has is offered to `name`. Reviewers judge it, and leads hand it out.
pub fn takes_free_tasks(team: &Team, name: &AgentId) -> bool {
    team.host.as_ref() == Some(name) || team.is_persona(name) || team.with_role(Role::Worker).any(|it| it == name)
}
