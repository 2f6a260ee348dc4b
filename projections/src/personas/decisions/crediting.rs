//! Crediting a reported result to a persona.

use crate::kernel::context::DecisionContext;
use crate::kernel::stamp::Origin;
use crate::personas::{choice, grades, registry};
use crate::work::placement;
use crate::work::results::{Grade, Report};
use crate::work::tasks::{self, Task};
use daicho_journal::{Ending, Fact, Outcome, Pace, Seq, TaskId};

/// How long the assignee has had the task, by the journal's times. Rework is never quicker than the first try.
fn measured(ctx: &DecisionContext<'_>, task: &Task, report: &Report) -> Option<Pace> {
    let spent = match ctx.origin() {
        Origin::Import => report.original_at.filter(|_| task.created_at < ctx.now)?.since(task.created_at),
        _ if task.released => ctx.now.since(task.changed.at),
        _ => return None,
    };
    Some(match spent.as_secs() {
        ..300 => Pace::Short,
        300..=900 => Pace::Medium,
        _ => Pace::Long,
    })
}

/// Whether the actor may report a task that nobody was given: a persona may, and the host that speaks for them.
pub(crate) fn needs_no_assignment(ctx: &DecisionContext<'_>, task: &Task) -> bool {
    let me = &ctx.actor.name;
    let hosts = ctx.team.host.as_ref() == Some(me) && placement::get(&ctx.state, &task.id).is_some();
    task.assignee.is_none() && (hosts || registry::get(&ctx.state, me).is_some())
}

/// Credits the report that is the event `result` to a persona, if it has one.
pub(crate) fn credit(ctx: &mut DecisionContext<'_>, id: &TaskId, report: &Report, result: Seq) {
    let Some(task) = tasks::get(&ctx.state, id).filter(|_| report.outcome != Outcome::Blocked) else { return };
    let Grade { persona, status, quality, duration, domain } = report.grade.clone();
    let placed = placement::get(&ctx.state, id);
    let worn = || {
        [&ctx.actor.name].into_iter().chain(&task.assignee).find_map(|it| registry::worn_by(&ctx.state, &ctx.team, it))
    };
    let hosted = || placed.as_ref().filter(|_| ctx.team.host.as_ref() == Some(&ctx.actor.name));
    let planned = || choice::for_task(&ctx.state, hosted()?).persona;
    let Some(persona) = persona.or_else(|| status.is_none().then(|| worn().or_else(planned))?) else { return };
    let timed =
        || measured(ctx, &task, report).max(grades::get(&ctx.state, id).and_then(|before| before.mark.duration));
    let fact = Fact::ResultGraded {
        task: id.clone(),
        persona,
        result,
        status: status.unwrap_or(if report.outcome == Outcome::Done { Ending::Success } else { Ending::Failure }),
        quality,
        duration: duration.or_else(|| status.is_none().then(timed)?),
        domain: domain.or(placed.and_then(|placed| placed.domain)),
    };
    ctx.emit_as_system(fact);
}
