//! Reactions that start and end runs, hold tasks for their prerequisites, and hand out the next one.

use super::then;
use crate::kernel::context::{DecisionContext, FollowUp};
use crate::kernel::slot::Slot;
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::kernel::transition::Transition;
use crate::queries::read_ahead;
use crate::review::{self, rounds};
use crate::usage::holds::Holds;
use crate::work::runs::{self, RunStatus};
use crate::work::tasks::{self, Status};
use crate::work::{dependencies, events, prerequisites, queues, results};
use daicho_journal::{AgentId, Fact, Kind, TaskId, Verdict};

/// A command that works on a pending run starts it. A team that edits its files does that itself.
pub(super) fn start_run(t: &Transition<'_>) -> Option<FollowUp> {
    let ids = match t.fact() {
        _ if t.origin() != Origin::Command => return None,
        Fact::PlanSubmitted { runs, .. } => runs.clone(),
        fact => vec![events::task_of(fact)?.run()],
    };
    then(move |ctx| {
        for run in ids {
            if runs::get(&ctx.state, &run).is_some_and(|run| run.status == RunStatus::Pending) {
                ctx.emit_as_system(Fact::RunStarted { run });
            }
        }
    })
}

/// Cancels the live tasks of a run that ends, and withdraws its plan unless that covers another.
pub(super) fn end_work_of_run(t: &Transition<'_>) -> Option<FollowUp> {
    let (Fact::RunClosed { run } | Fact::RunCancelled { run }) = t.fact() else { return None };
    let run = runs::get(t.state, run).filter(|_| t.origin() != Origin::Import)?;
    let live = tasks::live_in(t.state, &run.id);
    then(move |ctx| {
        read_ahead::changes(&ctx.state, &live);
        live.into_iter().for_each(|task| ctx.emit_as_system(Fact::TaskCancelled { task: task.id }));
        if let Some(round) = rounds::of_run(&ctx.state, &run).filter(|round| !round.still_matters(&ctx.state)) {
            review::withdraw_round(ctx, &round);
        }
    })
}

/// Defers a task, or lets a deferred one go, as its prerequisites now stand. One that has been started goes on,
/// unless `interrupts`.
fn reconsider(ctx: &mut DecisionContext<'_>, id: &TaskId, interrupts: bool) {
    let Some(task) = tasks::get(&ctx.state, id) else { return };
    // A file may name a prerequisite that ended before the journal began.
    let counts = |other: &TaskId| ctx.origin() == Origin::Command || tasks::outline(&ctx.state, other).is_some();
    let was_found_in_hand = ctx.origin() == Origin::Import && task.released;
    let can_wait = task.status == Status::Assigned || (interrupts && task.status == Status::InProgress);
    if task.deferred && !dependencies::waits(&ctx.state, &task) {
        ctx.emit_as_system(Fact::TaskUnblocked { task: task.id });
    } else if can_wait && !was_found_in_hand && dependencies::unmet(&ctx.state, &task).iter().any(counts) {
        ctx.emit_as_system(Fact::TaskDeferred { task: task.id });
    }
}

pub(super) fn defer_or_unblock(t: &Transition<'_>) -> Option<FollowUp> {
    // Only a file can put a task into an agent's hands without regard to its prerequisites.
    let applies = t.fact().tag() != Kind::TaskReleased || t.origin() == Origin::File;
    let id = events::task_of(t.fact()).filter(|_| applies)?.clone();
    then(move |ctx| reconsider(ctx, &id, false))
}

/// A task that is done lets its dependents go. One that then fails, or gets an error, holds them up again.
pub(super) fn update_dependents(t: &Transition<'_>) -> Option<FollowUp> {
    let task = tasks::before(t).filter(|_| t.origin() != Origin::Import)?;
    let has_failed = matches!(t.fact().tag(), Kind::TaskFailed | Kind::TaskBlocked | Kind::TaskReturned);
    if has_failed && task.status != Status::Done {
        return None;
    }
    let is_progress = t.fact().tag() == Kind::TaskCompleted;
    then(move |ctx| {
        let reached = if is_progress { dependencies::freed_by } else { prerequisites::needing };
        let dependents = tasks::live_among(&ctx.state, reached(&ctx.state, &task.id));
        read_ahead::changes(&ctx.state, &dependents);
        dependents.iter().for_each(|other| reconsider(ctx, &other.id, has_failed));
    })
}

/// Makes whatever waited for a task wait for its redo.
pub(super) fn redirect_dependents(t: &Transition<'_>) -> Option<FollowUp> {
    let (new, old) = (events::task_of(t.fact())?.clone(), tasks::get(t.state, events::redone_task(t.fact())?)?.id);
    then(move |ctx| {
        for task in dependencies::dependents(&ctx.state, &old).into_iter().filter(|task| task.id != new) {
            let depends_on = task.depends_on.iter().map(|id| if *id == old { &new } else { id }).cloned().collect();
            ctx.emit_as_system(Fact::TaskEdited { task: task.id, depends_on, outputs: task.outputs });
        }
    })
}

/// Hands the task's former and its new holder the next task in line, if they are free.
pub(super) fn release_next_task(t: &Transition<'_>) -> Option<FollowUp> {
    let mut agents: Vec<AgentId> =
        events::new_holder(t.event).cloned().into_iter().chain(tasks::before(t)?.assignee).collect();
    agents.dedup();
    then(move |ctx| agents.iter().for_each(|agent| release_tasks_of(ctx, agent)))
}

/// A task that a budget holds back keeps its place, and lets those behind it pass.
pub(super) fn release_tasks_of(ctx: &mut DecisionContext<'_>, agent: &AgentId) {
    let holds = Holds::of(&ctx.state);
    let next = |state: &State<'_>| queues::queued(state, agent).find(|task| holds.on(Some(&task.id), &[]).is_none());
    while let Some(task) = next(&ctx.state) {
        if !ctx.emit_if_permitted(Fact::TaskReleased { task: task.id.clone() }) {
            break;
        }
        clear_judged_report(ctx, agent, &task.id);
    }
}

/// Clears the previous report when a new task arrives, unless it is still unreviewed.
fn clear_judged_report(ctx: &mut DecisionContext<'_>, agent: &AgentId, next: &TaskId) {
    let reported = queues::get(&ctx.state, agent).result.and_then(|seq| results::get(&ctx.state, seq));
    let is_approved =
        |task: &TaskId| rounds::of_task(&ctx.state, task).is_some_and(|round| round.verdict() == Some(Verdict::Ok));
    if ctx.origin() == Origin::Command && reported.is_some_and(|it| it.task != *next && is_approved(&it.task)) {
        Slot::Report(agent.clone()).clearing().into_iter().for_each(|fact| ctx.emit_as_system(fact));
    }
}
