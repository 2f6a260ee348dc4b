//! Giving a task to an agent, and taking one.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::team::roster;
use crate::work::tasks::{self, Status, Task};
use crate::work::{queues, readiness};
use daicho_journal::{Content, Fact, Role};

pub fn assign(ctx: &mut DecisionContext<'_>, task: &Task, to: &str) -> Decided<()> {
    let (id, assignee) = (&task.id, roster::find(&ctx.team, to)?);
    task.require_live(&ctx.team, &ctx.actor)?;
    if task.assignee.as_ref() == Some(&assignee) && !task.is_stuck() {
        let message = format!("task {id} is already with {assignee} ({})", task.status);
        return Err(Rejection::invalid(ErrorCode::AlreadyAssigned, message, format!("see: daicho task show {id}")));
    }
    ctx.emit(Fact::TaskAssigned { task: id.clone(), assignee }, Content::NONE);
    Ok(())
}

/// The task that a `claim` without an id means: the actor's own, else the oldest that nobody has and it may take.
pub fn next_to_claim(ctx: &DecisionContext<'_>) -> Decided<Task> {
    let (state, team, me) = (&ctx.state, &ctx.team, &ctx.actor.name);
    let own = queues::released(state, me).find(|task| task.status == Status::Assigned);
    let is_free = |task: &Task| {
        task.status == Status::Todo
            && readiness::is_ready(state, team, task)
            && ctx.permits(&Fact::TaskClaimed { task: task.id.clone() })
    };
    let reviews = team.with_role(Role::Reviewer).any(|name| name == me);
    own.or_else(|| tasks::open(state).into_iter().filter(|_| !reviews).find(is_free)).ok_or_else(|| {
        Rejection::invalid(ErrorCode::NothingToClaim, format!("no task is ready for {me} to claim"), "see: daicho next")
    })
}

/// Takes a task that nobody has, or starts one's own.
pub fn claim(ctx: &mut DecisionContext<'_>, task: &Task) -> Decided<()> {
    let id = &task.id;
    task.require_live(&ctx.team, &ctx.actor)?;
    if task.assignee != Some(ctx.me()) {
        ctx.emit(Fact::TaskClaimed { task: id.clone() }, Content::NONE);
    } else if task.status == Status::Blocked {
        ctx.emit(Fact::TaskUnblocked { task: id.clone() }, Content::NONE);
    }
    ctx.settle();
    if tasks::get(&ctx.state, id).is_some_and(|task| task.released && task.status == Status::Assigned) {
        ctx.emit(Fact::TaskStarted { task: id.clone() }, Content::NONE);
    }
    Ok(())
}
