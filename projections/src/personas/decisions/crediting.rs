//! Crediting a reported result to an agent, its model and its persona.

use crate::kernel::context::DecisionContext;
use crate::kernel::stamp::Origin;
use crate::personas::{choice, grades, registry};
use crate::team::roster;
use crate::work::placement;
use crate::work::results::{self, Grade, Report};
use crate::work::tasks::{self, Task};
use daicho_journal::{AgentId, Ending, Fact, Outcome, Pace, Role, Seq, TaskId};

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
    task.assignee.is_none() && (hosts || registry::get(&ctx.state, me).is_some_and(|persona| !persona.implied))
}

/// Who did the work. Whoever directs it may report in the assignee's place.
fn worker(ctx: &DecisionContext<'_>, task: &Task) -> AgentId {
    match &task.assignee {
        Some(assignee) if roster::directs(&ctx.team, &ctx.actor.name) => assignee.clone(),
        _ => results::author(&ctx.state, &ctx.team, task),
    }
}

/// The persona that a report names, else the one that its worker has. A worker with none is its own.
fn persona(ctx: &DecisionContext<'_>, task: &Task, worker: &AgentId, grade: &Grade) -> Option<AgentId> {
    let (state, team) = (&ctx.state, &*ctx.team);
    let is_worker = team.agent(worker).is_some_and(|agent| agent.role == Role::Worker);
    let own = || is_worker.then(|| registry::worn_by(state, team, worker).unwrap_or(worker.clone()));
    let worn = || [&ctx.actor.name].into_iter().chain(&task.assignee).find_map(|it| registry::worn_by(state, team, it));
    let hosted = || placement::get(state, &task.id).filter(|_| team.host.as_ref() == Some(&ctx.actor.name));
    let planned = || choice::for_task(state, &hosted()?).persona;
    grade.persona.clone().or_else(own).or_else(|| grade.status.is_none().then(|| worn().or_else(planned))?)
}

/// Credits the report that is the event `result`.
pub(crate) fn credit(ctx: &mut DecisionContext<'_>, id: &TaskId, report: &Report, result: Seq) {
    let Some(task) = tasks::get(&ctx.state, id).filter(|_| report.outcome != Outcome::Blocked) else { return };
    let Grade { status, quality, duration, domain, .. } = report.grade.clone();
    let worker = worker(ctx, &task);
    let persona = persona(ctx, &task, &worker, &report.grade);
    let before = grades::get(&ctx.state, id).filter(|before| Some(&before.persona) == persona.as_ref());
    let measured = measured(ctx, &task, report).max(before.and_then(|before| before.mark.measured));
    // Adopted files do not say what ran then.
    let (cli, model) = ctx.running(&worker).filter(|_| ctx.origin() != Origin::Import).unzip();
    let fact = Fact::ResultCredited {
        task: id.clone(),
        result,
        agent: persona.clone().filter(|_| ctx.team.host.as_ref() == Some(&worker)).unwrap_or(worker),
        persona,
        cli,
        model: model.flatten(),
        status: status.unwrap_or(if report.outcome == Outcome::Done { Ending::Success } else { Ending::Failure }),
        quality,
        duration: duration.or(measured.filter(|_| status.is_none())),
        measured,
        domain: domain.or_else(|| placement::get(&ctx.state, id)?.domain),
    };
    ctx.emit_as_system(fact);
}
