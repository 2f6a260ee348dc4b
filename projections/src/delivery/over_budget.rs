//! Which wake-ups the budgets hold back.

use super::owed::Owed;
use crate::kernel::state::State;
use crate::queries::obligations::{Duty, Matter};
use crate::questions;
use crate::review::rounds;
use crate::usage::holds::Holds;
use crate::work::tasks::Task;
use crate::work::{queues, runs, warnings};
use daicho_journal::{AgentId, RunId, TaskId};

/// The task and the runs that an obligation is about.
fn subject(state: &State<'_>, matter: &Matter) -> (Option<TaskId>, Vec<RunId>) {
    let runs = match matter {
        Matter::Run(run) => vec![run.clone()],
        Matter::Round(id, _) => rounds::get(state, id).map(|round| round.runs).unwrap_or_default(),
        Matter::Question(id, _) => Vec::from_iter(questions::get(state, id).and_then(|question| question.run)),
        Matter::Warning(id) => return (warnings::get(state, id).and_then(|warning| warning.task), Vec::new()),
        Matter::Task(_) | Matter::Unread(_) | Matter::Configuration => Vec::new(),
    };
    (matter.task().cloned(), runs)
}

/// Takes out of `owed` what a budget holds back, and says whether the agent is to be left alone altogether. A message
/// names no work, so it is held when all of the agent's work is, or all of the team's.
pub(super) fn hold_back(state: &State<'_>, agent: &AgentId, owed: &mut Vec<Owed>) -> bool {
    let holds = Holds::of(state);
    if holds.is_unused() {
        return false;
    }
    let count = owed.len();
    let within_budget = std::mem::take(owed).into_iter().filter_map(|owed| {
        let (task, runs) = subject(state, &owed.obligation.subject);
        let lifted = holds.lifted(state, task.as_ref(), &runs);
        holds.on(task.as_ref(), &runs).is_none().then(|| owed.renewed_at(lifted))
    });
    owed.extend(within_budget);
    if holds.is_empty() || owed.iter().any(|owed| owed.obligation.duty != Duty::Read) {
        return false;
    }
    let is_held = |task: &Task| holds.on(Some(&task.id), &[]).is_some();
    let active = Vec::from_iter(runs::active(state).into_iter().map(|run| run.id));
    let is_left_alone = owed.len() < count
        || holds.on(None, &[]).is_some()
        || queues::line(state, agent).iter().any(is_held)
        || (!active.is_empty() && active.chunks(1).all(|run| holds.on(None, run).is_some()));
    owed.retain(|_| !is_left_alone);
    is_left_alone
}
