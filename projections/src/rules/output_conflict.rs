//! Two live tasks name the same file only if one waits for the other, so that they cannot overlap.

use crate::kernel::state::State;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Violation;
use crate::work::events;
use crate::work::graph::{Direction, Graph, Relatives};
use crate::work::outputs::{self, plain_path};
use crate::work::tasks::{self, Task};
use daicho_journal::{Fact, Kind, TaskId};
use std::collections::{BTreeMap, BTreeSet};

/// How many of one task's conflicts over files are told. Many tasks with one output conflict in every pair.
const MOST_CONFLICTS: usize = 10;

pub(super) fn check(t: &Transition<'_>) -> Vec<Violation> {
    let (state, before) = (t.state, tasks::before(t));
    let (id, depends_on, paths) = match (t.fact(), &before) {
        (Fact::TaskCreated { task, depends_on, outputs, .. } | Fact::TaskEdited { task, depends_on, outputs }, _) => {
            (task, depends_on, outputs)
        }
        // An ended task that is given out again.
        (Fact::TaskAssigned { task, .. }, Some(before)) if !before.status.is_live() => {
            (task, &before.depends_on, &before.outputs)
        }
        _ => return Vec::new(),
    };
    let edited = before.as_ref().filter(|_| t.fact().tag() == Kind::TaskEdited);
    let has_new_outputs = !paths.is_empty() && edited.is_none_or(|before| before.outputs != *paths);
    let drops_one = |before: &&Task| !BTreeSet::from_iter(&before.depends_on).is_subset(&depends_on.iter().collect());
    if t.me().is_system() || !(has_new_outputs || edited.filter(drops_one).is_some()) {
        return Vec::new();
    }
    let replaced = events::redone_task(t.fact());
    let graph = Graph::with(state, id, depends_on).replacing(replaced);
    let earlier = before.as_ref().filter(drops_one).map(|before| Graph::with(state, id, &before.depends_on));
    let mut relatives = graph.relatives(id);
    let writers = match (&earlier, replaced) {
        (None, None) => Vec::from_iter(paths.iter().map(|path| outputs::rivals(state, path, &mut relatives))),
        // What is known of the writers' order may rest on a prerequisite that is going.
        _ => paths.iter().map(|path| outputs::writers(state, path)).collect(),
    };
    let mut awaited = earlier.as_ref().filter(|_| !has_new_outputs).map(|it| it.search(id, Direction::Prerequisites));
    let is_new = |other: &TaskId| awaited.as_mut().is_none_or(|it| it.reaches(other)) && !relatives.include(other);
    let mut found = conflicts(state, id, paths, writers.into_iter().flatten(), is_new);
    if let Some(earlier) = earlier.as_ref().filter(|_| edited.is_some()) {
        found.extend(conflicts_of_dependents(state, id, earlier, &graph));
    }
    found.into_iter().map(|violation| violation.on_task(id)).collect()
}

/// Dropping a prerequisite of `id` can also set a task that waits for `id` beside one that `id` has waited for.
fn conflicts_of_dependents(state: &State<'_>, id: &TaskId, earlier: &Graph<'_>, now: &Graph<'_>) -> Vec<Violation> {
    let waiting = now.search(id, Direction::Dependents).narrow(outputs::sharers(state));
    let [mut had, mut has] = [earlier, now].map(|graph| graph.search(id, Direction::Prerequisites));
    let (mut lost, mut found) = (BTreeMap::<&String, Vec<TaskId>>::new(), Vec::new());
    // Where a chain is cut, all the tasks on one side conflict with the same few, whose searches are therefore kept.
    let mut kept = BTreeMap::<TaskId, Relatives<'_>>::new();
    let waiting = tasks::live_among(state, waiting);
    for task in waiting.iter().filter(|task| task.id != *id) {
        for path in &task.outputs {
            let is_lost = |writer: &TaskId| had.reaches(writer) && !has.reaches(writer);
            lost.entry(path).or_insert_with(|| outputs::writers(state, path).filter(is_lost).collect());
        }
        let mut relatives = now.relatives(&task.id);
        let is_new = |other: &TaskId| match kept.get_mut(other) {
            Some(theirs) => !theirs.include(&task.id),
            None if relatives.include(other) => false,
            None => {
                kept.extend((kept.len() < MOST_CONFLICTS).then(|| (other.clone(), now.relatives(other))));
                true
            }
        };
        let writers = task.outputs.iter().filter_map(|path| lost.get(path)).flatten().cloned();
        found.extend(conflicts(state, &task.id, &task.outputs, writers, is_new));
    }
    found
}

/// The first conflicts of `own`, which names `paths`, with those of `writers` that are newly beside it.
fn conflicts(
    state: &State<'_>,
    own: &TaskId,
    paths: &[String],
    writers: impl Iterator<Item = TaskId>,
    mut is_new: impl FnMut(&TaskId) -> bool,
) -> Vec<Violation> {
    let mut seen = BTreeSet::new();
    let others = writers.filter(|other| seen.insert(other.clone()) && is_new(other));
    let violation = |other: TaskId| {
        let other = tasks::get(state, &other).filter(|other| !other.run_has_ended(state))?;
        let path =
            paths.iter().find(|path| other.outputs.iter().any(|theirs| plain_path(theirs) == plain_path(path)))?;
        let message = format!("{path} is already the output of {}, which is {}", other.id, other.status);
        Some(Violation::of(message, format!("name another file for {own}, or have it wait for {}", other.id)))
    };
    others.filter_map(violation).take(MOST_CONFLICTS).collect()
}
