//! Reporting a task's result, and sending it for review.

use super::requesting::{self, RoundRequest};
use crate::code::settings::is_verified;
use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_own_words};
use crate::kernel::stamp::Origin;
use crate::kernel::violation::Rule;
use crate::personas;
use crate::review::rounds::{self, Subject};
use crate::team::roster;
use crate::work::results::{self, Report};
use crate::work::tasks::{self, Status, Task};
use daicho_journal::{Content, Fact, Outcome, TaskId};

pub(crate) fn record_result(ctx: &mut DecisionContext<'_>, task: &TaskId, report: Report) {
    let Report { outcome, content, outputs, digest, original_at, .. } = report.clone();
    let seq = ctx.emit(Fact::ResultReported { task: task.clone(), outcome, outputs, digest, original_at }, content);
    personas::credit(ctx, task, &report, seq);
}

pub fn report(ctx: &mut DecisionContext<'_>, task: &Task, report: Report) -> Decided<()> {
    let (id, claim) = (&task.id, Fact::TaskClaimed { task: task.id.clone() });
    if ctx.origin() == Origin::Command {
        require_own_words("the report", report.content.text.as_deref(), &Action::Report(id.clone()))?;
        task.require_live(&ctx.team, &ctx.actor)?;
    }
    if personas::needs_no_assignment(ctx, task) {
        ctx.emit(claim, Content::NONE);
        record_result(ctx, id, report);
    } else {
        record_result(ctx, id, report);
        // Only a lenient team lets this through, and the task is then the reporter's.
        if task.assignee.is_none() {
            ctx.emit(claim, Content::NONE);
        }
    }
    Ok(())
}

/// Moves a task to where its latest result puts it.
pub(crate) fn conclude(ctx: &mut DecisionContext<'_>, id: &TaskId, outcome: Outcome) {
    let task = || id.clone();
    match outcome {
        // Its review starts when its checks have passed.
        Outcome::Done if tasks::get(&ctx.state, id).is_some_and(|task| is_verified(&ctx.state, &ctx.team, &task)) => {
            ctx.emit_as_system(Fact::TaskSubmitted { task: task() });
            rounds::of_task(&ctx.state, id).iter().for_each(|round| requesting::withdraw_round(ctx, round));
        }
        Outcome::Done if Rule::ResultReview.is_on(&ctx.team) => {
            ctx.emit_as_system(Fact::TaskSubmitted { task: task() });
            // A team that passes its files on by hand also asks for the review itself.
            if ctx.origin() == Origin::Command || (ctx.origin() == Origin::File && ctx.team.edits_wake) {
                let _ = requesting::open_round(ctx, RoundRequest::new(Subject::Task(task()), ctx.me()));
            } else if let Some(round) = rounds::of_task(&ctx.state, id) {
                requesting::withdraw_round(ctx, &round);
            }
        }
        Outcome::Done => {
            if !ctx.emit_if_permitted(Fact::TaskCompleted { task: task() }) {
                // The report stands, and the task waits in review for its gates.
                ctx.emit_as_system(Fact::TaskSubmitted { task: task() });
            }
        }
        Outcome::Failed => ctx.emit_as_system(Fact::TaskFailed { task: task() }),
        Outcome::Blocked => ctx.emit_as_system(Fact::TaskBlocked { task: task() }),
    }
}

/// Sends a task's latest result for review, where reporting did not do so by itself.
pub fn request_review(ctx: &mut DecisionContext<'_>, task: &Task, reviewer: Option<&str>) -> Decided<()> {
    let id = &task.id;
    let reviewer = reviewer.map(|name| roster::find(&ctx.team, name)).transpose()?;
    if task.result.is_none() || !matches!(task.status, Status::InReview | Status::Done) {
        let hint = results::how_to_get_one(task, &ctx.actor.name);
        return Err(Rejection::invalid(ErrorCode::NoResult, format!("task {id} has no result to review"), hint));
    }
    let author = results::author(&ctx.state, &ctx.team, task);
    requesting::open_round(ctx, RoundRequest { reviewer, ..RoundRequest::new(Subject::Task(id.clone()), author) })
        .map(drop)
}
