//! Moving a task to another status, and ending it.

use super::{Status, Task};
use crate::rules::Rule;
use crate::{Breach, Decided, Origin, Rejection, Turn, assignment, dependencies, inbox, reviews, roster};
use daicho_journal::{AgentId, Content, Fact, Role, Verdict};

/// After this many failed attempts at one piece of work, the operator is told.
const FAILURES_TOLD: u32 = 2;

/// Marks a task done by hand.
pub fn close(turn: &mut Turn<'_>, task: &Task, note: Content) -> Decided<()> {
    task.require_live()?;
    let id = &task.id;
    if task.assignee != Some(turn.me()) {
        roster::require_role(turn, &[Role::Lead, Role::Manager], "close tasks", |breach| breach.on_task(id));
    }
    let hint = match reviews::latest(&turn.state, id.as_str()).filter(|review| review.is_pending()) {
        Some(review) => format!("{} closes it with: daicho verdict {} ok", review.reviewer, review.id),
        None => format!("its assignee reports first: daicho task report {id} \"SUMMARY\""),
    };
    if !reviews::latest(&turn.state, id.as_str())
        .is_some_and(|review| review.verdict() == Some(Verdict::Ok) && review.submission == task.result)
    {
        let message = format!("task {id} has no `ok` verdict on a result");
        turn.breach(Rule::ResultReview, |rule| Breach::new(rule, message, hint).on_task(id));
    }
    dependencies::check_start(turn, task);
    end(turn, task, Status::Done, note);
    Ok(())
}

/// Moves a task straight to `InProgress`, `InReview`, `Done` or `Blocked`.
pub fn set_status(turn: &mut Turn<'_>, task: &Task, status: Status) -> Decided<()> {
    let id = task.id.clone();
    match status {
        _ if status == task.status => return Ok(()),
        Status::Done if turn.origin() == Origin::Import => end(turn, task, status, Content::NONE),
        Status::Done => return close(turn, task, Content::NONE),
        Status::Blocked => drop(turn.emit(Fact::TaskBlocked { task: id }, Content::NONE)),
        Status::InProgress | Status::InReview => {
            if turn.origin() != Origin::Import {
                dependencies::check_start(turn, task);
            }
            if (task.status, status) == (Status::InReview, Status::InProgress) {
                reviews::withdraw_for_task(turn, &id);
                turn.emit(Fact::TaskReturned { task: id.clone() }, Content::NONE);
            }
            let fact = if status == Status::InReview {
                Fact::TaskSubmitted { task: id.clone() }
            } else {
                Fact::TaskStarted { task: id.clone() }
            };
            turn.emit(fact, Content::NONE);
            if !task.released && task.assignee.is_some() {
                turn.follow(Fact::TaskReleased { task: id });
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
    assignment::settle(turn, task.assignee.as_ref());
    Ok(())
}

pub fn cancel(turn: &mut Turn<'_>, task: &Task, reason: Content) -> Decided<()> {
    if task.status != Status::Failed {
        task.require_live()?;
    }
    roster::require_role(turn, &[Role::Lead, Role::Manager], "cancel tasks", |breach| breach.on_task(&task.id));
    end(turn, task, Status::Cancelled, reason);
    tell_of_cancellation(turn, task);
    Ok(())
}

/// `task` is as it was before. A team that cancels by editing its files tells its workers itself.
pub(crate) fn tell_of_cancellation(turn: &mut Turn<'_>, task: &Task) {
    if let Some(assignee) = task.assignee.as_ref().filter(|_| task.released && turn.origin() == Origin::Command) {
        let text = turn.say("task-cancelled", &[("task", &task.id), ("by", &turn.me())]);
        inbox::tell(turn, assignee, "task_cancelled", Some(&task.id), text);
    }
}

/// Cancels tasks together, so that none of them is released in between, and tells nobody.
/// `occupied` is an agent whose slot the caller is about to fill or clear.
pub(crate) fn cancel_all<'t>(turn: &mut Turn<'_>, tasks: impl Iterator<Item = &'t Task>, occupied: Option<&AgentId>) {
    let mut freed = Vec::new();
    for task in tasks {
        reviews::withdraw_for_task(turn, &task.id);
        turn.emit(Fact::TaskCancelled { task: task.id.clone() }, Content::NONE);
        freed.extend(task.assignee.as_ref().filter(|agent| Some(*agent) != occupied));
    }
    freed.into_iter().for_each(|agent| assignment::settle(turn, Some(agent)));
    reviews::advance(turn);
}

/// Ends a task as `Done`, `Failed` or `Cancelled`, and lets everything that waited on it move.
pub(crate) fn end(turn: &mut Turn<'_>, task: &Task, status: Status, note: Content) {
    let id = task.id.clone();
    let fact = match status {
        Status::Done => Fact::TaskCompleted { task: id },
        Status::Failed => Fact::TaskFailed { task: id },
        _ => Fact::TaskCancelled { task: id },
    };
    turn.emit(fact, note);
    reviews::withdraw_for_task(turn, &task.id);
    if status == Status::Failed {
        tell_of_failures(turn, task);
    }
    if task.status != Status::Failed || status == Status::Done {
        dependencies::after_end(turn, &task.id, status);
    }
    assignment::settle(turn, task.assignee.as_ref());
    reviews::advance(turn);
}

pub(super) fn tell_of_failures(turn: &mut Turn<'_>, failed: &Task) {
    if failed.attempt >= FAILURES_TOLD {
        let text = turn.say("task-keeps-failing", &[("task", &failed.id), ("count", &failed.attempt)]);
        inbox::tell(turn, &AgentId::operator(), "escalation", Some(&failed.id), text);
    }
}
