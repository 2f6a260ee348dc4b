//! Creating, editing and redoing a task.

use super::progress::tell_of_failures;
use super::{Named, Status, Task, find, get, named, open};
use crate::rules::Rule;
use crate::runs::{self, Run};
use crate::state::{Counter, Stored};
use crate::turn::require_text;
use crate::{Breach, Decided, Origin, Rejection, Turn, assignment, dependencies, dossiers, reviews, roster};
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
fn series(turn: &Turn<'_>) -> Option<String> {
    turn.team.task_ids.as_ref().map(|pattern| pattern.replace("{n}", ""))
}

fn next_unique_name(turn: &Turn<'_>) -> Option<TaskName> {
    let series = series(turn)?;
    format!("{series}{}", Counter::next(&turn.state, Named::TABLE, &series)).parse().ok()
}

pub fn create(turn: &mut Turn<'_>, draft: Draft) -> Decided<Task> {
    require_text("the task", draft.content.text.as_deref(), "daicho task create \"WHAT TO DO\"")?;
    let run = match &draft.run {
        Some(typed) if typed == RunId::adhoc().as_str() => RunId::adhoc(),
        Some(typed) => runs::find(&turn.state, typed).and_then(|run| run.require_open().map(|()| run.id))?,
        None => {
            // A run whose tasks have all ended may only be waiting to be closed.
            let (runs, live) = (runs::open(&turn.state), open(&turn.state));
            let is_active = |run: &&Run| run.tasks == 0 || live.iter().any(|task| task.id.run() == run.id);
            let active: Vec<Run> = runs.iter().filter(is_active).cloned().collect();
            runs::only(if active.is_empty() { &runs } else { &active })?
        }
    };
    let next = || TaskName::numbered(Counter::next(&turn.state, Task::TABLE, &format!("{run}/T")));
    let id = TaskId::new(&run, &draft.name.or_else(|| next_unique_name(turn)).unwrap_or_else(next));
    if let Some(series) =
        series(turn).filter(|series| id.name().strip_prefix(series).is_none_or(|number| number.parse::<u16>().is_err()))
    {
        return Err(Rejection::invalid(
            "bad_id",
            format!("this team's task ids are like {series}1, not {}", id.name()),
            "leave out `--id`",
        ));
    }
    if get(&turn.state, &id).is_some() || (series(turn).is_some() && !named(&turn.state, id.name()).is_empty()) {
        let hint = format!("leave out `--id`, or change it: daicho task edit {id}");
        return Err(Rejection::invalid("task_exists", format!("task {id} exists"), hint));
    }
    roster::require_role(turn, &[Role::Lead, Role::Manager], "create tasks", |breach| breach.on_run(&run));
    let depends_on = dependencies::resolve(&turn.state, &run, &draft.depends_on)?;
    add(turn, &id, depends_on, draft.outputs, None, None, draft.content)
}

