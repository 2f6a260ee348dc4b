//! An index of the live tasks by the files that they are to write.

use super::events;
use super::tasks;
use crate::kernel::state::{Reads, State, Stored};
use daicho_journal::{Event, Fact, Kind, TaskId, digest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// A live task, under a digest of the path of a file that it names.
#[derive(Clone, Serialize, Deserialize)]
struct Writer(TaskId);

impl Stored for Writer {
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
    let own = format!("{key} {id}");
    if is_writer {
        state.put(own, &Writer(id.clone()))
    } else {
        state.remove::<Writer>(own)
    }
    if writers_of(state, &key).nth(1).is_some() {
        state.put(&key, &Shared(key.clone()));
    } else if !is_writer {
        state.remove::<Shared>(&key);
    }
}

fn writers_of<'s, 'a>(state: &'s State<'a>, key: &str) -> impl Iterator<Item = TaskId> + use<'s, 'a> {
    let prefix = format!("{key} ");
    state.walk(&prefix, &prefix).map(|Writer(id)| id)
}

pub(crate) fn list_reads(reads: &mut Reads, paths: &[String]) {
    paths.iter().for_each(|path| reads.scan::<Writer>(format_args!("{} ", key_of(path))));
}

/// The live tasks that name any of `paths`. It reads only as far as it is followed.
pub(crate) fn writers<'s>(state: &'s State<'s>, paths: &'s [String]) -> impl Iterator<Item = TaskId> {
    let mut seen = BTreeSet::new();
    paths.iter().flat_map(|path| writers_of(state, &key_of(path))).filter(move |id| seen.insert(id.clone()))
}

/// The live tasks that name a file which another names too. One can occur twice.
pub(crate) fn sharers(state: &State<'_>) -> Vec<TaskId> {
    state.scan("").into_iter().flat_map(|Shared(key)| writers_of(state, &key)).collect()
}
