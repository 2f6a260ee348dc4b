//! Creating, editing and redoing a task.

use super::requests;
use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_own_words, require_text};
use crate::kernel::stamp::Origin;
use crate::work::metadata::{self, TaskMetadata};
use crate::work::placement::{self, Placement};
use crate::work::runs::{self, Run};
use crate::work::tasks::{self, Task};
use crate::work::{self, criteria, dependencies};
use daicho_journal::{AgentId, Content, Fact, RunId, TaskId, TaskName, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub run: Option<String>,
    pub name: Option<TaskName>,
    pub content: Content,
    pub depends_on: Vec<String>,
    pub outputs: Vec<String>,
}

/// A task to be recorded, however it came to be.
#[derive(Clone, Debug, Default)]
pub(crate) struct NewTask {
    pub content: Content,
    pub depends_on: Vec<TaskId>,
    pub outputs: Vec<String>,
    pub redo_of: Option<TaskId>,
    pub original_at: Option<Timestamp>,
}

/// What every task's id starts with, in a team whose ids are unique across runs.
fn series(ctx: &DecisionContext<'_>) -> Option<String> {
    ctx.team.task_ids.as_ref().map(|pattern| pattern.replace("{n}", ""))
}

fn next_unique_name(ctx: &DecisionContext<'_>) -> Option<TaskName> {
    let series = series(ctx)?;
    format!("{series}{}", tasks::next_number(&ctx.state, &series)).parse().ok()
}

pub fn create_task(ctx: &mut DecisionContext<'_>, draft: Draft) -> Decided<Task> {
    let run = match &draft.run {
        Some(typed) if typed == RunId::adhoc().as_str() => RunId::adhoc(),
        Some(typed) => runs::find(&ctx.state, typed).and_then(|run| run.require_open().map(|()| run.id))?,
        None => {
            // A run whose tasks have all ended may only be waiting to be closed.
            let (runs, at_work) = (runs::active(&ctx.state), tasks::runs_with_open_tasks(&ctx.state));
            let is_active = |run: &&Run| run.tasks == 0 || at_work.contains(&run.id);
            let active: Vec<Run> = runs.iter().filter(is_active).cloned().collect();
            runs::only(if active.is_empty() { &runs } else { &active })?
        }
    };
    require_own_words("the task", draft.content.text.as_deref(), &Action::CreateTask(run.clone()))?;
    let next = || TaskName::numbered(tasks::next_number(&ctx.state, &format!("{run}/T")));
    let id = TaskId::new(&run, &draft.name.or_else(|| next_unique_name(ctx)).unwrap_or_else(next));
    if let Some(series) =
        series(ctx).filter(|series| id.name().strip_prefix(series).is_none_or(|number| number.parse::<u16>().is_err()))
    {
        return Err(Rejection::invalid(
            ErrorCode::BadId,
            format!("this team's task ids are like {series}1, not {}", id.name()),
            "leave out `--id`",
        ));
    }
    if tasks::get(&ctx.state, &id).is_some()
        || (series(ctx).is_some() && !tasks::named(&ctx.state, id.name()).is_empty())
    {
        let hint = format!("leave out `--id`, or change it: daicho task edit {id}");
        return Err(Rejection::invalid(ErrorCode::TaskExists, format!("task {id} exists"), hint));
    }

    let depends_on = dependencies::resolve(&ctx.state, &run, &draft.depends_on)?;
    add_task(ctx, &id, NewTask { content: draft.content, depends_on, outputs: draft.outputs, ..NewTask::default() })
}

