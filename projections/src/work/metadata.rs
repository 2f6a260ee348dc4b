//! What is known of a task beyond its status: its flags, and the trail of hands that it has been through.

use super::{events, tasks};
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use crate::team::roster;
use daicho_journal::{AgentId, Content, Event, Fact, ReviewId, Seq, TaskId, Team, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrailEntry {
    Handoff {
        seq: Seq,
        from: AgentId,
        to: AgentId,
        declared: bool,
    },
    Assignment(AgentId),
    Approval {
        seq: Seq,
        by: AgentId,
    },
    Result,
    /// It was sent back.
    Rework,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskMetadata {
    /// Those that are set.
    pub flags: Vec<String>,
    pub adr_refs: Vec<String>,
    /// The words that gates look for and that its notes held when they were written.
    pub noted: Vec<String>,
    /// The event that holds its notes and target stack, and those that held them before.
    pub described: Option<Seq>,
    pub earlier: Vec<Seq>,
    /// The events that have changed its title or text.
    pub rewordings: Vec<Seq>,
    pub trail: Vec<TrailEntry>,
    /// Those who have reported a result for it, or started it without having it handed to them.
    pub workers: Vec<AgentId>,
    /// Its latest round of review.
    pub round: Option<ReviewId>,
    /// The file that it was read from, where each task has its own.
    pub file: Option<String>,
    /// Whether it has been reopened since it was filed there.
    pub is_reopened: bool,
    /// The latest change to anything about the task.
    pub changed: Option<Stamp>,
}

impl Stored for TaskMetadata {
    const TABLE: &str = "metadata";
}

#[derive(Clone, Serialize, Deserialize)]
struct Filed(TaskId);

impl Stored for Filed {
    const TABLE: &str = "filed";
}

pub fn get(state: &State<'_>, task: &TaskId) -> TaskMetadata {
    state.get(task).unwrap_or_default()
}

/// The task that was last read from a file, wherever it is filed now.
pub fn filed_at(state: &State<'_>, path: &str) -> Option<TaskId> {
    state.get(path).map(|Filed(task)| task)
}

fn update(state: &mut State<'_>, event: &Event, task: &TaskId, change: impl FnOnce(&mut TaskMetadata)) {
    state.upsert(task, |metadata: &mut TaskMetadata| {
        change(metadata);
        metadata.changed = Some(Stamp::of(event));
    });
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    if let Fact::TaskEdited { task, .. } = &event.fact
        && event.content != Content::NONE
    {
        state.upsert(task, |metadata: &mut TaskMetadata| metadata.rewordings.push(event.seq));
    }
    let (task, step) = match &event.fact {
        Fact::TaskProfiled { task, flags, adr_refs, noted } => {
            return update(state, event, task, |metadata| {
                (metadata.flags, metadata.adr_refs, metadata.noted) = (flags.clone(), adr_refs.clone(), noted.clone());
                metadata.earlier.extend(metadata.described.replace(event.seq));
            });
        }
        Fact::TaskFiled { task, path } => {
            state.put(path, &Filed(task.clone()));
            return update(state, event, task, |metadata| {
                (metadata.file, metadata.is_reopened) = (Some(path.clone()), false)
            });
        }
        Fact::TaskReopened { task } => return state.change(task, |it: &mut TaskMetadata| it.is_reopened = true),
        Fact::HandoffMade { task, to, declared, amends, .. } => {
            let step = TrailEntry::Handoff {
                seq: event.seq,
                from: event.actor.name.clone(),
                to: to.clone(),
                declared: *declared,
            };
            return update(state, event, task, |metadata| {
                let is_amended =
                    |step: &&mut TrailEntry| matches!(step, TrailEntry::Handoff { seq, .. } if Some(*seq) == *amends);
                match metadata.trail.iter_mut().find(is_amended) {
                    Some(earlier) => *earlier = step,
                    None => metadata.trail.push(step),
                }
            });
        }
        Fact::VerdictGiven { task: Some(task), verdict: Verdict::Ok, review, .. } => {
            // An `ok` on a replaced revision, which only a lenient team lets through, approves nothing.
            if get(state, task).round.as_ref() != Some(review) {
                return;
            }
            (task, TrailEntry::Approval { seq: event.seq, by: event.actor.name.clone() })
        }
        Fact::VerdictGiven { task: Some(task), .. } | Fact::TaskReturned { task } => (task, TrailEntry::Rework),
        Fact::TaskAssigned { task, assignee } => (task, TrailEntry::Assignment(assignee.clone())),
        Fact::ResultReported { task, .. } => {
            add_worker(state, task, &event.actor.name);
            (task, TrailEntry::Result)
        }
        Fact::ReviewRequested { task: Some(task), review, .. } => {
            return state.upsert(task, |metadata: &mut TaskMetadata| metadata.round = Some(review.clone()));
        }
        Fact::TaskStarted { task } => {
            let holder = tasks::get(state, task).and_then(|task| task.assignee);
            if let Some(holder) = holder.filter(|_| !get(state, task).has_handoffs()) {
                add_worker(state, task, &holder);
            }
            return update(state, event, task, |_| {});
        }
        Fact::WarningRaised { task: Some(task), .. }
        | Fact::WarningTriaged { task: Some(task), .. }
        | Fact::WarningResolved { task: Some(task), .. } => return update(state, event, task, |_| {}),
        fact => {
            let redone = events::redone_task(fact).filter(|earlier| tasks::get(state, earlier).is_some());
            return events::moved_task(fact)
                .into_iter()
                .chain(redone)
                .for_each(|task| update(state, event, task, |_| {}));
        }
    };
    update(state, event, task, |metadata| metadata.trail.push(step));
}

fn add_worker(state: &mut State<'_>, task: &TaskId, name: &AgentId) {
    state.upsert(task, |metadata: &mut TaskMetadata| {
        metadata.workers.extend((!name.is_system() && !metadata.workers.contains(name)).then(|| name.clone()));
    });
}

impl TaskMetadata {
    pub fn handoffs(&self) -> impl Iterator<Item = (Seq, &AgentId, &AgentId, bool)> {
        self.trail.iter().filter_map(|entry| match entry {
            TrailEntry::Handoff { seq, from, to, declared } => Some((*seq, from, to, *declared)),
            _ => None,
        })
    }

    pub(crate) fn has_handoffs(&self) -> bool {
        self.handoffs().next().is_some()
    }

    /// Whether the last thing that happened to the task is a handoff from `sender` to `recipient`.
    pub(crate) fn was_just_handed(&self, sender: &AgentId, recipient: &AgentId) -> bool {
        matches!(self.trail.last(), Some(TrailEntry::Handoff { from, to, .. }) if from == sender && to == recipient)
    }

    /// Whether one of the task's gates asks for `name`.
    pub fn is_gatekeeper(&self, team: &Team, name: &AgentId) -> bool {
        let mut roles = team.gates.iter().filter(|gate| self.flags.contains(&gate.flag)).flat_map(|gate| &gate.roles);
        roles.any(|role| roster::fits(role, name.as_str()))
    }

    /// Whose work it is, for a task that goes from hand to hand: the first who is neither a lead nor a gatekeeper.
    pub(crate) fn first_implementer(&self, team: &Team) -> Option<&AgentId> {
        let mut hands = self.handoffs().flat_map(|(_, from, to, _)| [from, to]);
        hands.find(|name| !roster::directs(team, name) && !self.is_gatekeeper(team, name))
    }

    /// The same for any task. The holder of one that goes from hand to hand may only be checking it.
    pub(crate) fn implementer<'a>(&'a self, team: &Team, holder: Option<&'a AgentId>) -> Option<&'a AgentId> {
        if self.has_handoffs() { self.first_implementer(team) } else { holder }
    }
}

/// A task's flags, decision records, target stack and notes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskAnnotations {
    pub flags: Vec<String>,
    pub adr_refs: Vec<String>,
    /// The notes as text, and the target stack and owner as fields.
    pub content: Content,
}

impl TaskAnnotations {
    pub fn of(state: &State<'_>, task: &TaskId) -> TaskAnnotations {
        let TaskMetadata { flags, adr_refs, described, .. } = get(state, task);
        TaskAnnotations { flags, adr_refs, content: described.map(|seq| state.content(seq)).unwrap_or_default() }
    }

    /// Sets or clears a flag, which may be given without its `_required` or `_enabled`.
    pub fn set_flag(&mut self, team: &Team, typed: &str, on: bool) -> Decided<()> {
        let mut known: Vec<&str> =
            team.gates.iter().map(|gate| gate.flag.as_str()).chain(self.flags.iter().map(String::as_str)).collect();
        let name = typed.replace('-', "_");
        let Some(flag) =
            known.iter().find(|flag| ["", "_required", "_enabled"].iter().any(|end| **flag == format!("{name}{end}")))
        else {
            known.sort();
            known.dedup();
            return Err(Rejection::invalid(
                ErrorCode::UnknownFlag,
                format!("no gate has the flag {typed:?}"),
                format!("use one of {}", known.join(", ")),
            ));
        };
        let flag = (*flag).to_owned();
        self.flags.retain(|other| *other != flag);
        self.flags.extend(on.then_some(flag));
        Ok(())
    }
}