/// Records a task, however it came to be.
pub(crate) fn add(
    turn: &mut Turn<'_>,
    id: &TaskId,
    depends_on: Vec<TaskId>,
    outputs: Vec<String>,
    redo_of: Option<TaskId>,
    original_at: Option<Timestamp>,
    content: Content,
) -> Decided<Task> {
    runs::imply(turn, &id.run());
    let earlier = redo_of.as_ref().and_then(|earlier| get(&turn.state, earlier));
    if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.status.is_live()) {
        reviews::withdraw_for_task(turn, &earlier.id);
        turn.emit(Fact::TaskFailed { task: earlier.id.clone() }, Content::NONE);
    }
    dependencies::check(turn, id, &depends_on, &[]);
    check_outputs(turn, id, &outputs);
    turn.emit(Fact::TaskCreated { task: id.clone(), depends_on, outputs, redo_of, original_at }, content);
    runs::start(turn, &id.run());
    let task = find(&turn.state, id.as_str(), None)?;
    if let Some(earlier) = earlier {
        // A redo is no way round the gates.
        turn.speaking_as(AgentId::system(), |turn| dossiers::inherit(turn, &earlier.id, id));
        dependencies::redirect(turn, &earlier.id, id);
        // An attempt that ended as `failed` was told of then.
        if earlier.status != Status::Failed {
            tell_of_failures(turn, &earlier);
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

pub(crate) fn check_outputs(turn: &mut Turn<'_>, id: &TaskId, outputs: &[String]) {
    if outputs.is_empty() {
        return;
    }
    for other in open(&turn.state).iter().filter(|other| other.id != *id && other.status.is_live()) {
        let shared = |path: &&String| other.outputs.iter().any(|theirs| plain_path(theirs) == plain_path(path));
        if let Some(path) = outputs.iter().find(shared) {
            let message = format!("{path} is already the output of {}, which is {}", other.id, other.status);
            let hint = format!("name another file, or wait until {} has ended", other.id);
            turn.breach(Rule::OutputConflict, |rule| Breach::new(rule, message, hint).on_task(id));
        }
    }
}

/// Changes a task's text, prerequisites or outputs. Empty `content` keeps the text.
pub fn edit(
    turn: &mut Turn<'_>,
    task: &Task,
    depends_on: Vec<TaskId>,
    outputs: Vec<String>,
    content: Content,
) -> Decided<()> {
    let id = &task.id;
    if turn.origin() == Origin::Command {
        task.require_live()?;
    }
    if (&content, &depends_on, &outputs) == (&Content::NONE, &task.depends_on, &task.outputs) {
        return Ok(());
    }
    if content != Content::NONE && turn.origin() == Origin::Command {
        require_text("the task", content.text.as_deref(), &format!("daicho task edit {id} \"WHAT TO DO\""))?;
    }
    roster::require_role(turn, &[Role::Lead, Role::Manager], "edit tasks", |breach| breach.on_task(id));
    dependencies::check(turn, id, &depends_on, &task.depends_on);
    if outputs != task.outputs {
        check_outputs(turn, id, &outputs);
    }
    turn.emit(Fact::TaskEdited { task: id.clone(), depends_on, outputs }, content);
    dependencies::reconsider(turn, id);
    Ok(())
}

/// A new attempt at a task, which takes over its prerequisites, outputs and dependents.
pub fn redo(turn: &mut Turn<'_>, task: &Task, correction: &str, to: Option<&str>) -> Decided<()> {
    let old = &task.id;
    require_text("the correction", Some(correction), &format!("daicho task redo {old} \"WHAT TO CORRECT\""))?;
    if let Some(newer) = &task.redone_as {
        let hint = format!("redo the latest attempt: daicho task redo {newer} \"WHAT TO CORRECT\"");
        return Err(Rejection::invalid("already_redone", format!("task {old} was redone as {newer}"), hint));
    }
    runs::find(&turn.state, old.run().as_str())?.require_open()?;
    roster::require_role(turn, &[Role::Lead, Role::Manager], "redo tasks", |breach| breach.on_task(old));
    let stem = old.as_str().strip_suffix(&format!("-{}", task.attempt)).filter(|_| task.attempt > 1);
    let mut ids = (task.attempt + 1..).map(|attempt| format!("{}-{attempt}", stem.unwrap_or(old.as_str())));
    let unique = next_unique_name(turn).map(|name| TaskId::new(&old.run(), &name).to_string());
    let id = unique.or_else(|| ids.find(|id| turn.state.get::<Task>(id).is_none())).unwrap_or_default();
    let id: TaskId = id.parse().map_err(|bad| Rejection::invalid("bad_id", format!("{bad}"), "create a new task"))?;
    let before = turn.state.content(task.described);
    let original = before.text.unwrap_or_default();
    let text = turn.say("redo-text", &[("task", old), ("correction", &correction)]);
    let content = Content { title: before.title, ..Content::text(format!("{original}\n\n{text}")) };
    let new = add(turn, &id, task.depends_on.clone(), task.outputs.clone(), Some(old.clone()), None, content)?;
    if let Some(assignee) = to.or(task.assignee.as_ref().map(AgentId::as_str)) {
        assignment::assign(turn, &new, assignee)?;
    }
    assignment::settle(turn, task.assignee.as_ref());
    reviews::advance(turn);
    Ok(())
}