pub(crate) fn add_task(ctx: &mut DecisionContext<'_>, id: &TaskId, new: NewTask) -> Decided<Task> {
    let NewTask { content, depends_on, outputs, redo_of, original_at } = new;
    requests::imply_run(ctx, &id.run());
    let earlier = redo_of.as_ref().and_then(|earlier| tasks::get(&ctx.state, earlier));
    if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.status.is_live()) {
        ctx.emit(Fact::TaskFailed { task: earlier.id.clone() }, Content::NONE);
    }
    ctx.emit(Fact::TaskCreated { task: id.clone(), depends_on, outputs, redo_of, original_at }, content);
    // A new attempt has the flags of the one before from the start, so that no step of it gets past their gates.
    if let Some(TaskMetadata { flags, adr_refs, noted, described: Some(seq), .. }) =
        earlier.map(|it| metadata::get(&ctx.state, &it.id))
    {
        let (fact, content) = (Fact::TaskProfiled { task: id.clone(), flags, adr_refs, noted }, ctx.state.content(seq));
        ctx.speaking_as(AgentId::system(), |ctx| ctx.emit(fact, content));
    }
    tasks::find(&ctx.state, id.as_str(), None)
}

/// Changes a task's text, prerequisites or outputs. Empty `content` keeps the text.
pub fn edit_task(
    ctx: &mut DecisionContext<'_>,
    task: &Task,
    depends_on: Vec<TaskId>,
    outputs: Vec<String>,
    content: Content,
) -> Decided<()> {
    let id = &task.id;
    if ctx.origin() == Origin::Command {
        task.require_live(&ctx.team, &ctx.actor)?;
    }
    if (&content, &depends_on, &outputs) == (&Content::NONE, &task.depends_on, &task.outputs) {
        return Ok(());
    }
    if content != Content::NONE && ctx.origin() == Origin::Command {
        require_text("the task", content.text.as_deref(), format!("daicho task edit {id} \"WHAT TO DO\""))?;
    }

    ctx.emit(Fact::TaskEdited { task: id.clone(), depends_on, outputs }, content);

    Ok(())
}

/// A new attempt at a task, which takes over its prerequisites, outputs and dependents.
pub fn redo_task(ctx: &mut DecisionContext<'_>, task: &Task, correction: &str, to: Option<&str>) -> Decided<()> {
    let old = &task.id;
    require_own_words("the correction", Some(correction), &Action::Redo(old.clone()))?;
    if let Some(newer) = &task.redone_as {
        let hint = format!("redo the latest attempt: {}", Action::Redo(newer.clone()));
        return Err(Rejection::invalid(ErrorCode::AlreadyRedone, format!("task {old} was redone as {newer}"), hint));
    }
    runs::find(&ctx.state, old.run().as_str())?.require_open()?;

    let stem = old.as_str().strip_suffix(&format!("-{}", task.attempt)).filter(|_| task.attempt > 1);
    let mut ids = (task.attempt + 1..).map(|attempt| format!("{}-{attempt}", stem.unwrap_or(old.as_str())));
    let unique = next_unique_name(ctx).map(|name| TaskId::new(&old.run(), &name).to_string());
    let id = unique.or_else(|| ids.find(|id| ctx.state.get::<Task>(id).is_none())).unwrap_or_default();
    let id: TaskId =
        id.parse().map_err(|bad| Rejection::invalid(ErrorCode::BadId, format!("{bad}"), "create a new task"))?;
    let before = ctx.state.content(task.described);
    let (kept, original) = (criteria::of(&before), before.text.unwrap_or_default());
    let text = ctx.say("redo-text", &[("task", old), ("correction", &correction)]);
    let content = Content { title: before.title, ..Content::text(format!("{original}\n\n{text}")) };
    let content = criteria::with(content, kept);
    let (depends_on, outputs) = (task.depends_on.clone(), task.outputs.clone());
    let new =
        add_task(ctx, &id, NewTask { content, depends_on, outputs, redo_of: Some(old.clone()), original_at: None })?;
    if let Some(assignee) = to.or(task.assignee.as_ref().map(AgentId::as_str)) {
        work::assign(ctx, &new, assignee)?;
    }

    Ok(())
}

pub fn place(ctx: &mut DecisionContext<'_>, task: &TaskId, placement: Placement) {
    if placement::get(&ctx.state, task).as_ref() != Some(&placement) {
        let Placement { wave, domain, risk, persona } = placement;
        ctx.emit(Fact::TaskPlaced { task: task.clone(), wave, domain, risk, persona }, Content::NONE);
    }
}
