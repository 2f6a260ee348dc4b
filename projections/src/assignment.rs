//! Who has which task. An agent is handed one at a time, and the others wait in the order they were assigned.

use crate::personas::{trust, waves};
use crate::rules::Rule;
use crate::slots::{self, Slot};
use crate::state::Stored;
use crate::tasks::{self, Status, Task};
use crate::{Decided, DecisionContext, Origin, Rejection, State, Violation, dependencies, reviews, roster, runs};
use daicho_journal::{AgentId, Content, Event, Fact, Mode, Role, Seq, TaskId, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TaskQueue {
    /// The agent's live tasks, in order.
    line: Vec<TaskId>,
    /// The task it was last handed.
    handed: Option<TaskId>,
    /// Its latest result, until the slot is cleared.
    pub result: Option<Seq>,
}

impl Stored for TaskQueue {
    const TABLE: &str = "desk";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match (&event.fact, slots::cleared(&event.fact)) {
        (Fact::TaskAssigned { task, .. } | Fact::TaskClaimed { task }, _) => {
            if let Some(before) = tasks::get(state, task).and_then(|task| task.assignee) {
                state.change(&before, |desk: &mut TaskQueue| {
                    desk.line.retain(|id| id != task);
                    desk.handed.take_if(|id| id == task);
                });
                slots::touch(state, event, Slot::Task(before));
            }
        }
        (Fact::ResultReported { .. }, _) => {
            state.upsert(&event.actor.name, |desk: &mut TaskQueue| desk.result = Some(event.seq));
            slots::fill(state, event, Slot::Report(event.actor.name.clone()));
        }
        // The task's file shows the reviewer's remarks.
        (Fact::VerdictGiven { task: Some(task), .. }, _) => {
            if let Some(agent) = tasks::get(state, task).and_then(|task| task.assignee) {
                slots::touch(state, event, Slot::Task(agent));
            }
        }
        (_, Some(Slot::Task(agent))) => state.change(agent, |desk: &mut TaskQueue| desk.handed = None),
        (_, Some(Slot::Report(agent))) => state.change(agent, |desk: &mut TaskQueue| desk.result = None),
        _ => {}
    }
}

/// Keeps the assignee's desk in step with a task that `event` has just changed.
pub(crate) fn note_change(state: &mut State<'_>, event: &Event, task: &Task) {
    let Some(agent) = &task.assignee else { return };
    let released = matches!(event.fact, Fact::TaskReleased { .. });
    state.upsert(agent, |desk: &mut TaskQueue| {
        if !task.status.is_live() {
            desk.line.retain(|id| *id != task.id);
        } else if !desk.line.contains(&task.id) {
            desk.line.push(task.id.clone());
        }
        if released {
            desk.handed = Some(task.id.clone());
        }
    });
    let note = if released { slots::fill } else { slots::touch };
    note(state, event, Slot::Task(agent.clone()));
}

pub fn desk(state: &State<'_>, agent: &AgentId) -> TaskQueue {
    state.get(agent).unwrap_or_default()
}

/// An agent's live tasks, in the order it gets them.
pub fn line(state: &State<'_>, agent: &AgentId) -> Vec<Task> {
    let tasks = desk(state, agent).line.into_iter().filter_map(|id| tasks::get(state, &id));
    tasks.filter(|task| !task.run_has_ended(state)).collect()
}

/// The task in an agent's slot: the one it holds, else the next it will get, else the one it had last.
pub fn shown(state: &State<'_>, agent: &AgentId) -> Option<Task> {
    let handed = desk(state, agent).handed.and_then(|id| tasks::get(state, &id));
    if handed.as_ref().is_some_and(|task| task.released) {
        return handed;
    }
    let line = line(state, agent);
    let holds = line.iter().find(|task| task.released);
    let waits = line.iter().rfind(|task| handed.as_ref().is_some_and(|handed| handed.id == task.id));
    holds.or(waits).or(line.iter().find(|task| task.deferred)).cloned().or(handed)
}

/// Hands an agent the next task in its line, if it is free.
pub(crate) fn settle(ctx: &mut DecisionContext<'_>, agent: Option<&AgentId>) {
    let Some(agent) = agent.filter(|_| ctx.origin() != Origin::Import) else { return };
    let line = line(&ctx.state, agent);
    let mut held = line.iter().find(|task| task.released);
    for task in line.iter().filter(|task| task.is_queued()) {
        if let Some(held) = held.filter(|_| !ctx.team.is_persona(agent)) {
            if Rule::WaitInLine.mode(&ctx.team) == Mode::Refuse {
                return;
            }
            let message = format!("{agent} is handed {} while it still has {}", task.id, held.id);
            ctx.violation(Rule::WaitInLine, |rule| Violation::new(rule, message, "").on_task(&task.id));
        }
        ctx.emit_as_system(Fact::TaskReleased { task: task.id.clone() });
        held = Some(task);
        clear_judged_report(ctx, agent, &task.id);
    }
}

/// An old report beside a new task misleads. One that no reviewer has judged may not have been read yet, and stays.
fn clear_judged_report(ctx: &mut DecisionContext<'_>, agent: &AgentId, next: &TaskId) {
    let result = desk(&ctx.state, agent).result.and_then(|seq| ctx.state.event(seq));
    if let Some(Fact::ResultReported { task, .. }) = result.map(|event| event.fact)
        && task != *next
        && ctx.origin() == Origin::Command
        && reviews::latest(&ctx.state, task.as_str()).is_some_and(|review| review.verdict() == Some(Verdict::Ok))
    {
        ctx.speaking_as(AgentId::system(), |ctx| slots::clear(ctx, &Slot::Report(agent.clone())));
    }
}

pub(crate) fn check_plan(ctx: &mut DecisionContext<'_>, task: &TaskId) {
    let Some(run) = runs::get(&ctx.state, &task.run()) else { return };
    if ctx.origin() == Origin::Import || run.is_approved(&ctx.state) {
        return;
    }
    let submit = format!("daicho plan submit FILE --run {}", run.id);
    let (state, hint) = match run.plan_review(&ctx.state) {
        Some(review) if review.is_pending() => {
            (format!("has a plan, {}, that awaits its verdict", review.id), format!("wait for {}", review.reviewer))
        }
        Some(review) if review.verdict().is_some() => {
            (format!("has a plan, {}, that got `revise`", review.id), format!("submit a revision: {submit}"))
        }
        _ => ("has no plan".to_owned(), format!("submit one: {submit}")),
    };
    let message = format!("no assignment before the plan's `ok`: run {} {state}", run.id);
    ctx.violation(Rule::PlanApproval, |rule| Violation::new(rule, message, hint).on_task(task));
}

pub fn assign(ctx: &mut DecisionContext<'_>, task: &Task, to: &str) -> Decided<()> {
    let (id, assignee) = (&task.id, roster::find(&ctx.team, to)?);
    task.require_live()?;
    let stuck = task.status == Status::Blocked && !task.deferred;
    if task.assignee.as_ref() == Some(&assignee) && !stuck {
        let message = format!("task {id} is already with {assignee} ({})", task.status);
        return Err(Rejection::invalid("already_assigned", message, format!("see: daicho task show {id}")));
    }
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "assign tasks", |violation| violation.on_task(id));
    check_plan(ctx, id);
    trust::check_assignment(ctx, id, &assignee);
    ctx.emit(Fact::TaskAssigned { task: id.clone(), assignee: assignee.clone() }, Content::NONE);
    reviews::withdraw_for_task(ctx, id);
    reviews::advance(ctx);
    dependencies::reconsider(ctx, id);
    dismiss(ctx, task, &assignee);
    Ok(())
}

