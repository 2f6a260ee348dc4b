//! The graph of prerequisites: an index of who needs each task, and a mark on the tasks that are in a cycle.

use super::tasks;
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
        _ => return,
    };
    let before = needed_by(state, id);
    let (before, now) = (BTreeSet::from_iter(&before), BTreeSet::from_iter(depends_on));
    for other in before.difference(&now) {
        state.remove::<Dependent>(format_args!("{other} {id}"));
    }
    for other in now.difference(&before) {
        state.put(format_args!("{other} {id}"), &Dependent(id.clone()));
    }
    if now.difference(&before).any(|other| leads_to(state, other, id)) {
        let needed = Search::from(depends_on.clone()).all(|id| needed_by(state, id));
        let needing = Search::from(vec![id.clone()]).all(|id| needing(state, id));
        needed.intersection(&needing).for_each(|member| state.put(member, &Cyclic));
    }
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
