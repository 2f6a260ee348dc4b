//! Each agent's line of tasks. It is handed one at a time, and the others wait in the order they were assigned.

use super::events;
use super::tasks::{self, Task};
use crate::kernel::slot::Slot;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, Kind, Seq, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TaskQueue {
    /// The agent's live tasks, in order.
    line: Vec<TaskId>,
    /// The task it was last handed.
    handed: Option<TaskId>,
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
            queue.line.retain(|id| *id != task.id);
            queue.handed.take_if(|id| *id == task.id);
        });
    }
    let Some(agent) = &task.assignee else { return };
    state.upsert(agent, |queue: &mut TaskQueue| {
        if !task.status.is_live() {
            queue.line.retain(|id| *id != task.id);
        } else if !queue.line.contains(&task.id) {
            queue.line.push(task.id.clone());
        }
        if event.fact.tag() == Kind::TaskReleased {
            queue.handed = Some(task.id.clone());
        }
    });
}

pub fn get(state: &State<'_>, agent: &AgentId) -> TaskQueue {
    state.get(agent).unwrap_or_default()
}

/// The task that an agent was last handed, until that ends.
pub fn in_hand(state: &State<'_>, agent: &AgentId) -> Option<TaskId> {
    let TaskQueue { line, handed, .. } = get(state, agent);
    handed.filter(|id| line.contains(id))
}

/// An agent's live tasks, in the order it gets them.
pub fn line(state: &State<'_>, agent: &AgentId) -> Vec<Task> {
    let tasks = get(state, agent).line.into_iter().filter_map(|id| tasks::get(state, &id));
    tasks.filter(|task| !task.run_has_ended(state)).collect()
}

/// The task in an agent's slot: the one it holds, else the next it will get, else the one it had last.
pub fn shown(state: &State<'_>, agent: &AgentId) -> Option<Task> {
    let handed = get(state, agent).handed.and_then(|id| tasks::get(state, &id));
    if handed.as_ref().is_some_and(|task| task.released) {
        return handed;
    }
    let line = line(state, agent);
    let holds = line.iter().find(|task| task.released);
    let waits = line.iter().rfind(|task| handed.as_ref().is_some_and(|handed| handed.id == task.id));
    holds.or(waits).or(line.iter().find(|task| task.deferred)).cloned().or(handed)
}
