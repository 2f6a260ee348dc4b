//! Prerequisites between tasks.

use crate::rules::Rule;
use crate::tasks::{self, Status, Task};
use crate::{Decided, DecisionContext, Origin, Rejection, State, Violation, assignment, inbox, roster, warnings};
use daicho_journal::{Content, Fact, Mode, RunId, TaskId};
use std::collections::BTreeSet;

/// Turns typed ids into task ids. A bare id means a task of `run`.
pub fn resolve(state: &State<'_>, run: &RunId, typed: &[String]) -> Decided<Vec<TaskId>> {
    let mut ids = Vec::new();
    for text in typed {
        let id = if text.contains('/') { text.parse() } else { text.parse().map(|name| TaskId::new(run, &name)) };
        // Where ids are unique across runs, a bare one can be of any run.
        let anywhere =
            || roster::team(state).task_ids.and_then(|_| tasks::named(state, text).pop()).map(|task| task.id);
        let id = id.map(|id| if tasks::get(state, &id).is_some() { id } else { anywhere().unwrap_or(id) });
        let hint = "name a task, as in `--depends-on T1`";
        let id = latest_attempt(state, id.map_err(|bad| Rejection::invalid("bad_id", bad.to_string(), hint))?);
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

/// A task's prerequisites with some added and some dropped.
pub fn change(state: &State<'_>, task: &Task, add: &[String], drop: &[String]) -> Decided<Vec<TaskId>> {
    let (add, drop) = (resolve(state, &task.id.run(), add)?, resolve(state, &task.id.run(), drop)?);
    if let Some(stranger) = drop.iter().find(|id| !task.depends_on.contains(id)) {
        let message = format!("{} does not depend on {stranger}", task.id);
        return Err(Rejection::invalid("unknown_task", message, format!("see: daicho task show {}", task.id)));
    }
    let added = add.into_iter().filter(|id| !task.depends_on.contains(id));
    Ok(task.depends_on.iter().cloned().chain(added).filter(|id| !drop.contains(id)).collect())
}

fn latest_attempt(state: &State<'_>, mut id: TaskId) -> TaskId {
    let mut created = None;
    // Each redo is younger than the task it replaces, which ends the walk whatever the files claimed.
    while let Some(task) = tasks::get(state, &id).filter(|task| created < Some(task.created)) {
        created = Some(task.created);
        id = task.redone_as.unwrap_or(task.id);
    }
    id
}

/// The prerequisites that are not done, or have an unresolved error. A task does not wait for one that it is to mend.
pub fn unmet(state: &State<'_>, task: &Task) -> Vec<TaskId> {
    let is_met = |id: &TaskId| {
        let (remedied, mut errors): (Vec<_>, Vec<_>) =
            warnings::on_task(state, id).into_iter().partition(|warning| warning.remediation.contains(&task.id));
        errors.retain(|warning| {
            warning.is_unresolved_error() && Rule::ErrorWarning.mode(&roster::team(state)) == Mode::Refuse
        });
        let is_done = tasks::get(state, id).is_some_and(|task| task.status == Status::Done);
        !remedied.is_empty() || (is_done && errors.is_empty())
    };
    task.depends_on.iter().filter(|id| !is_met(id)).cloned().collect()
}

/// A prerequisite that will never be done: it is cancelled, does not exist, or waits for this very task.
pub(crate) fn hopeless(state: &State<'_>, task: &Task) -> Option<TaskId> {
    let is_dead = |id: &TaskId| tasks::get(state, id).is_none_or(|other| other.status == Status::Cancelled);
    unmet(state, task).into_iter().find(|id| is_dead(id) || leads_to(state, id, &task.id))
}

fn leads_to(state: &State<'_>, from: &TaskId, goal: &TaskId) -> bool {
    let (mut pending, mut seen) = (vec![from.clone()], BTreeSet::new());
    while let Some(id) = pending.pop() {
        if id == *goal {
            return true;
        }
        if seen.insert(id.clone()) {
            pending.extend(tasks::get(state, &id).into_iter().flat_map(|task| task.depends_on));
        }
    }
    false
}

/// Checks those of `depends_on` that were not there `before`.
pub(crate) fn check(ctx: &mut DecisionContext<'_>, id: &TaskId, depends_on: &[TaskId], before: &[TaskId]) {
    for other in depends_on.iter().filter(|other| !before.contains(other)) {
        let (message, hint) = if leads_to(&ctx.state, other, id) {
            (format!("{id} cannot depend on {other}: that makes a cycle"), format!("leave out {other}"))
        } else if tasks::get(&ctx.state, other).is_none() && ctx.origin() != Origin::Import {
            let hint = "create it first; `daicho task list` shows the tasks".to_owned();
            (format!("{id} cannot depend on {other}: there is no such task"), hint)
        } else {
            continue;
        };
        ctx.violation(Rule::Dependencies, |rule| Violation::new(rule, message, hint).on_task(id));
    }
}

/// Work on a task may start only when its prerequisites are done.
pub(crate) fn check_start(ctx: &mut DecisionContext<'_>, task: &Task) {
    if let Some(first) = unmet(&ctx.state, task).first().filter(|_| !task.released) {
        let message = format!("{} waits for {first}", task.id);
        let hint = "its assignee is woken when the last prerequisite is done";
        ctx.violation(Rule::Dependencies, |rule| Violation::new(rule, message, hint).on_task(&task.id));
    }
}

/// Defers a task that has not been started, or lets a deferred one go, as its prerequisites now stand.
pub(crate) fn reconsider(ctx: &mut DecisionContext<'_>, id: &TaskId) {
    let Some(task) = tasks::get(&ctx.state, id) else { return };
    let mut unmet = unmet(&ctx.state, &task);
    if ctx.origin() != Origin::Command && !task.deferred {
        // A file may name a prerequisite that ended before the journal began.
        unmet.retain(|other| tasks::get(&ctx.state, other).is_some());
    }
    if task.deferred && unmet.is_empty() {
        ctx.emit_as_system(Fact::TaskUnblocked { task: task.id });
    } else if task.status == Status::Assigned && !unmet.is_empty() {
        ctx.emit_as_system(Fact::TaskDeferred { task: task.id });
    }
    assignment::settle(ctx, task.assignee.as_ref());
}

pub(crate) fn dependents(state: &State<'_>, id: &TaskId) -> Vec<Task> {
    tasks::open(state).into_iter().filter(|task| task.status.is_live() && task.depends_on.contains(id)).collect()
}

pub(crate) fn after_end(ctx: &mut DecisionContext<'_>, id: &TaskId, status: Status) {
    if ctx.origin() == Origin::Import {
        return;
    }
    for task in dependents(&ctx.state, id) {
        if status != Status::Done {
            let text = ctx.say("prerequisite-ended", &[("task", &task.id), ("prerequisite", id), ("status", &status)]);
            inbox::tell(ctx, &task.assigner, "prerequisite_failed", Some(&task.id), text);
        } else if task.deferred {
            reconsider(ctx, &task.id);
        }
    }
}

/// Makes whatever waited for `old` wait for its redo.
pub(crate) fn redirect(ctx: &mut DecisionContext<'_>, old: &TaskId, new: &TaskId) {
    for task in dependents(&ctx.state, old).into_iter().filter(|task| task.id != *new) {
        let depends_on = task.depends_on.iter().map(|id| if id == old { new } else { id }).cloned().collect();
        let fact = Fact::TaskEdited { task: task.id.clone(), depends_on, outputs: task.outputs };
        ctx.speaking_as(daicho_journal::AgentId::system(), |ctx| ctx.emit(fact, Content::NONE));
        if !task.released {
            reconsider(ctx, &task.id);
        }
    }
}
