//! Taking an approval back.

use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::review::rounds;
use crate::work::tasks::{Status, Task};
use daicho_journal::{Content, Fact};

/// Sends a task that is done or approved back for a further round. Nothing that has landed is reverted.
pub fn reopen_task(ctx: &mut DecisionContext<'_>, task: &Task, reason: &str) -> Decided<()> {
    let id = &task.id;
    require_text("the reason", Some(reason), format!("daicho task reopen {id} \"WHAT IS WRONG\""))?;
    let is_accepted =
        task.status == Status::Done || (task.status == Status::InReview && rounds::approves(&ctx.state, task));
    let refusal = match &task.redone_as {
        _ if !is_accepted => Some((
            format!("task {id} is {}, and has no approval to take back", task.status),
            format!("see: daicho task show {id}"),
        )),
        Some(newer) => Some((format!("task {id} was redone as {newer}"), "give that id instead".into())),
        None => task
            .assignee
            .is_none()
            .then(|| (format!("task {id} has nobody to go back to"), format!("instead: {}", Action::Redo(id.clone())))),
    };
    if let Some((message, hint)) = refusal {
        return Err(Rejection::invalid(ErrorCode::BadStatus, message, hint));
    }
    ctx.emit(Fact::TaskReopened { task: id.clone() }, Content { comments: vec![reason.into()], ..Content::NONE });
    Ok(())
}
