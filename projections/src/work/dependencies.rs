//! Prerequisites between tasks.

use super::cycles::Cycles;
use super::prerequisites;
use super::tasks::{self, Status, Task};
use super::warnings::{self, OnTask};
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::state::{Reads, State};
use crate::kernel::violation::Rule;
use crate::team::roster;
use daicho_journal::{Mode, RunId, TaskId};
use std::collections::BTreeSet;

/// Turns typed ids into task ids. A bare id means a task of `run`.
pub fn resolve(state: &State<'_>, run: &RunId, typed: &[String]) -> Decided<Vec<TaskId>> {
    let (mut ids, mut seen) = (Vec::new(), BTreeSet::new());
    for text in typed {
        let id = if text.contains('/') { text.parse() } else { text.parse().map(|name| TaskId::new(run, &name)) };
        // Where ids are unique across runs, a bare one can be of any run.
        let anywhere =
            || roster::team(state).task_ids.and_then(|_| tasks::named(state, text).pop()).map(|task| task.id);
        let id = id.map(|id| if tasks::outline(state, &id).is_some() { id } else { anywhere().unwrap_or(id) });
        let hint = "name a task, as in `--depends-on T1`";
        let id = latest_attempt(state, id.map_err(|bad| Rejection::invalid(ErrorCode::BadId, bad.to_string(), hint))?);
        if seen.insert(id.clone()) {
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
        return Err(Rejection::invalid(ErrorCode::UnknownTask, message, format!("see: daicho task show {}", task.id)));
    }
    let added = add.into_iter().filter(|id| !task.depends_on.contains(id));
    Ok(task.depends_on.iter().cloned().chain(added).filter(|id| !drop.contains(id)).collect())
}

fn latest_attempt(state: &State<'_>, mut id: TaskId) -> TaskId {
    let mut created = None;
    // Each redo is younger than the task it replaces, which ends the walk whatever the files claimed.
    while let Some(task) = tasks::outline(state, &id).filter(|task| created < Some(task.created)) {
        created = Some(task.created);
        id = task.redone_as.unwrap_or(id);
    }
    id
}

/// The prerequisites that are not done, or have an unresolved error. A task does not wait for one that it is to fix.
pub fn unmet(state: &State<'_>, task: &Task) -> Vec<TaskId> {
    expect(state, std::slice::from_ref(task));
    task.depends_on.iter().filter(|id| !is_met(state, &task.id, id)).cloned().collect()
}

/// Whether any prerequisite is [`unmet`].
pub(crate) fn waits(state: &State<'_>, task: &Task) -> bool {
    expect(state, std::slice::from_ref(task));
    task.depends_on.iter().any(|id| !is_met(state, &task.id, id))
}

fn is_met(state: &State<'_>, task: &TaskId, id: &TaskId) -> bool {
    let (remedied, mut errors): (Vec<_>, Vec<_>) =
        warnings::on_task(state, id).into_iter().partition(|warning| warning.remediation.contains(task));
    errors.retain(|warning| {
        warning.is_unresolved_error() && Rule::ErrorWarning.mode(&roster::team(state)) == Mode::Refuse
    });
    let is_done = tasks::outline(state, id).is_some_and(|task| task.status == Status::Done);
    !remedied.is_empty() || (is_done && errors.is_empty())
}

/// Announces that the prerequisites of these tasks are about to be looked at.
fn expect(state: &State<'_>, tasks: &[Task]) {
    state.read_ahead(|reads| tasks.iter().for_each(|task| list_reads(reads, task)));
}

pub(crate) fn list_reads(reads: &mut Reads, task: &Task) {
    for id in &task.depends_on {
        tasks::expect_outline(reads, id);
        reads.get::<OnTask>(id);
    }
}

/// A prerequisite that will never be done: it is cancelled, does not exist, or waits for this very task.
pub(crate) fn hopeless(state: &State<'_>, cycles: &Cycles, task: &Task) -> Option<TaskId> {
    let is_dead = |id: &TaskId| tasks::outline(state, id).is_none_or(|other| other.status == Status::Cancelled);
    unmet(state, task).into_iter().find(|id| is_dead(id) || cycles.link(state, &task.id, id))
}

/// The live tasks that need `id`, oldest first.
pub(crate) fn dependents(state: &State<'_>, id: &TaskId) -> Vec<Task> {
    let found = tasks::live_among(state, prerequisites::needing(state, id));
    expect(state, &found);
    found
}

/// The tasks that need `id` and wait for no prerequisite to be done. A task with many is not read as each of them ends.
pub(crate) fn freed_by(state: &State<'_>, id: &TaskId) -> Vec<TaskId> {
    let mut ids = prerequisites::needing(state, id);
    prerequisites::expect_undone(state, &ids);
    let firsts = |reads: &mut Reads| {
        for first in ids.iter().filter_map(|id| prerequisites::undone(state, id).next()) {
            tasks::expect_outline(reads, &first);
            reads.get::<OnTask>(&first);
        }
    };
    state.read_ahead(firsts);
    ids.retain(|task| prerequisites::undone(state, task).all(|other| is_met(state, task, &other)));
    ids
}
