//! The graph of prerequisites: an index of who needs each task, one of what each still lacks, and a mark on the tasks that are in a cycle.

use super::events;
use super::tasks::{self, Status};
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Fact, TaskId};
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

/// The task has been in a cycle, as only an import or a lenient team allows. It may have left it since.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cyclic;

impl Stored for Cyclic {
    const TABLE: &str = "cyclic";
}

/// Runs before the fold of tasks, whose records still hold the earlier prerequisites.
pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let (id, depends_on) = match &event.fact {
        Fact::TaskCreated { task, depends_on, .. } => (task, depends_on),
        Fact::TaskEdited { task, depends_on, .. } if tasks::get(state, task).is_some() => (task, depends_on),
        Fact::TaskReleased { .. } => return,
        fact => return fold_status(state, fact),
    };
    let before = needed_by(state, id);
    let (before, now) = (BTreeSet::from_iter(&before), BTreeSet::from_iter(depends_on));
    for other in before.difference(&now) {
        state.remove::<Dependent>(format_args!("{other} {id}"));
        set_undone(state, id, other, false);
    }
    for other in now.difference(&before) {
        state.put(format_args!("{other} {id}"), &Dependent(id.clone()));
        set_undone(state, id, other, !is_done(state, other));
    }
    if now.difference(&before).any(|other| leads_to(state, other, id)) {
        let needed = Search::from(depends_on.clone()).all(|id| needed_by(state, id));
        let needing = Search::from(vec![id.clone()]).all(|id| needing(state, id));
        needed.intersection(&needing).for_each(|member| state.put(member, &Cyclic));
    }
}

fn fold_status(state: &mut State<'_>, fact: &Fact) {
    let Some(task) = events::moved_task(fact).and_then(|id| tasks::get(state, id)) else { return };
    let was_done = task.status == Status::Done;
    if was_done != matches!(fact, Fact::TaskCompleted { .. }) {
        needing(state, &task.id).iter().for_each(|dependent| set_undone(state, dependent, &task.id, was_done));
    }
}

fn is_done(state: &State<'_>, id: &TaskId) -> bool {
    tasks::get(state, id).is_some_and(|task| task.status == Status::Done)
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

fn needed_by(state: &State<'_>, id: &TaskId) -> Vec<TaskId> {
    tasks::get(state, id).map(|task| task.depends_on).unwrap_or_default()
}

/// The tasks that name `id` as a prerequisite, live or not.
pub(crate) fn needing(state: &State<'_>, id: &TaskId) -> Vec<TaskId> {
    state.scan(format_args!("{id} ")).into_iter().map(|Dependent(id)| id).collect()
}

pub(crate) fn may_be_in_cycle(state: &State<'_>, id: &TaskId) -> bool {
    state.get::<Cyclic>(id).is_some()
}

/// A walk through the graph in one direction.
pub(crate) struct Search {
    pending: Vec<TaskId>,
    seen: BTreeSet<TaskId>,
}

impl Search {
    pub fn from(start: Vec<TaskId>) -> Search {
        Search { seen: start.iter().cloned().collect(), pending: start }
    }

    /// Goes on from one more task. False if none is left after that.
    fn step(&mut self, neighbours: impl Fn(&TaskId) -> Vec<TaskId>) -> bool {
        let found = self.pending.pop().map(|id| neighbours(&id)).unwrap_or_default();
        self.pending.extend(found.into_iter().filter(|id| self.seen.insert(id.clone())));
        !self.pending.is_empty()
    }

    /// Every task that it reaches, with those that it starts from.
    pub fn all(mut self, neighbours: impl Fn(&TaskId) -> Vec<TaskId>) -> BTreeSet<TaskId> {
        while self.step(&neighbours) {}
        self.seen
    }
}

/// Whether `from` is `goal` or waits for it, directly or not. The search goes from both ends in turn and stops with the
/// shorter one, so adding to either end of a long chain is quick.
pub(crate) fn leads_to(state: &State<'_>, from: &TaskId, goal: &TaskId) -> bool {
    let (mut forward, mut backward) = (Search::from(vec![from.clone()]), Search::from(vec![goal.clone()]));
    let has_met = |forward: &Search, backward: &Search| forward.seen.contains(goal) || backward.seen.contains(from);
    while !has_met(&forward, &backward)
        && backward.step(|id| needing(state, id))
        && forward.step(|id| needed_by(state, id))
    {}
    has_met(&forward, &backward)
}
