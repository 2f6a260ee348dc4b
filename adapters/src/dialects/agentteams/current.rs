//! The tasks and files that matter now, as opposed to the history that piles up beside them.

use super::{FOLDER, path_of, task_at};
use crate::dialects::projection::is_below;
use daicho_journal::TaskId;
use daicho_projections::State;
use daicho_projections::intake::captures;
use daicho_projections::queries::read_ahead;
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::work::{recent, warnings};
use std::collections::BTreeMap;

pub(super) type Tasks = BTreeMap<TaskId, Task>;

fn add(state: &State<'_>, found: &mut Tasks, ids: Vec<TaskId>) {
    read_ahead::task_ids(state, &ids);
    for id in ids {
        if !found.contains_key(&id) {
            found.extend(tasks::get(state, &id).map(|task| (id, task)));
        }
    }
}

/// The open tasks, their prerequisites, and those that changed last.
pub(super) fn tasks(state: &State<'_>) -> Tasks {
    let mut found: Tasks = tasks::open(state).into_iter().map(|task| (task.id.clone(), task)).collect();
    let prerequisites = found.values().flat_map(|task| task.depends_on.clone()).collect();
    add(state, &mut found, prerequisites);
    add(state, &mut found, recent::tasks(state));
    found
}

/// Their files, and those that an open warning is about.
pub(super) fn files(state: &State<'_>) -> Vec<String> {
    let (mut found, open) = (tasks(state), warnings::open(state));
    add(state, &mut found, open.iter().filter_map(|warning| warning.task.clone()).collect());
    let paths = found.values().filter_map(|task| path_of(state, task));
    paths.chain(open.into_iter().filter_map(|warning| warning.path)).filter(|path| is_below(FOLDER, path)).collect()
}

/// Whether the journal has a file's task, so that [`files`] names it whenever it matters.
pub(super) fn is_accounted_for(state: &State<'_>, path: &str) -> bool {
    captures::get(state, path).is_none_or(|file| file.broken.is_none()) && task_at(state, path).is_some()
}
