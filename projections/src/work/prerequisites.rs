//! The graph of prerequisites: an index of who needs each task, and one of what each still lacks.

use super::events;
use super::tasks::{self, Status};
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Fact, Kind, TaskId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A task, under one of its prerequisites.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Dependent(TaskId);

impl Stored for Dependent {
    const TABLE: &str = "dependent";
}

/// A prerequisite that is not done, under the task that needs it.
#[derive(Clone, Serialize, Deserialize)]
struct Undone(TaskId);

impl Stored for Undone {
    const TABLE: &str = "undone";
}

/// What an event does to a task's prerequisites.
pub(super) struct Change<'a> {
    pub task: &'a TaskId,
    pub depends_on: &'a [TaskId],
    pub added: Vec<TaskId>,
    pub dropped: Vec<TaskId>,
}

impl<'a> Change<'a> {
    /// For the folds before that of tasks, whose records still hold the earlier prerequisites.
    pub fn of(state: &State<'_>, fact: &'a Fact) -> Option<Change<'a>> {
        let (task, depends_on, before) = match fact {
            Fact::TaskCreated { task, depends_on, .. } => (task, depends_on, tasks::get(state, task)),
            Fact::TaskEdited { task, depends_on, .. } => (task, depends_on, Some(tasks::get(state, task)?)),
            _ => return None,
        };
        let before = BTreeSet::from_iter(before.into_iter().flat_map(|task| task.depends_on));
        let now = BTreeSet::from_iter(depends_on.iter().cloned());
        Some(Change {
            task,
            depends_on,
            added: Vec::from_iter(&now - &before),
            dropped: Vec::from_iter(&before - &now),
        })
    }
}

/// Runs before the fold of tasks.
pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let Some(Change { task: id, added, dropped, .. }) = Change::of(state, &event.fact) else {
        return fold_status(state, &event.fact);
    };
    for other in &dropped {
        state.remove::<Dependent>(format_args!("{other} {id}"));
        set_undone(state, id, other, false);
    }
    state.read_ahead(|reads| added.iter().for_each(|other| tasks::expect_outline(reads, other)));
    for other in &added {
        state.put(format_args!("{other} {id}"), &Dependent(id.clone()));
        set_undone(state, id, other, !is_done(state, other));
    }
}

fn fold_status(state: &mut State<'_>, fact: &Fact) {
    let moved = events::moved_task(fact).filter(|_| fact.tag() != Kind::TaskReleased);
    let Some(task) = moved.and_then(|id| tasks::get(state, id)) else { return };
    let was_done = task.status == Status::Done;
    if was_done != matches!(fact, Fact::TaskCompleted { .. }) {
        needing(state, &task.id).iter().for_each(|dependent| set_undone(state, dependent, &task.id, was_done));
    }
}

fn is_done(state: &State<'_>, id: &TaskId) -> bool {
    tasks::outline(state, id).is_some_and(|task| task.status == Status::Done)
}

fn set_undone(state: &mut State<'_>, task: &TaskId, prerequisite: &TaskId, is_undone: bool) {
    let key = format!("{task} {prerequisite}");
    if is_undone { state.put(key, &Undone(prerequisite.clone())) } else { state.remove::<Undone>(key) }
}

/// A task's prerequisites that are not done. It reads only as far as it is followed, and not the task itself.
pub(crate) fn undone<'s, 'a>(state: &'s State<'a>, id: &TaskId) -> impl Iterator<Item = TaskId> + use<'s, 'a> {
    let prefix = format!("{id} ");
    state.walk(&prefix, &prefix).map(|Undone(id)| id)
}

pub(crate) fn expect_undone(state: &State<'_>, ids: &[TaskId]) {
    state.read_ahead(|reads| ids.iter().for_each(|id| reads.scan::<Undone>(format_args!("{id} "))));
}

/// The tasks that name `id` as a prerequisite, live or not.
pub(crate) fn needing(state: &State<'_>, id: &TaskId) -> Vec<TaskId> {
    state.scan(format_args!("{id} ")).into_iter().map(|Dependent(id)| id).collect()
}

/// The same, but it reads only as far as it is followed.
pub(super) fn walk_needing<'s, 'a>(state: &'s State<'a>, id: &TaskId) -> impl Iterator<Item = TaskId> + use<'s, 'a> {
    let prefix = format!("{id} ");
    state.walk(&prefix, &prefix).map(|Dependent(id)| id)
}
