//! Personas, plans in waves and results that grade themselves, in saved files.

use super::captures;
use super::requests::{self, RunClaim};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::kernel::text::shorten;
use crate::kernel::violation::Rule;
use crate::personas::{self, Definition};
use crate::review::{self, Plan};
use crate::work::placement::Placement;
use crate::work::results::{self, Report};
use crate::work::tasks::{self, Status, Task};
use crate::work::{self, NewTask};
use daicho_journal::{AgentId, Content, Evolution, Fact, Outcome, RunId, Seq, TaskId, TaskName};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub enum PersonaClaim {
    Definition(Definition),
    Snapshot {
        persona: AgentId,
        generation: u32,
    },
    /// The persona's file is a copy of the snapshot at this path. It follows the file's definition.
    Restored {
        persona: AgentId,
        snapshot: String,
    },
    Example {
        domain: String,
        name: String,
    },
    Settings(Evolution),
    Request {
        run: RunId,
        text: String,
    },
    /// Prerequisites come before the subtasks that need them.
    Plan {
        run: RunId,
        plan: Plan,
        subtasks: Vec<Subtask>,
    },
    /// `task` is what its file is named after, and `label` the id that it gives itself.
    Result {
        task: TaskId,
        label: Option<TaskName>,
        persona: Option<String>,
        report: Report,
    },
    /// Says only whether a file's persona is known. It is apart so that the result is kept either way.
    Known(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subtask {
    pub id: TaskId,
    pub content: Content,
    pub depends_on: Vec<TaskId>,
    pub outputs: Vec<String>,
    pub placement: Placement,
}

pub(super) fn take(ctx: &mut DecisionContext<'_>, claim: PersonaClaim) -> Decided<()> {
    match claim {
        PersonaClaim::Definition(definition) => personas::define(ctx, definition)?,
        PersonaClaim::Snapshot { persona, generation } => personas::note_snapshot(ctx, persona, generation),
        PersonaClaim::Restored { persona, snapshot }
            if personas::get(&ctx.state, &persona).is_some_and(|it| it.outgrown) =>
        {
            let message =
                format!("it is a copy of {snapshot}, and copying a snapshot does not roll back a persona's figures");
            let hint = format!("to restore that snapshot, run: daicho persona add {snapshot} --replace");
            return Err(Rejection::invalid(ErrorCode::PersonaExists, message, hint));
        }
        PersonaClaim::Restored { .. } => {}
        PersonaClaim::Example { domain, name } => personas::note_example(ctx, domain, name),
        PersonaClaim::Settings(given) => personas::record_settings(ctx, given),
        PersonaClaim::Request { run, text } => {
            requests::take(
                ctx,
                RunClaim { id: run, content: Content::text(text), status: None, at: None, shares_id: false },
                true,
            )?;
        }
        PersonaClaim::Plan { run, plan, subtasks } => take_plan(ctx, &run, plan, subtasks)?,
        PersonaClaim::Result { task, label, persona, mut report } => {
            let known = persona.as_ref().and_then(|name| personas::named(&ctx.state, name)).map(|it| it.id);
            // An unknown id is credited all the same, and counts if that persona is added before the run evolves.
            report.grade.persona = known.or_else(|| persona?.parse().ok());
            take_result(ctx, &task, label, report)?;
        }
        PersonaClaim::Known(name) if personas::named(&ctx.state, &name).is_none() => {
            let message = format!("there is no persona {:?}, so it is left out", shorten(&name, 60));
            return Err(Rejection::invalid(
                ErrorCode::UnknownPersona,
                message,
                "name one that `daicho persona list` shows",
            ));
        }
        PersonaClaim::Known(_) => {}
    }
    Ok(())
}

/// Puts a definition in the place of a persona's `file`, which ends that file's warnings.
pub fn replace_persona(ctx: &mut DecisionContext<'_>, definition: Definition, file: &str) -> Decided<()> {
    personas::replace(ctx, definition)?;
    if captures::get(&ctx.state, file).is_some_and(|captured| captured.broken.is_some()) {
        // Otherwise the unreadable version would be kept in place.
        ctx.emit_as_system(Fact::FileRemoved { path: file.into() });
    }
    work::report_on_file(ctx, file, &ctx.me(), &[]);
    Ok(())
}

/// Records that the dialect's settings file is gone, which returns to the defaults.
pub fn remove_settings(ctx: &mut DecisionContext<'_>, file: &str) {
    if captures::get(&ctx.state, file).is_some() {
        ctx.emit_as_system(Fact::FileRemoved { path: file.into() });
        work::report_on_file(ctx, file, &AgentId::operator(), &[]);
    }
    ctx.as_system(|ctx| personas::record_settings(ctx, Evolution::default()));
}

fn take_plan(ctx: &mut DecisionContext<'_>, run: &RunId, plan: Plan, subtasks: Vec<Subtask>) -> Decided<()> {
    work::imply_run(ctx, run);
    if Rule::PlanApproval.is_on(&ctx.team) && ctx.origin() != Origin::Import {
        review::submit_plan(ctx, plan, &[run.to_string()], None)?;
    }
    let mut dropped = tasks::of_run(&ctx.state, run);
    let planned = BTreeSet::from_iter(subtasks.iter().map(|it| &it.id));
    let was_planned = |task: &Task| ctx.state.event(task.created).is_some_and(|event| event.source.is_some());
    dropped.retain(|task| task.status == Status::Todo && !planned.contains(&task.id) && was_planned(task));
    dropped.iter().try_for_each(|task| work::cancel_task(ctx, task, Content::NONE))?;
    for Subtask { id, content, depends_on, outputs, placement } in subtasks {
        match tasks::get(&ctx.state, &id) {
            Some(task) if task.status == Status::Todo => {
                let content = if ctx.state.content(task.described) == content { Content::NONE } else { content };
                work::edit_task(ctx, &task, depends_on, outputs, content)?;
            }
            // Unless it was taken out of the plan earlier, and now is back in it.
            Some(task) if task.status != Status::Cancelled || task.changed.origin != Origin::File => {}
            _ => {
                work::add_task(ctx, &id, NewTask { content, depends_on, outputs, ..NewTask::default() })?;
            }
        }
        work::place(ctx, &id, placement);
    }
    Ok(())
}

/// The path of the file that an event was read from.
fn read_from(state: &State<'_>, capture: Option<Seq>) -> Option<String> {
    match state.event(capture?)?.fact {
        Fact::FileCaptured { path, .. } | Fact::FilePatched { path, .. } => Some(path),
        _ => None,
    }
}

/// Each file is one result. It is of the task that it names, unless another file has been that task's result.
fn take_result(
    ctx: &mut DecisionContext<'_>,
    by_file: &TaskId,
    label: Option<TaskName>,
    report: Report,
) -> Decided<()> {
    let state = &ctx.state;
    let is_this_file =
        |seq| read_from(state, state.event(seq).and_then(|it| it.source)) == read_from(state, ctx.source);
    let labelled = label.and_then(|name| tasks::get(state, &TaskId::new(&by_file.run(), &name)));
    let task = match tasks::get(state, by_file).or(labelled.filter(|task| task.result.is_none_or(is_this_file))) {
        Some(task) => task,
        None => work::add_task(ctx, by_file, NewTask::default())?,
    };
    let latest = task.result.and_then(|seq| results::get(&ctx.state, seq));
    if latest.is_some_and(|latest| latest.report.digest == report.digest) {
        return Ok(());
    }
    let names = report.grade.persona.as_ref().map(|id| personas::wearers(&ctx.team, id)).unwrap_or_default();
    let own = task.assignee.clone().filter(|assignee| names.is_empty() || names.contains(assignee));
    let (author, outcome) = (own.or(names.into_iter().next()).unwrap_or(ctx.me()), report.outcome);
    ctx.speaking_as(author.clone(), |ctx| {
        if task.status.is_live() && task.assignee.as_ref() != Some(&author) {
            ctx.emit(Fact::TaskClaimed { task: task.id.clone() }, Content::NONE);
        }
        review::record_result(ctx, &task.id, report);
        let agrees = task.status == if outcome == Outcome::Done { Status::Done } else { Status::Failed };
        // A corrected result moves a task that has ended.
        if !agrees && !task.status.is_live() {
            review::conclude(ctx, &task.id, outcome);
        }
    });
    Ok(())
}