/// Frees the agent that a task has been taken from, and tells it if it was at work. `task` is as it was before.
pub(crate) fn dismiss(ctx: &mut DecisionContext<'_>, task: &Task, assignee: &AgentId) {
    if let Some(before) = task.assignee.as_ref().filter(|before| *before != assignee) {
        if task.released {
            let text = ctx.say("task-reassigned", &[("task", &task.id), ("assignee", assignee)]);
            crate::inbox::tell(ctx, before, "task_cancelled", Some(&task.id), text);
        }
        settle(ctx, Some(before));
    }
}

/// Whether a task could be taken up now: it has not been started, and nothing it needs is missing.
pub fn is_ready(state: &State<'_>, team: &daicho_journal::Team, task: &Task) -> bool {
    let approved = || runs::get(state, &task.id.run()).is_some_and(|run| run.is_approved(state));
    let free = match task.status {
        Status::Todo => (!Rule::PlanApproval.is_on(team) || approved()) && waves::has_started(state, task),
        Status::Assigned => task.released,
        _ => false,
    };
    free && dependencies::unmet(state, task).is_empty()
}

/// The task that a `claim` without an id means: the actor's own, else the oldest that nobody has.
pub fn next_to_claim(ctx: &DecisionContext<'_>) -> Decided<Task> {
    let own =
        line(&ctx.state, &ctx.actor.name).into_iter().find(|task| task.released && task.status == Status::Assigned);
    let is_free = |task: &Task| task.status == Status::Todo && is_ready(&ctx.state, &ctx.team, task);
    own.or_else(|| tasks::open(&ctx.state).into_iter().find(is_free))
        .ok_or_else(|| Rejection::invalid("nothing_to_claim", "no task is ready to be claimed", "see: daicho next"))
}

/// Makes the actor a task's assignee.
pub(crate) fn take_up(ctx: &mut DecisionContext<'_>, id: &TaskId) {
    check_plan(ctx, id);
    trust::check_assignment(ctx, id, &ctx.me());
    ctx.emit(Fact::TaskClaimed { task: id.clone() }, Content::NONE);
}

/// Takes a task that nobody has, or starts one's own.
pub fn claim(ctx: &mut DecisionContext<'_>, task: &Task) -> Decided<()> {
    let (id, me) = (&task.id, ctx.me());
    if let Some(other) = task.assignee.as_ref().filter(|other| **other != me && task.status.is_live()) {
        let message = format!("{id} is already with {other}");
        let hint = "take another: daicho task claim";
        ctx.violation(Rule::SingleClaim, |rule| Violation::new(rule, message, hint).on_task(id));
    }
    task.require_live()?;
    dependencies::check_start(ctx, task);
    if task.assignee.as_ref() != Some(&me) {
        take_up(ctx, id);
        reviews::withdraw_for_task(ctx, id);
        reviews::advance(ctx);
        settle(ctx, task.assignee.as_ref());
    } else if task.status == Status::Blocked {
        ctx.emit(Fact::TaskUnblocked { task: id.clone() }, Content::NONE);
    }
    settle(ctx, Some(&me));
    if tasks::get(&ctx.state, id).is_some_and(|task| task.released && task.status == Status::Assigned) {
        ctx.emit(Fact::TaskStarted { task: id.clone() }, Content::NONE);
    }
    Ok(())
}
