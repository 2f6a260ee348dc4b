//! Moving a task to another status, and ending it.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::work::tasks::{Status, Task};
use daicho_journal::{Content, Fact};

/// Marks a task done by hand.
pub fn close_task(ctx: &mut DecisionContext<'_>, task: &Task, note: Content) -> Decided<()> {
    task.require_live(&ctx.team, &ctx.actor)?;
    ctx.emit(Fact::TaskCompleted { task: task.id.clone() }, note);
    Ok(())
}

pub fn cancel_task(ctx: &mut DecisionContext<'_>, task: &Task, reason: Content) -> Decided<()> {
    if task.status != Status::Failed {
        task.require_live(&ctx.team, &ctx.actor)?;
    }
    ctx.emit(Fact::TaskCancelled { task: task.id.clone() }, reason);
    Ok(())
}

/// Moves a task straight to `InProgress`, `InReview`, `Done` or `Blocked`.
pub(crate) fn set_status(ctx: &mut DecisionContext<'_>, task: &Task, status: Status) -> Decided<()> {
    let id = || task.id.clone();
    let fact = match status {
        _ if status == task.status => return Ok(()),
        Status::InProgress => Fact::TaskStarted { task: id() },
        Status::InReview => Fact::TaskSubmitted { task: id() },
        Status::Done => Fact::TaskCompleted { task: id() },
        Status::Blocked => Fact::TaskBlocked { task: id() },
        _ => {
            let hint = "use in_progress, in_review, done or blocked";
            return Err(Rejection::invalid(ErrorCode::BadStatus, format!("a task cannot be set to {status}"), hint));
        }
    };
    if (task.status, status) == (Status::InReview, Status::InProgress) {
        ctx.emit(Fact::TaskReturned { task: id() }, Content::NONE);
    }
    ctx.emit(fact, Content::NONE);
    if status.is_under_way() && !task.released && task.assignee.is_some() {
        ctx.emit_as_system(Fact::TaskReleased { task: id() });
    }
    Ok(())
}
