//! An index of the live tasks by the files that they are to write.

use super::events;
use super::tasks;
use crate::kernel::state::{Reads, State, Stored};
use daicho_journal::{Event, Fact, Kind, TaskId, digest};
use serde::{Deserialize, Serialize};

/// The live tasks that name one file, under a digest of its path.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Writers(Vec<TaskId>);

impl Stored for Writers {
    const TABLE: &str = "output";
}

/// The key of a file that several live tasks name.
#[derive(Clone, Serialize, Deserialize)]
struct Shared(String);

impl Stored for Shared {
    const TABLE: &str = "shared-output";
}

/// A path in one spelling, so that `./a//b` and `a/c/../b` are the same file.
pub(crate) fn plain_path(path: &str) -> Vec<&str> {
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

fn key_of(path: &str) -> String {
    digest(plain_path(path).join("/").as_bytes())
}

/// Runs before the fold of tasks, whose records still hold the earlier outputs and status.
pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let Some(id) = events::moved_task(&event.fact).filter(|_| event.fact.tag() != Kind::TaskReleased) else { return };
    let (was_live, named) = tasks::get(state, id).map(|task| (task.status.is_live(), task.outputs)).unwrap_or_default();
    let before: &[String] = if was_live { &named } else { &[] };
    let now: &[String] = match &event.fact {
        Fact::TaskCreated { outputs, .. } => outputs,
        Fact::TaskEdited { outputs, .. } if was_live => outputs,
        Fact::TaskEdited { .. } | Fact::TaskCompleted { .. } | Fact::TaskFailed { .. } | Fact::TaskCancelled { .. } => {
            &[]
        }
        _ => &named,
    };
    if before != now {
        before.iter().for_each(|path| list(state, path, id, false));
        now.iter().for_each(|path| list(state, path, id, true));
    }
}

fn list(state: &mut State<'_>, path: &str, id: &TaskId, is_writer: bool) {
    let key = key_of(path);
    let Writers(mut ids) = state.get(&key).unwrap_or_default();
    let was_shared = ids.len() > 1;
    ids.retain(|other| other != id);
    ids.extend(is_writer.then(|| id.clone()));
    match (was_shared, ids.len() > 1) {
        (false, true) => state.put(&key, &Shared(key.clone())),
        (true, false) => state.remove::<Shared>(&key),
        _ => {}
    }
    if ids.is_empty() { state.remove::<Writers>(&key) } else { state.put(&key, &Writers(ids)) }
}

pub(crate) fn list_reads(reads: &mut Reads, paths: &[String]) {
    paths.iter().for_each(|path| reads.get::<Writers>(key_of(path)));
}

/// The live tasks that name any of `paths`. One can occur twice.
pub(crate) fn writers(state: &State<'_>, paths: &[String]) -> Vec<TaskId> {
    state.get_all(paths.iter().map(|path| key_of(path))).into_iter().flat_map(|Writers(ids)| ids).collect()
}

/// The live tasks that name a file which another names too. One can occur twice.
pub(crate) fn sharers(state: &State<'_>) -> Vec<TaskId> {
    let keys = state.scan("").into_iter().map(|Shared(key)| key);
    state.get_all(keys).into_iter().flat_map(|Writers(ids)| ids).collect()
}
