//! Searches in the graph of prerequisites.

use super::{prerequisites, tasks};
use crate::kernel::state::State;
use daicho_journal::TaskId;
use std::collections::{BTreeSet, VecDeque};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Direction {
    Prerequisites,
    Dependents,
}

impl Direction {
    pub const BOTH: [Direction; 2] = [Direction::Prerequisites, Direction::Dependents];

    fn opposite(self) -> Direction {
        match self {
            Direction::Prerequisites => Direction::Dependents,
            Direction::Dependents => Direction::Prerequisites,
        }
    }
}

pub(crate) type Ids<'a> = Box<dyn Iterator<Item = TaskId> + 'a>;

/// The graph once one task has the given prerequisites.
pub(crate) struct Graph<'a> {
    state: &'a State<'a>,
    changed: &'a TaskId,
    depends_on: BTreeSet<&'a TaskId>,
    replaced: Option<&'a TaskId>,
}

impl<'a> Graph<'a> {
    pub fn with(state: &'a State<'a>, changed: &'a TaskId, depends_on: &'a [TaskId]) -> Graph<'a> {
        Graph { state, changed, depends_on: depends_on.iter().collect(), replaced: None }
    }

    /// The changed task is a new attempt, and takes the place of `replaced`.
    pub fn replacing(self, replaced: Option<&'a TaskId>) -> Graph<'a> {
        Graph { replaced, ..self }
    }

    fn present(&self, id: TaskId) -> TaskId {
        if Some(&id) == self.replaced { self.changed.clone() } else { id }
    }

    /// It reads only as far as it is followed.
    pub fn neighbours(&self, id: &TaskId, direction: Direction) -> Ids<'_> {
        match direction {
            Direction::Prerequisites if id == self.changed => {
                Box::new(self.depends_on.iter().map(|id| self.present((*id).clone())))
            }
            Direction::Prerequisites => {
                Box::new(tasks::get(self.state, id).into_iter().flat_map(|it| it.depends_on).map(|id| self.present(id)))
            }
            Direction::Dependents => {
                let inherited = self.replaced.filter(|_| id == self.changed);
                let inherited = inherited.into_iter().flat_map(|id| prerequisites::walk_needing(self.state, id));
                let stored = prerequisites::walk_needing(self.state, id).chain(inherited);
                let own = self.depends_on.contains(id).then(|| self.changed.clone());
                Box::new(own.into_iter().chain(stored.filter(|id| id != self.changed && Some(id) != self.replaced)))
            }
        }
    }

    pub fn search(&self, from: &TaskId, direction: Direction) -> Search<'_> {
        let from = self.present(from.clone());
        let (seen, pending) = (BTreeSet::from([from.clone()]), VecDeque::from([from]));
        Search { graph: self, direction, seen, pending, edges: Box::new(std::iter::empty()) }
    }

    pub fn relatives(&self, of: &TaskId) -> Relatives<'_> {
        Relatives(Direction::BOTH.map(|direction| self.search(of, direction)))
    }
}

/// A breadth-first search from one task. It goes only as far as its questions need, and keeps what it has found.
pub(crate) struct Search<'a> {
    graph: &'a Graph<'a>,
    pub direction: Direction,
    seen: BTreeSet<TaskId>,
    pending: VecDeque<TaskId>,
    edges: Ids<'a>,
}

impl Search<'_> {
    /// Follows one more edge, and gives the task at its end.
    fn step(&mut self) -> Option<TaskId> {
        loop {
            if let Some(id) = self.edges.next() {
                self.pending.extend(self.seen.insert(id.clone()).then(|| id.clone()));
                return Some(id);
            }
            self.edges = self.graph.neighbours(&self.pending.pop_front()?, self.direction);
        }
    }

    /// Whether `goal` is the start, or a path leads there. A search back from `goal` takes turns with this one, and the
    /// shorter one decides. So any number of questions cost at most twice the whole search.
    pub fn reaches(&mut self, goal: &TaskId) -> bool {
        self.reaches_within(goal, usize::MAX)
    }

    /// The same, but false if it takes more than this many further steps to tell.
    pub fn reaches_within(&mut self, goal: &TaskId, steps: usize) -> bool {
        let mut back = self.graph.search(goal, self.direction.opposite());
        let mut behind = back.seen.first().cloned();
        for _ in 0..steps {
            let Some(id) = behind else { break };
            if self.seen.contains(&id) {
                return true;
            }
            match self.step() {
                Some(ahead) if !back.seen.contains(&ahead) => behind = back.step(),
                ahead => return ahead.is_some(),
            }
        }
        false
    }

    /// Every task that it reaches among `candidates`, or every task that it reaches at all if those are fewer.
    pub fn narrow(mut self, candidates: impl Iterator<Item = TaskId>) -> Vec<TaskId> {
        let mut listed = Vec::new();
        for candidate in candidates {
            if self.step().is_none() {
                return self.seen.into_iter().collect();
            }
            listed.push(candidate);
        }
        listed.retain(|id| self.reaches(id));
        listed
    }
}

/// The searches from one task in both directions.
pub(crate) struct Relatives<'a>(pub [Search<'a>; 2]);

impl Relatives<'_> {
    /// Whether the task waits for `other` or `other` for it, directly or not.
    pub fn include(&mut self, other: &TaskId) -> bool {
        self.0.iter_mut().any(|search| search.reaches(other))
    }
}
