//! Cycles of prerequisites, which only an import or a lenient team allows.
//!
//! The fold marks every task that a cycle leads to, once for each direction. Marks stay, so each task is visited once
//! however the cycles grow. Only a task with both marks can be in a cycle, and [`Cycles`] finds out whether it is.

use super::graph::{Direction, Graph};
use super::{prerequisites, tasks};
use crate::kernel::state::{Reads, State, Stored};
use daicho_journal::{Event, TaskId};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// A path in some direction has led from a cycle to this task.
#[derive(Clone, Serialize, Deserialize)]
struct Mark;

impl Stored for Mark {
    const TABLE: &str = "cyclic";
}

fn key(id: &TaskId, direction: Direction) -> String {
    format!("{direction} {id}")
}

fn is_marked(state: &State<'_>, id: &TaskId, direction: Direction) -> bool {
    state.get::<Mark>(key(id, direction)).is_some()
}

pub(crate) fn list_reads(reads: &mut Reads, id: &TaskId) {
    Direction::BOTH.into_iter().for_each(|direction| reads.get::<Mark>(key(id, direction)));
}

pub(crate) fn may_include(state: &State<'_>, id: &TaskId) -> bool {
    Direction::BOTH.into_iter().all(|direction| is_marked(state, id, direction))
}

/// Runs before the fold of tasks.
pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let Some(change) = prerequisites::Change::of(state, &event.fact).filter(|it| !it.added.is_empty()) else { return };
    let (id, added) = (change.task, &change.added);
    state.read_ahead(|reads| added.iter().chain([id]).for_each(|id| list_reads(reads, id)));
    let new_marks = {
        let graph = Graph::with(state, id, change.depends_on);
        let mut waiting = graph.search(id, Direction::Dependents);
        let closes_cycle = !may_include(state, id) && added.iter().any(|other| waiting.reaches(other));
        let mut starts = Vec::from_iter(Direction::BOTH.into_iter().filter(|_| closes_cycle).map(|it| (id, it)));
        if is_marked(state, id, Direction::Prerequisites) {
            starts.extend(added.iter().map(|other| (other, Direction::Prerequisites)));
        }
        if added.iter().any(|other| is_marked(state, other, Direction::Dependents)) {
            starts.push((id, Direction::Dependents));
        }
        let mut pending = Vec::from_iter(starts.into_iter().map(|(id, direction)| (id.clone(), direction)));
        let mut found = BTreeSet::new();
        while let Some((id, direction)) = pending.pop() {
            if !is_marked(state, &id, direction) && found.insert(key(&id, direction)) {
                pending.extend(graph.neighbours(&id, direction).map(|next| (next, direction)));
            }
        }
        found
    };
    new_marks.iter().for_each(|key| state.put(key, &Mark));
}

/// The cycles of one state, found as they are asked about.
#[derive(Default)]
pub(crate) struct Cycles {
    /// The number of each task's strongly connected component.
    components: RefCell<BTreeMap<TaskId, usize>>,
}

impl Cycles {
    /// Whether `prerequisite` in turn waits for `task`, directly or not.
    pub fn link(&self, state: &State<'_>, task: &TaskId, prerequisite: &TaskId) -> bool {
        may_include(state, task) && {
            let mut components = self.components.borrow_mut();
            number_components(state, task, &mut components);
            components.get(task) == components.get(prerequisite)
        }
    }
}

/// Gabow's path-based algorithm, from `start` through the tasks that may be in a cycle and have no number yet.
fn number_components(state: &State<'_>, start: &TaskId, components: &mut BTreeMap<TaskId, usize>) {
    // `open` holds the visited tasks without a number, and `roots` the places in it where a component may begin.
    let (mut open, mut places, mut roots) = (Vec::new(), BTreeMap::new(), Vec::new());
    let mut path = vec![(None, vec![start.clone()])];
    while let Some((place, prerequisites)) = path.last_mut() {
        match prerequisites.pop() {
            Some(id) if components.contains_key(&id) || !may_include(state, &id) => {}
            Some(id) => match places.get(&id) {
                Some(earlier) => roots.truncate(roots.partition_point(|root| root <= earlier)),
                None => {
                    path.push((Some(open.len()), tasks::get(state, &id).map(|it| it.depends_on).unwrap_or_default()));
                    places.insert(id.clone(), open.len());
                    roots.push(open.len());
                    open.push(id);
                }
            },
            None => {
                if let Some(root) = roots.pop_if(|root| Some(*root) == *place) {
                    let number = components.len();
                    components.extend(open.drain(root..).map(|id| (id, number)));
                }
                path.pop();
            }
        }
    }
}
