//! An index of the live tasks by the files that they are to write.

use super::anchors::{self, Newcomer, Side};
use super::graph::{Direction, Ids, Relatives};
use super::prerequisites::Change;
use super::{events, tasks};
use crate::kernel::state::{Reads, State, Stored};
use daicho_journal::{Event, Fact, Kind, TaskId, digest};
use serde::{Deserialize, Serialize};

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
    let change = Change::of(state, &event.fact).inspect(|change| anchors::note_change(state, change));
    let (was_live, named, needed) =
        tasks::get(state, id).map(|task| (task.status.is_live(), task.outputs, task.depends_on)).unwrap_or_default();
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
        let new = Newcomer { task: id, depends_on: change.map_or(&needed, |it| it.depends_on), seq: event.seq };
        before.iter().for_each(|path| remove(state, &key_of(path), id));
        now.iter().for_each(|path| add(state, &key_of(path), &new));
    }
}

fn add(state: &mut State<'_>, key: &str, new: &Newcomer<'_>) {
    state.put(format_args!("{key} {}", new.task), &Writer(new.task.clone()));
    if writers_of(state, key).nth(1).is_some() {
        state.put(key, &Shared(key.into()));
        for direction in Direction::BOTH {
            Side::of(key, direction).add(state, new, |state| writers_of(state, key).collect());
        }
    }
}

fn remove(state: &mut State<'_>, key: &str, id: &TaskId) {
    state.remove::<Writer>(format_args!("{key} {id}"));
    let left = Vec::from_iter(writers_of(state, key).take(2));
    for side in Direction::BOTH.map(|direction| Side::of(key, direction)).iter().filter(|_| !left.is_empty()) {
        side.remove(state, id);
        if let [last] = left.as_slice() {
            side.remove(state, last);
            side.remove_anchor(state);
            state.remove::<Shared>(key);
        }
    }
}

fn writers_of<'s, 'a>(state: &'s State<'a>, key: &str) -> impl Iterator<Item = TaskId> + use<'s, 'a> {
    let prefix = format!("{key} ");
    state.walk(&prefix, &prefix).map(|Writer(id)| id)
}

pub(crate) fn list_reads(reads: &mut Reads, paths: &[String]) {
    paths.iter().for_each(|path| reads.scan::<Writer>(format_args!("{} ", key_of(path))));
}

/// The live tasks that name `path`, by id. It reads only as far as it is followed.
pub(crate) fn writers<'s>(state: &'s State<'s>, path: &str) -> Ids<'s> {
    Box::new(writers_of(state, &key_of(path)))
}

/// The same, but it may leave out some that are among `relatives`.
pub(crate) fn rivals<'s>(state: &'s State<'s>, path: &str, relatives: &mut Relatives<'_>) -> Ids<'s> {
    let key = key_of(path);
    let is_shared = writers_of(state, &key).nth(1).is_some();
    let mut searches = relatives.0.iter_mut().filter(|_| is_shared);
    match searches.find_map(|search| Side::of(&key, search.direction).unsettled(state, search)) {
        Some(unsettled) => Box::new(unsettled),
        None => writers(state, path),
    }
}

/// The live tasks that name a file which another names too. One can occur twice. It reads only as far as it is followed.
pub(crate) fn sharers<'s>(state: &'s State<'s>) -> impl Iterator<Item = TaskId> {
    state.walk("", "").flat_map(|Shared(key)| writers_of(state, &key))
}
