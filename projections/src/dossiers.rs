//! What the protocol knows of a task beyond its status: its flags, and the trail of hands it has been through.

use crate::slots::{self, Shelf, Slot};
use crate::state::Stored;
use crate::tasks::Task;
use crate::{Decided, DecisionContext, Origin, Rejection, Stamp, State, Violation, gates, roster};
use daicho_journal::{AgentId, Content, Event, Fact, GateStage, Role, Seq, TaskId, Verdict};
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
    Approval(AgentId),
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
    pub trail: Vec<TrailEntry>,
    pub warnings: Vec<String>,
    /// The file that it was read from, where each task has its own.
    pub file: Option<String>,
    /// The latest change to anything about the task.
    pub changed: Option<Stamp>,
}

impl Stored for TaskMetadata {
    const TABLE: &str = "dossier";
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

pub(crate) fn update(state: &mut State<'_>, event: &Event, task: &TaskId, change: impl FnOnce(&mut TaskMetadata)) {
    state.upsert(task, |metadata: &mut TaskMetadata| {
        change(metadata);
        metadata.changed = Some(Stamp::of(event));
    });
    slots::touch(state, event, Slot::Item(Shelf::Task, task.to_string()));
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let (task, step) = match &event.fact {
        Fact::TaskProfiled { task, flags, adr_refs, noted } => {
            return update(state, event, task, |metadata| {
                (metadata.flags, metadata.adr_refs, metadata.noted) = (flags.clone(), adr_refs.clone(), noted.clone());
                metadata.earlier.extend(metadata.described.replace(event.seq));
            });
        }
        Fact::TaskFiled { task, path } => {
            state.put(path, &Filed(task.clone()));
            return update(state, event, task, |metadata| metadata.file = Some(path.clone()));
        }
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
            if !crate::reviews::get(state, review).is_some_and(|review| review.is_latest(state)) {
                return;
            }
            (task, TrailEntry::Approval(event.actor.name.clone()))
        }
        Fact::VerdictGiven { task: Some(task), .. } | Fact::TaskReturned { task } => (task, TrailEntry::Rework),
        Fact::TaskAssigned { task, assignee } => (task, TrailEntry::Assignment(assignee.clone())),
        Fact::ResultReported { task, .. } => (task, TrailEntry::Result),
        _ => return,
    };
    update(state, event, task, |metadata| metadata.trail.push(step));
}

impl TaskMetadata {
    pub fn handoffs(&self) -> impl Iterator<Item = (Seq, &AgentId, &AgentId, bool)> {
        self.trail.iter().filter_map(|step| match step {
            TrailEntry::Handoff { seq, from, to, declared } => Some((*seq, from, to, *declared)),
            _ => None,
        })
    }

    /// Whose work it is, for a task that goes from hand to hand: the first who is neither a lead nor a checker.
    pub(crate) fn maker(&self, team: &daicho_journal::Team) -> Option<&AgentId> {
        let checks =
            |name: &AgentId| team.gates.iter().any(|gate| self.flags.contains(&gate.flag) && gates::names(gate, name));
        let hands = self.handoffs().flat_map(|(_, from, to, _)| [from, to]);
        { hands }.find(|name| !roster::directs(team, name) && !checks(name))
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
    pub fn set_flag(&mut self, team: &daicho_journal::Team, typed: &str, on: bool) -> Decided<()> {
        let mut known: Vec<&str> =
            team.gates.iter().map(|gate| gate.flag.as_str()).chain(self.flags.iter().map(String::as_str)).collect();
        let name = typed.replace('-', "_");
        let Some(flag) =
            known.iter().find(|flag| ["", "_required", "_enabled"].iter().any(|end| **flag == format!("{name}{end}")))
        else {
            known.sort();
            known.dedup();
            return Err(Rejection::invalid(
                "unknown_flag",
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

/// Gives a new attempt the flags and records of the one before.
pub(crate) fn inherit(ctx: &mut DecisionContext<'_>, old: &TaskId, new: &TaskId) {
    let TaskMetadata { flags, adr_refs, noted, described, .. } = get(&ctx.state, old);
    if let Some(content) = described.map(|seq| ctx.state.content(seq)) {
        ctx.emit(Fact::TaskProfiled { task: new.clone(), flags, adr_refs, noted }, content);
    }
}

pub fn set_profile(ctx: &mut DecisionContext<'_>, task: &Task, mut profile: TaskAnnotations) {
    profile.flags.sort();
    profile.content.fields.sort();
    let before = TaskAnnotations::of(&ctx.state, &task.id);
    if profile == before {
        return;
    }
    // Whoever works on a task adds to its notes and records, but only its lead decides which gates it must pass.
    if profile.flags != before.flags {
        roster::require_own_role(ctx, &[Role::Lead, Role::Manager], "change a task's flags", |violation| {
            violation.on_task(&task.id)
        });
    }
    // An edit of a file cannot show who made it, so it does not lift a gate from work that is under way.
    let metadata = get(&ctx.state, &task.id);
    if ctx.origin() == Origin::File && task.status.is_live() && metadata.handoffs().next().is_some() {
        for (name, ..) in gates::unmet(&ctx.team, task.id.as_str(), None, &metadata, GateStage::Done) {
            let Some(flag) = ctx
                .team
                .gates
                .iter()
                .find(|gate| gate.name == name && !profile.flags.contains(&gate.flag))
                .map(|gate| gate.flag.clone())
            else {
                continue;
            };
            let hint = format!("if it does not apply, the lead says so: daicho task edit {} --no-flag {flag}", task.id);
            ctx.note(
                Violation::new(&name, format!("an edit cannot clear {flag} while its gate is unmet"), hint)
                    .on_task(&task.id),
            );
        }
    }
    let TaskAnnotations { flags, adr_refs, content } = profile;
    let sought = ctx.team.gates.iter().filter_map(|gate| gate.notes_contain.clone());
    let noted = sought.filter(|word| content.text.as_ref().is_some_and(|notes| notes.contains(word))).collect();
    ctx.emit(Fact::TaskProfiled { task: task.id.clone(), flags, adr_refs, noted }, content);
}
