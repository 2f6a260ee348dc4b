//! Reports in saved files.

use super::{ClaimState, TaskRef};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Origin;
use crate::kernel::text::closest;
use crate::review::{self, rounds};
use crate::work::results::{self, Report};
use crate::work::tasks::{self, Status};
use crate::work::{queues, runs};
use daicho_journal::{Content, Fact, Outcome};

#[derive(Clone, Debug, PartialEq)]
pub struct ResultClaim {
    pub task: TaskRef,
    pub report: Report,
}

/// A report on an unknown task, with nearly the id of the one that its author holds, is not guessed to be either.
fn require_no_slip(ctx: &DecisionContext<'_>, named: &TaskRef) -> Decided<()> {
    let held = named.worker.as_ref().and_then(|worker| queues::shown(&ctx.state, worker));
    let is_run_unknown = named.run.as_ref().is_some_and(|run| runs::get(&ctx.state, run).is_none());
    let held = held.filter(|task| task.status.is_live() || is_run_unknown);
    let Some((name, held)) = named.name.as_ref().zip(held).filter(|_| ctx.origin() != Origin::Import) else {
        return Ok(());
    };
    let is_anothers = named.run.is_none() && !tasks::named(&ctx.state, name.as_str()).is_empty();
    if named.known(&ctx.state).is_none() && !is_anothers && closest(name.as_str(), [held.id.name()]).is_some() {
        let (run, own) = (named.run.as_ref().map(|run| format!(" in {run}")).unwrap_or_default(), &held.id);
        let hint = format!("if you mean your own, write `task_id: {}` and `parent_cmd: {}`", own.name(), own.run());
        return Err(Rejection::invalid(ErrorCode::UnknownTask, format!("there is no task {name}{run}"), hint));
    }
    Ok(())
}

/// A task that only its own file called done is not done once its report is in doubt.
pub(super) fn take_unclear(ctx: &mut DecisionContext<'_>, named: &TaskRef) {
    let unreported = named.known(&ctx.state).filter(|task| task.status == Status::Done && task.result.is_none());
    if let Some(task) = unreported.filter(|task| task.changed.origin == Origin::File && !task.run_has_ended(&ctx.state))
    {
        ctx.emit_as_system(Fact::TaskReturned { task: task.id });
    }
}

pub(super) fn take(ctx: &mut DecisionContext<'_>, claim: ResultClaim, fresh: bool) -> Decided<ClaimState> {
    let ResultClaim { task: named, report } = claim;
    require_no_slip(ctx, &named)?;
    let task = named.known_or_implied(ctx, report.original_at)?;
    let latest = task.result.and_then(|seq| results::get(&ctx.state, seq));
    let rendered = latest.as_ref().is_some_and(|latest| {
        let same_time = report.original_at.is_some_and(|at| at.utc().timestamp() == latest.at.utc().timestamp());
        let Report { digest, outcome, content, .. } = &latest.report;
        digest.is_none() && same_time && *outcome == report.outcome && content.text == report.content.text
    });
    if rendered || report.digest.as_ref().is_some_and(|digest| task.digests.contains(digest)) {
        let is_latest = rendered || latest.as_ref().is_some_and(|latest| latest.report.digest == report.digest);
        let in_slot = queues::get(&ctx.state, &ctx.actor.name).result == task.result;
        return Ok(if is_latest && in_slot { ClaimState::Current } else { ClaimState::Outdated });
    }
    let is_earlier = latest.as_ref().is_some_and(|latest| report.original_at.is_some_and(|at| at < latest.at));
    if is_earlier && !fresh && ctx.origin() != Origin::Import && task.status.is_live() {
        return Ok(ClaimState::Outdated);
    }
    // Saving it again, as with a new time, must not take a result out of its reviewer's hands.
    let says_the_same = |known: &Report| {
        (known.outcome, &known.content, &known.outputs) == (report.outcome, &report.content, &report.outputs)
    };
    if task.status == Status::InReview && latest.is_some_and(|latest| says_the_same(&latest.report)) {
        return Ok(ClaimState::Current);
    }
    // Overwritten in its slot before its report was seen.
    let overtaken = task.status == Status::Cancelled && task.changed.origin == Origin::File && task.result.is_none();
    let history = ctx.origin() == Origin::Import && !task.released;
    if history && task.status.is_live() && report.outcome == Outcome::Done {
        review::record_result(ctx, &task.id, report);
        ctx.emit(Fact::TaskCompleted { task: task.id }, Content::NONE);
    } else if task.status.is_live() {
        review::report(ctx, &task, report)?;
    } else if overtaken && report.outcome == Outcome::Done {
        review::record_result(ctx, &task.id, report);
        review::conclude(ctx, &task.id, Outcome::Done);
    } else {
        // A worker that corrects its report is believed, unless a reviewer has approved the work.
        let corrects = task.result.is_none()
            || (!is_earlier
                && ctx.origin() != Origin::Import
                && !rounds::approves(&ctx.state, &task)
                && !task.run_has_ended(&ctx.state));
        let (falls_short, outcome) =
            (task.status == Status::Done && corrects && report.outcome != Outcome::Done, report.outcome);
        review::record_result(ctx, &task.id, report);
        if falls_short {
            let task = task.id;
            ctx.emit(
                if outcome == Outcome::Failed { Fact::TaskFailed { task } } else { Fact::TaskBlocked { task } },
                Content::NONE,
            );
        }
    }
    Ok(ClaimState::Current)
}
