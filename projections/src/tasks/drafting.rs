//! Creating, editing and redoing a task.

use super::progress::tell_of_failures;
use super::{Named, Status, Task, find, get, named, open};
use crate::rules::Rule;
use crate::runs::{self, Run};
use crate::state::{Counter, Stored};
use crate::turn::require_text;
use crate::{
    Decided, DecisionContext, Origin, Rejection, Violation, assignment, dependencies, dossiers, reviews, roster,
};
use daicho_journal::{AgentId, Content, Fact, Role, RunId, TaskId, TaskName, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub run: Option<String>,
    pub name: Option<TaskName>,
    pub content: Content,
    pub depends_on: Vec<String>,
    pub outputs: Vec<String>,
}

/// What every task's id starts with, in a team whose ids are unique across runs.
fn series(ctx: &DecisionContext<'_>) -> Option<String> {
    ctx.team.task_ids.as_ref().map(|pattern| pattern.replace("{n}", ""))
}

fn next_unique_name(ctx: &DecisionContext<'_>) -> Option<TaskName> {
    let series = series(ctx)?;
    format!("{series}{}", Counter::next(&ctx.state, Named::TABLE, &series)).parse().ok()
}

pub fn create(ctx: &mut DecisionContext<'_>, draft: Draft) -> Decided<Task> {
    require_text("the task", draft.content.text.as_deref(), "daicho task create \"WHAT TO DO\"")?;
    let run = match &draft.run {
        Some(typed) if typed == RunId::adhoc().as_str() => RunId::adhoc(),
        Some(typed) => runs::find(&ctx.state, typed).and_then(|run| run.require_open().map(|()| run.id))?,
        None => {
            // A run whose tasks have all ended may only be waiting to be closed.
            let (runs, live) = (runs::open(&ctx.state), open(&ctx.state));
            let is_active = |run: &&Run| run.tasks == 0 || live.iter().any(|task| task.id.run() == run.id);
            let active: Vec<Run> = runs.iter().filter(is_active).cloned().collect();
            runs::only(if active.is_empty() { &runs } else { &active })?
        }
    };
    let next = || TaskName::numbered(Counter::next(&ctx.state, Task::TABLE, &format!("{run}/T")));
    let id = TaskId::new(&run, &draft.name.or_else(|| next_unique_name(ctx)).unwrap_or_else(next));
    if let Some(series) =
        series(ctx).filter(|series| id.name().strip_prefix(series).is_none_or(|number| number.parse::<u16>().is_err()))
    {
        return Err(Rejection::invalid(
            "bad_id",
            format!("this team's task ids are like {series}1, not {}", id.name()),
            "leave out `--id`",
        ));
    }
    if get(&ctx.state, &id).is_some() || (series(ctx).is_some() && !named(&ctx.state, id.name()).is_empty()) {
        let hint = format!("leave out `--id`, or change it: daicho task edit {id}");
        return Err(Rejection::invalid("task_exists", format!("task {id} exists"), hint));
    }
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "create tasks", |violation| violation.on_run(&run));
    let depends_on = dependencies::resolve(&ctx.state, &run, &draft.depends_on)?;
    add(ctx, &id, depends_on, draft.outputs, None, None, draft.content)
}

/// Records a task, however it came to be.
pub(crate) fn add(
    ctx: &mut DecisionContext<'_>,
    id: &TaskId,
    depends_on: Vec<TaskId>,
    outputs: Vec<String>,
    redo_of: Option<TaskId>,
    original_at: Option<Timestamp>,
    content: Content,
) -> Decided<Task> {
    runs::imply(ctx, &id.run());
    let earlier = redo_of.as_ref().and_then(|earlier| get(&ctx.state, earlier));
    if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.status.is_live()) {
        reviews::withdraw_for_task(ctx, &earlier.id);
        ctx.emit(Fact::TaskFailed { task: earlier.id.clone() }, Content::NONE);
    }
    dependencies::check(ctx, id, &depends_on, &[]);
    check_outputs(ctx, id, &outputs);
    ctx.emit(Fact::TaskCreated { task: id.clone(), depends_on, outputs, redo_of, original_at }, content);
    runs::start(ctx, &id.run());
    let task = find(&ctx.state, id.as_str(), None)?;
    if let Some(earlier) = earlier {
        // A redo is no way round the gates.
        ctx.speaking_as(AgentId::system(), |ctx| dossiers::inherit(ctx, &earlier.id, id));
        dependencies::redirect(ctx, &earlier.id, id);
        // An attempt that ended as `failed` was told of then.
        if earlier.status != Status::Failed {
            tell_of_failures(ctx, &earlier);
        }
    }
    Ok(task)
}

