//! Prerequisites between tasks.

use crate::rules::Rule;
use crate::tasks::{self, Status, Task};
use crate::{Breach, Decided, Origin, Rejection, State, Turn, assignment, inbox, roster, warnings};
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
pub(crate) fn check(turn: &mut Turn<'_>, id: &TaskId, depends_on: &[TaskId], before: &[TaskId]) {
    for other in depends_on.iter().filter(|other| !before.contains(other)) {
        let (message, hint) = if leads_to(&turn.state, other, id) {
            (format!("{id} cannot depend on {other}: that makes a cycle"), format!("leave out {other}"))
        } else if tasks::get(&turn.state, other).is_none() && turn.origin() != Origin::Import {
            let hint = "create it first; `daicho task list` shows the tasks".to_owned();
            (format!("{id} cannot depend on {other}: there is no such task"), hint)
        } else {
            continue;
        };
        turn.breach(Rule::Dependencies, |rule| Breach::new(rule, message, hint).on_task(id));
    }
}

/// Work on a task may start only when its prerequisites are done.
pub(crate) fn check_start(turn: &mut Turn<'_>, task: &Task) {
    if let Some(first) = unmet(&turn.state, task).first().filter(|_| !task.released) {
        let message = format!("{} waits for {first}", task.id);
        let hint = "its assignee is woken when the last prerequisite is done";
        turn.breach(Rule::Dependencies, |rule| Breach::new(rule, message, hint).on_task(&task.id));
    }
}

/// Defers a task that has not been started, or lets a deferred one go, as its prerequisites now stand.
pub(crate) fn reconsider(turn: &mut Turn<'_>, id: &TaskId) {
    let Some(task) = tasks::get(&turn.state, id) else { return };
    let mut unmet = unmet(&turn.state, &task);
    if turn.origin() != Origin::Command && !task.deferred {
        // A file may name a prerequisite that ended before the journal began.
        unmet.retain(|other| tasks::get(&turn.state, other).is_some());
    }
    if task.deferred && unmet.is_empty() {
        turn.follow(Fact::TaskUnblocked { task: task.id });
    } else if task.status == Status::Assigned && !unmet.is_empty() {
        turn.follow(Fact::TaskDeferred { task: task.id });
    }
    assignment::settle(turn, task.assignee.as_ref());
}

pub(crate) fn dependents(state: &State<'_>, id: &TaskId) -> Vec<Task> {
    tasks::open(state).into_iter().filter(|task| task.status.is_live() && task.depends_on.contains(id)).collect()
}

pub(crate) fn after_end(turn: &mut Turn<'_>, id: &TaskId, status: Status) {
    if turn.origin() == Origin::Import {
        return;
    }
    for task in dependents(&turn.state, id) {
        if status != Status::Done {
            let text = turn.say("prerequisite-ended", &[("task", &task.id), ("prerequisite", id), ("status", &status)]);
            inbox::tell(turn, &task.assigner, "prerequisite_failed", Some(&task.id), text);
        } else if task.deferred {
            reconsider(turn, &task.id);
        }
    }
}

/// Makes whatever waited for `old` wait for its redo.
pub(crate) fn redirect(turn: &mut Turn<'_>, old: &TaskId, new: &TaskId) {
    for task in dependents(&turn.state, old).into_iter().filter(|task| task.id != *new) {
        let depends_on = task.depends_on.iter().map(|id| if id == old { new } else { id }).cloned().collect();
        let fact = Fact::TaskEdited { task: task.id.clone(), depends_on, outputs: task.outputs };
        turn.speaking_as(daicho_journal::AgentId::system(), |turn| turn.emit(fact, Content::NONE));
        if !task.released {
            reconsider(turn, &task.id);
        }
    }
}
