//! What is known of the order among the writers of one file, so that a task which joins a long chain of them is not
//! compared with each.
//!
//! A shared file has an anchor for each direction: a task from which a path leads to every writer but those that are
//! listed as outside. Whatever leads to the anchor can therefore conflict only with those.

use super::graph::{Direction, Graph, Search};
use super::prerequisites::Change;
use crate::kernel::state::{State, Stored};
use daicho_journal::{Seq, TaskId};
use serde::{Deserialize, Serialize};

/// How many outside writers a new one may fail to reach before the others are left unexamined.
const MOST_UNREACHED: usize = 10;

/// How far the fold searches for the anchor, and how much further for each outside writer. A writer that it does not
/// find stays outside, which is always safe.
const STEPS: usize = 64;
const FURTHER_STEPS: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
struct Anchor {
    task: TaskId,
    /// How many new writers have not led to it.
    misses: u64,
    /// It holds only until a prerequisite is dropped anywhere.
    drops: Drops,
}

impl Stored for Anchor {
    const TABLE: &str = "output-anchor";
}

#[derive(Clone, Serialize, Deserialize)]
struct Outside {
    task: TaskId,
    since: Seq,
}

impl Stored for Outside {
    const TABLE: &str = "output-outside";
}

/// How many events have dropped a prerequisite.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Drops(u64);

impl Stored for Drops {
    const TABLE: &str = "dropped-prerequisites";
}

pub(super) fn note_change(state: &mut State<'_>, change: &Change<'_>) {
    if !change.dropped.is_empty() {
        state.upsert("", |Drops(count)| *count += 1);
    }
}

/// A writer that joins a shared file.
pub(super) struct Newcomer<'a> {
    pub task: &'a TaskId,
    pub depends_on: &'a [TaskId],
    pub seq: Seq,
}

/// The records of one file in one direction.
pub(super) struct Side {
    key: String,
    direction: Direction,
}

/// A side's anchor once a writer has joined, and the writers that enter and leave its outside.
struct Outcome {
    anchor: Anchor,
    outside: Vec<TaskId>,
    inside: Vec<TaskId>,
}

impl Side {
    pub fn of(file: &str, direction: Direction) -> Side {
        Side { key: format!("{file} {direction} "), direction }
    }

    fn anchor(&self, state: &State<'_>) -> Option<Anchor> {
        state.get::<Anchor>(&self.key).filter(|anchor| anchor.drops == state.get("").unwrap_or_default())
    }

    fn outside<'s, 'a>(&self, state: &'s State<'a>) -> impl Iterator<Item = Outside> + use<'s, 'a> {
        state.walk(&self.key, &self.key)
    }

    /// If `search` leads to the anchor, the only writers that it may not lead to, by id.
    pub fn unsettled<'s, 'a>(
        &self,
        state: &'s State<'a>,
        search: &mut Search<'_>,
    ) -> Option<impl Iterator<Item = TaskId> + use<'s, 'a>> {
        search.reaches(&self.anchor(state)?.task).then(|| self.outside(state).map(|it| it.task))
    }

    pub fn remove(&self, state: &mut State<'_>, writer: &TaskId) {
        state.remove::<Outside>(format_args!("{}{writer}", self.key));
    }

    pub fn remove_anchor(&self, state: &mut State<'_>) {
        state.remove::<Anchor>(&self.key);
    }

    /// `writers` lists all of the file's, with the newcomer.
    pub fn add(&self, state: &mut State<'_>, new: &Newcomer<'_>, writers: impl Fn(&State<'_>) -> Vec<TaskId>) {
        let Outcome { anchor, outside, inside } = self.decide(state, new, writers);
        state.put(&self.key, &anchor);
        for task in outside {
            state.put(format!("{}{task}", self.key), &Outside { task, since: new.seq });
        }
        inside.iter().for_each(|writer| self.remove(state, writer));
    }

    fn decide(&self, state: &State<'_>, new: &Newcomer<'_>, writers: impl Fn(&State<'_>) -> Vec<TaskId>) -> Outcome {
        let graph = Graph::with(state, new.task, new.depends_on);
        let mut search = graph.search(new.task, self.direction);
        let anchor_anew = |search: &mut Search<'_>| {
            let writers = writers(state);
            let steps = STEPS * writers.len();
            let (inside, outside) = writers.into_iter().partition(|writer| search.reaches_within(writer, steps));
            let anchor = Anchor { task: new.task.clone(), misses: 0, drops: state.get("").unwrap_or_default() };
            Outcome { anchor, outside, inside }
        };
        let Some(anchor) = self.anchor(state) else { return anchor_anew(&mut search) };
        if search.reaches_within(&anchor.task, STEPS) {
            return self.advance(state, &graph, search, new.task, anchor);
        }
        // A try at a better anchor goes through all writers, so the tries get ever rarer.
        let misses = anchor.misses + 1;
        let better = misses.is_power_of_two().then(|| anchor_anew(&mut search));
        let better = better.filter(|better| better.outside.len() < self.outside(state).count());
        let outcome = better.unwrap_or(Outcome { anchor, outside: vec![new.task.clone()], inside: Vec::new() });
        Outcome { anchor: Anchor { misses, ..outcome.anchor }, ..outcome }
    }

    /// Moves the anchor towards a new writer that leads to it. It stays one writer behind, so that a sibling of the new
    /// one leads to it too.
    fn advance(&self, state: &State<'_>, graph: &Graph<'_>, mut own: Search<'_>, new: &TaskId, old: Anchor) -> Outcome {
        let (mut reached, mut unreached) = (Vec::new(), 0);
        for writer in self.outside(state) {
            if own.reaches_within(&writer.task, FURTHER_STEPS) {
                reached.push(writer);
            } else if unreached == MOST_UNREACHED {
                break;
            } else {
                unreached += 1;
            }
        }
        let task = reached.iter().max_by_key(|writer| writer.since).map_or(&old.task, |writer| &writer.task).clone();
        let (mut search, reached) = (graph.search(&task, self.direction), reached.into_iter().map(|it| it.task));
        if search.reaches_within(&old.task, STEPS) {
            let inside = reached.filter(|writer| search.reaches_within(writer, FURTHER_STEPS)).collect();
            Outcome { anchor: Anchor { task, ..old }, outside: vec![new.clone()], inside }
        } else {
            Outcome { anchor: Anchor { task: new.clone(), ..old }, outside: Vec::new(), inside: reached.collect() }
        }
    }
}
