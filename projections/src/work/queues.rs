//! Each agent's line of tasks. It is handed one at a time, and the others wait in the order they were assigned.

use super::events;
use super::tasks::{self, Task};
use crate::kernel::lines::Lines;
use crate::kernel::slot::Slot;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, Kind, Seq, TaskId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use strum::VariantArray;

/// Each agent's live tasks, numbered by their assignment, in one line for each [`Standing`].
pub(crate) const LINES: Lines<TaskId> = Lines::named("task");

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
enum Standing {
    Released,
    Queued,
    Deferred,
    Other,
}

impl Standing {
    fn of(task: &Task) -> Standing {
        if task.released {
            Standing::Released
        } else if task.is_queued() {
            Standing::Queued
        } else if task.deferred {
            Standing::Deferred
        } else {
            Standing::Other
        }
    }

    fn line(self, agent: &AgentId) -> String {
        format!("{agent} {self}")
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TaskQueue {
    /// The task it was last handed.
    handed: Option<TaskId>,
    /// Whether that task is still among its live ones.
    has_handed: bool,
    /// Its latest result, until the slot is cleared.
    pub result: Option<Seq>,
}

impl Stored for TaskQueue {
    const TABLE: &str = "queue";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match (&event.fact, Slot::cleared_by(&event.fact)) {
        (Fact::ResultReported { .. }, _) => {
            state.upsert(&event.actor.name, |queue: &mut TaskQueue| queue.result = Some(event.seq));
        }
        (_, Some(Slot::Task(agent))) => state.change(agent, |queue: &mut TaskQueue| queue.handed = None),
        (_, Some(Slot::Report(agent))) => state.change(agent, |queue: &mut TaskQueue| queue.result = None),
        (fact, _) => {
            if let Some(task) = events::moved_task(fact).and_then(|id| tasks::get(state, id)) {
                fold_move(state, event, &task);
            }
        }
    }
}

fn fold_move(state: &mut State<'_>, event: &Event, task: &Task) {
    if let Some(before) = task.previous_assignee.as_ref().filter(|_| events::new_holder(event).is_some()) {
        state.change(before, |queue: &mut TaskQueue| {
            queue.handed.take_if(|id| *id == task.id);
        });
        LINES.remove(state, &task.id);
    }
    let Some(agent) = &task.assignee else { return };
    if task.status.is_live() {
        LINES.shift(state, &task.id, Standing::of(task).line(agent), event.seq.0);
    } else {
        LINES.remove(state, &task.id);
    }
    state.upsert(agent, |queue: &mut TaskQueue| {
        if event.fact.tag() == Kind::TaskReleased {
            queue.handed = Some(task.id.clone());
        }
        if queue.handed.as_ref() == Some(&task.id) {
            queue.has_handed = task.status.is_live();
        }
    });
}

pub fn get(state: &State<'_>, agent: &AgentId) -> TaskQueue {
    state.get(agent).unwrap_or_default()
}

/// The task that an agent was last handed, until that ends.
pub fn in_hand(state: &State<'_>, agent: &AgentId) -> Option<TaskId> {
    let TaskQueue { handed, has_handed, .. } = get(state, agent);
    handed.filter(|_| has_handed)
}

/// An agent's live tasks, in the order it gets them.
pub fn line(state: &State<'_>, agent: &AgentId) -> Vec<Task> {
    tasks::of_open_runs(state, LINES.members(state, &format!("{agent} ")))
}

fn walk<'s, 'a>(state: &'s State<'a>, agent: &AgentId, standing: Standing) -> impl Iterator<Item = Task> + use<'s, 'a> {
    let tasks = LINES.walk(state, &standing.line(agent)).filter_map(|(_, id)| tasks::get(state, &id));
    tasks.filter(|task| !task.run_has_ended(state))
}

/// Those of its [`line`] that it has been handed.
pub(crate) fn released<'s, 'a>(state: &'s State<'a>, agent: &AgentId) -> impl Iterator<Item = Task> + use<'s, 'a> {
    walk(state, agent, Standing::Released)
}

/// Those of its [`line`] that only wait for their turn.
pub(crate) fn queued<'s, 'a>(state: &'s State<'a>, agent: &AgentId) -> impl Iterator<Item = Task> + use<'s, 'a> {
    walk(state, agent, Standing::Queued)
}

/// The agents in whose lines these tasks stand.
pub(crate) fn holders(state: &State<'_>, ids: &[TaskId]) -> BTreeSet<AgentId> {
    state.read_ahead(|reads| LINES.expect_places(reads, ids));
    ids.iter().filter_map(|id| LINES.line_of(state, id)?.split_once(' ')?.0.parse().ok()).collect()
}

/// Whether its [`line`] is empty.
pub fn is_free(state: &State<'_>, agent: &AgentId) -> bool {
    Standing::VARIANTS.iter().all(|standing| walk(state, agent, *standing).next().is_none())
}

/// The task in an agent's slot: the one it holds, else the next it will get, else the one it had last.
pub fn shown(state: &State<'_>, agent: &AgentId) -> Option<Task> {
    let queue = get(state, agent);
    let handed = queue.handed.and_then(|id| tasks::get(state, &id));
    if handed.as_ref().is_some_and(|task| task.released) {
        return handed;
    }
    let waits = || handed.clone().filter(|task| queue.has_handed && !task.run_has_ended(state));
    released(state, agent).next().or_else(waits).or_else(|| walk(state, agent, Standing::Deferred).next()).or(handed)
}
