//! Moving a task to another status, and ending it.

use super::{Status, Task};
use crate::rules::Rule;
use crate::{Decided, DecisionContext, Origin, Rejection, Violation, assignment, dependencies, inbox, reviews, roster};
use daicho_journal::{AgentId, Content, Fact, Role, Verdict};

/// After this many failed attempts at one piece of work, the operator is told.
const FAILURES_TOLD: u32 = 2;

/// Marks a task done by hand.
pub fn close(ctx: &mut DecisionContext<'_>, task: &Task, note: Content) -> Decided<()> {
    task.require_live()?;
    let id = &task.id;
    if task.assignee != Some(ctx.me()) {
        roster::require_role(ctx, &[Role::Lead, Role::Manager], "close tasks", |violation| violation.on_task(id));
    }
    let hint = match reviews::latest(&ctx.state, id.as_str()).filter(|review| review.is_pending()) {
        Some(review) => format!("{} closes it with: daicho verdict {} ok", review.reviewer, review.id),
        None => format!("its assignee reports first: daicho task report {id} \"SUMMARY\""),
    };
    if !reviews::latest(&ctx.state, id.as_str())
        .is_some_and(|review| review.verdict() == Some(Verdict::Ok) && review.submission == task.result)
    {
        let message = format!("task {id} has no `ok` verdict on a result");
        ctx.violation(Rule::ResultReview, |rule| Violation::new(rule, message, hint).on_task(id));
    }
    dependencies::check_start(ctx, task);
    end(ctx, task, Status::Done, note);
    Ok(())
}

/// Moves a task straight to `InProgress`, `InReview`, `Done` or `Blocked`.
pub fn set_status(ctx: &mut DecisionContext<'_>, task: &Task, status: Status) -> Decided<()> {
    let id = task.id.clone();
    match status {
        _ if status == task.status => return Ok(()),
        Status::Done if ctx.origin() == Origin::Import => end(ctx, task, status, Content::NONE),
        Status::Done => return close(ctx, task, Content::NONE),
        Status::Blocked => drop(ctx.emit(Fact::TaskBlocked { task: id }, Content::NONE)),
        Status::InProgress | Status::InReview => {
            if ctx.origin() != Origin::Import {
                dependencies::check_start(ctx, task);
            }
            if (task.status, status) == (Status::InReview, Status::InProgress) {
                reviews::withdraw_for_task(ctx, &id);
                ctx.emit(Fact::TaskReturned { task: id.clone() }, Content::NONE);
            }
            let fact = if status == Status::InReview {
                Fact::TaskSubmitted { task: id.clone() }
            } else {
                Fact::TaskStarted { task: id.clone() }
            };
            ctx.emit(fact, Content::NONE);
            if !task.released && task.assignee.is_some() {
                ctx.emit_as_system(Fact::TaskReleased { task: id });
            }
        }
        _ => {
            return Err(Rejection::invalid(
                "bad_status",
                format!("a task cannot be set to {status}"),
                "use in_progress, in_review, done or blocked",
            ));
        }
    }
    assignment::settle(ctx, task.assignee.as_ref());
    Ok(())
}

pub fn cancel(ctx: &mut DecisionContext<'_>, task: &Task, reason: Content) -> Decided<()> {
    if task.status != Status::Failed {
        task.require_live()?;
    }
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "cancel tasks", |violation| violation.on_task(&task.id));
    end(ctx, task, Status::Cancelled, reason);
    tell_of_cancellation(ctx, task);
    Ok(())
}

/// `task` is as it was before. A team that cancels by editing its files tells its workers itself.
pub(crate) fn tell_of_cancellation(ctx: &mut DecisionContext<'_>, task: &Task) {
    if let Some(assignee) = task.assignee.as_ref().filter(|_| task.released && ctx.origin() == Origin::Command) {
        let text = ctx.say("task-cancelled", &[("task", &task.id), ("by", &ctx.me())]);
        inbox::tell(ctx, assignee, "task_cancelled", Some(&task.id), text);
    }
}

/// Cancels tasks together, so that none of them is released in between, and tells nobody.
/// `occupied` is an agent whose slot the caller is about to fill or clear.
pub(crate) fn cancel_all<'t>(
    ctx: &mut DecisionContext<'_>,
    tasks: impl Iterator<Item = &'t Task>,
    occupied: Option<&AgentId>,
) {
    let mut freed = Vec::new();
    for task in tasks {
        reviews::withdraw_for_task(ctx, &task.id);
        ctx.emit(Fact::TaskCancelled { task: task.id.clone() }, Content::NONE);
        freed.extend(task.assignee.as_ref().filter(|agent| Some(*agent) != occupied));
    }
    freed.into_iter().for_each(|agent| assignment::settle(ctx, Some(agent)));
    reviews::advance(ctx);
}

/// Ends a task as `Done`, `Failed` or `Cancelled`, and lets everything that waited on it move.
pub(crate) fn end(ctx: &mut DecisionContext<'_>, task: &Task, status: Status, note: Content) {
    let id = task.id.clone();
    let fact = match status {
        Status::Done => Fact::TaskCompleted { task: id },
        Status::Failed => Fact::TaskFailed { task: id },
        _ => Fact::TaskCancelled { task: id },
    };
    ctx.emit(fact, note);
    reviews::withdraw_for_task(ctx, &task.id);
    if status == Status::Failed {
        tell_of_failures(ctx, task);
    }
    if task.status != Status::Failed || status == Status::Done {
        dependencies::after_end(ctx, &task.id, status);
    }
    assignment::settle(ctx, task.assignee.as_ref());
    reviews::advance(ctx);
}

pub(super) fn tell_of_failures(ctx: &mut DecisionContext<'_>, failed: &Task) {
    if failed.attempt >= FAILURES_TOLD {
        let text = ctx.say("task-keeps-failing", &[("task", &failed.id), ("count", &failed.attempt)]);
        inbox::tell(ctx, &AgentId::operator(), "escalation", Some(&failed.id), text);
    }
}
