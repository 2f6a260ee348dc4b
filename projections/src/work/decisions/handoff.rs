//! Declaring work, and handing a task on.

use super::progress;
use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_own_words};
use crate::team::roster;
use crate::work::handoffs::Declaration;
use crate::work::metadata;
use crate::work::tasks::{self, Status, Task};
use daicho_journal::{AgentId, Content, Fact, Seq, TaskId, Timestamp};

fn check_action(action: &str) -> Decided<()> {
    if action.is_empty() || action.len() > 100 || !action.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        let hint = "use one word, such as `--action implement_api`; the rest goes into the text";
        return Err(Rejection::invalid(ErrorCode::BadAction, format!("{action:?} is not an action"), hint));
    }
    Ok(())
}

/// Records a declaration. `team` and `role`, if given, must be the actor's own.
pub fn declare(
    ctx: &mut DecisionContext<'_>,
    task: Option<&Task>,
    action: &str,
    claimed: (Option<String>, Option<String>),
    gist: Content,
) -> Decided<()> {
    check_action(action)?;
    let id = task.map(|task| &task.id);
    let own = Declaration::of(&ctx.actor.name, id, action);
    let declaration =
        Declaration { team: claimed.0.unwrap_or(own.team.clone()), role: claimed.1.unwrap_or(own.role.clone()), ..own };

    let Declaration { team, role, action, .. } = declaration;
    ctx.emit(Fact::DeclarationMade { team, role, task: id.cloned(), action }, gist);
    Ok(())
}

/// Records a handoff by the actor, and moves nothing.
pub(crate) fn record_handoff(
    ctx: &mut DecisionContext<'_>,
    task: &TaskId,
    to: AgentId,
    memo: String,
    original_at: Option<Timestamp>,
    amends: Option<Seq>,
) {
    let declared = Declaration::parse(&memo).is_some();
    let fact = Fact::HandoffMade { task: task.clone(), to, declared, amends, original_at };
    ctx.emit(fact, Content::text(memo));
}

/// Puts a task into other hands, unless it is in them.
pub(crate) fn pass(ctx: &mut DecisionContext<'_>, task: &Task, to: &AgentId) {
    if task.assignee.as_ref() != Some(to) || !task.released {
        ctx.emit(Fact::TaskAssigned { task: task.id.clone(), assignee: to.clone() }, Content::NONE);
    }
}

/// Without a `status`, the task keeps the one that it has if it can be taken up at once.
pub fn hand_off(
    ctx: &mut DecisionContext<'_>,
    task: &Task,
    to: &str,
    memo: &str,
    action: &str,
    status: Option<Status>,
) -> Decided<()> {
    let (id, to) = (&task.id, roster::find(&ctx.team, to)?);
    require_own_words("the memo", Some(memo), &Action::HandOff { task: id.clone(), to: Some(to.clone()) })?;
    check_action(action)?;
    task.require_live(&ctx.team, &ctx.actor)?;
    let own = Declaration::of(&ctx.actor.name, Some(id), action);
    if Declaration::is_attempted(memo) && Declaration::parse(memo).is_none() {
        let hint = format!("leave the declaration out, and daicho adds it; or write: {own} | TEXT");
        return Err(Rejection::invalid(
            ErrorCode::BadDeclaration,
            "the memo starts with a malformed declaration",
            hint,
        ));
    }
    let memo = if Declaration::is_attempted(memo) { memo.to_owned() } else { format!("{own} | {memo}") };
    record_handoff(ctx, id, to.clone(), memo, None, None);
    pass(ctx, task, &to);
    ctx.settle();

    let moved = tasks::find(&ctx.state, id.as_str(), None)?;
    if let Some(status) = status {
        // A status is no way past the tasks that are ahead in the recipient's line.
        let jumps_the_line = moved.is_queued() && status.is_under_way();
        return if jumps_the_line { Ok(()) } else { progress::set_status(ctx, &moved, status) };
    }
    let is_back = metadata::get(&ctx.state, id).first_implementer(&ctx.team) == Some(&to);
    let (kept, fact) = match task.status {
        Status::InReview if !is_back => (Status::InReview, Fact::TaskSubmitted { task: id.clone() }),
        Status::InReview | Status::InProgress => (Status::InProgress, Fact::TaskStarted { task: id.clone() }),
        _ => return Ok(()),
    };
    // A status that was only kept must not have the handoff refused: it may be on its way to meet a gate.
    if moved.released && ctx.permits(&fact) { progress::set_status(ctx, &moved, kept) } else { Ok(()) }
}