/// A path in one spelling, so that `./a//b` and `a/c/../b` are the same file.
fn plain_path(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts
}

pub(crate) fn check_outputs(ctx: &mut DecisionContext<'_>, id: &TaskId, outputs: &[String]) {
    if outputs.is_empty() {
        return;
    }
    for other in open(&ctx.state).iter().filter(|other| other.id != *id && other.status.is_live()) {
        let shared = |path: &&String| other.outputs.iter().any(|theirs| plain_path(theirs) == plain_path(path));
        if let Some(path) = outputs.iter().find(shared) {
            let message = format!("{path} is already the output of {}, which is {}", other.id, other.status);
            let hint = format!("name another file, or wait until {} has ended", other.id);
            ctx.violation(Rule::OutputConflict, |rule| Violation::new(rule, message, hint).on_task(id));
        }
    }
}

/// Changes a task's text, prerequisites or outputs. Empty `content` keeps the text.
pub fn edit(
    ctx: &mut DecisionContext<'_>,
    task: &Task,
    depends_on: Vec<TaskId>,
    outputs: Vec<String>,
    content: Content,
) -> Decided<()> {
    let id = &task.id;
    if ctx.origin() == Origin::Command {
        task.require_live()?;
    }
    if (&content, &depends_on, &outputs) == (&Content::NONE, &task.depends_on, &task.outputs) {
        return Ok(());
    }
    if content != Content::NONE && ctx.origin() == Origin::Command {
        require_text("the task", content.text.as_deref(), &format!("daicho task edit {id} \"WHAT TO DO\""))?;
    }
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "edit tasks", |violation| violation.on_task(id));
    dependencies::check(ctx, id, &depends_on, &task.depends_on);
    if outputs != task.outputs {
        check_outputs(ctx, id, &outputs);
    }
    ctx.emit(Fact::TaskEdited { task: id.clone(), depends_on, outputs }, content);
    dependencies::reconsider(ctx, id);
    Ok(())
}

/// A new attempt at a task, which takes over its prerequisites, outputs and dependents.
pub fn redo(ctx: &mut DecisionContext<'_>, task: &Task, correction: &str, to: Option<&str>) -> Decided<()> {
    let old = &task.id;
    require_text("the correction", Some(correction), &format!("daicho task redo {old} \"WHAT TO CORRECT\""))?;
    if let Some(newer) = &task.redone_as {
        let hint = format!("redo the latest attempt: daicho task redo {newer} \"WHAT TO CORRECT\"");
        return Err(Rejection::invalid("already_redone", format!("task {old} was redone as {newer}"), hint));
    }
    runs::find(&ctx.state, old.run().as_str())?.require_open()?;
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "redo tasks", |violation| violation.on_task(old));
    let stem = old.as_str().strip_suffix(&format!("-{}", task.attempt)).filter(|_| task.attempt > 1);
    let mut ids = (task.attempt + 1..).map(|attempt| format!("{}-{attempt}", stem.unwrap_or(old.as_str())));
    let unique = next_unique_name(ctx).map(|name| TaskId::new(&old.run(), &name).to_string());
    let id = unique.or_else(|| ids.find(|id| ctx.state.get::<Task>(id).is_none())).unwrap_or_default();
    let id: TaskId = id.parse().map_err(|bad| Rejection::invalid("bad_id", format!("{bad}"), "create a new task"))?;
    let before = ctx.state.content(task.described);
    let original = before.text.unwrap_or_default();
    let text = ctx.say("redo-text", &[("task", old), ("correction", &correction)]);
    let content = Content { title: before.title, ..Content::text(format!("{original}\n\n{text}")) };
    let new = add(ctx, &id, task.depends_on.clone(), task.outputs.clone(), Some(old.clone()), None, content)?;
    if let Some(assignee) = to.or(task.assignee.as_ref().map(AgentId::as_str)) {
        assignment::assign(ctx, &new, assignee)?;
    }
    assignment::settle(ctx, task.assignee.as_ref());
    reviews::advance(ctx);
    Ok(())
}
