//! What the protocol knows of a task beyond its status: its flags, and the trail of hands it has been through.

use crate::slots::{self, Shelf, Slot};
use crate::state::Stored;
use crate::tasks::Task;
use crate::{Breach, Decided, Origin, Rejection, Stamp, State, Turn, gates, roster};
use daicho_journal::{AgentId, Content, Event, Fact, Role, Seq, Stage, TaskId, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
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
pub struct Dossier {
    /// Those that are set.
    pub flags: Vec<String>,
    pub adr_refs: Vec<String>,
    /// The words that gates look for and that its notes held when they were written.
    pub noted: Vec<String>,
    /// The event that holds its notes and target stack, and those that held them before.
    pub described: Option<Seq>,
    pub earlier: Vec<Seq>,
    pub trail: Vec<Step>,
    pub warnings: Vec<String>,
    /// The file that it was read from, where each task has its own.
    pub file: Option<String>,
    /// The latest change to anything about the task.
    pub changed: Option<Stamp>,
}

impl Stored for Dossier {
    const TABLE: &str = "dossier";
}

#[derive(Clone, Serialize, Deserialize)]
struct Filed(TaskId);

impl Stored for Filed {
    const TABLE: &str = "filed";
}

pub fn get(state: &State<'_>, task: &TaskId) -> Dossier {
    state.get(task).unwrap_or_default()
}

/// The task that was last read from a file, wherever it is filed now.
pub fn filed_at(state: &State<'_>, path: &str) -> Option<TaskId> {
    state.get(path).map(|Filed(task)| task)
}

pub(crate) fn update(state: &mut State<'_>, event: &Event, task: &TaskId, change: impl FnOnce(&mut Dossier)) {
    state.upsert(task, |dossier: &mut Dossier| {
        change(dossier);
        dossier.changed = Some(Stamp::of(event));
    });
    slots::touch(state, event, Slot::Item(Shelf::Task, task.to_string()));
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let (task, step) = match &event.fact {
        Fact::TaskProfiled { task, flags, adr_refs, noted } => {
            return update(state, event, task, |dossier| {
                (dossier.flags, dossier.adr_refs, dossier.noted) = (flags.clone(), adr_refs.clone(), noted.clone());
                dossier.earlier.extend(dossier.described.replace(event.seq));
            });
        }
        Fact::TaskFiled { task, path } => {
            state.put(path, &Filed(task.clone()));
            return update(state, event, task, |dossier| dossier.file = Some(path.clone()));
        }
        Fact::HandoffMade { task, to, declared, amends, .. } => {
            let step =
                Step::Handoff { seq: event.seq, from: event.actor.name.clone(), to: to.clone(), declared: *declared };
            return update(state, event, task, |dossier| {
                let is_amended = |step: &&mut Step| matches!(step, Step::Handoff { seq, .. } if Some(*seq) == *amends);
                match dossier.trail.iter_mut().find(is_amended) {
                    Some(earlier) => *earlier = step,
                    None => dossier.trail.push(step),
                }
            });
        }
        Fact::VerdictGiven { task: Some(task), verdict: Verdict::Ok, review, .. } => {
            // An `ok` on a replaced revision, which only a lenient team lets through, approves nothing.
            if !crate::reviews::get(state, review).is_some_and(|review| review.is_latest(state)) {
                return;
            }
            (task, Step::Approval(event.actor.name.clone()))
        }
        Fact::VerdictGiven { task: Some(task), .. } | Fact::TaskReturned { task } => (task, Step::Rework),
        Fact::TaskAssigned { task, assignee } => (task, Step::Assignment(assignee.clone())),
        Fact::ResultReported { task, .. } => (task, Step::Result),
        _ => return,
    };
    update(state, event, task, |dossier| dossier.trail.push(step));
}

impl Dossier {
    pub fn handoffs(&self) -> impl Iterator<Item = (Seq, &AgentId, &AgentId, bool)> {
        self.trail.iter().filter_map(|step| match step {
            Step::Handoff { seq, from, to, declared } => Some((*seq, from, to, *declared)),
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
pub struct Profile {
    pub flags: Vec<String>,
    pub adr_refs: Vec<String>,
    /// The notes as text, and the target stack and owner as fields.
    pub content: Content,
}

impl Profile {
    pub fn of(state: &State<'_>, task: &TaskId) -> Profile {
        let Dossier { flags, adr_refs, described, .. } = get(state, task);
        Profile { flags, adr_refs, content: described.map(|seq| state.content(seq)).unwrap_or_default() }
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
pub(crate) fn inherit(turn: &mut Turn<'_>, old: &TaskId, new: &TaskId) {
    let Dossier { flags, adr_refs, noted, described, .. } = get(&turn.state, old);
    if let Some(content) = described.map(|seq| turn.state.content(seq)) {
        turn.emit(Fact::TaskProfiled { task: new.clone(), flags, adr_refs, noted }, content);
    }
}

pub fn set_profile(turn: &mut Turn<'_>, task: &Task, mut profile: Profile) {
    profile.flags.sort();
    profile.content.fields.sort();
    let before = Profile::of(&turn.state, &task.id);
    if profile == before {
        return;
    }
    // Whoever works on a task adds to its notes and records, but only its lead decides which gates it must pass.
    if profile.flags != before.flags {
        roster::require_own_role(turn, &[Role::Lead, Role::Manager], "change a task's flags", |breach| {
            breach.on_task(&task.id)
        });
    }
    // An edit of a file cannot show who made it, so it does not lift a gate from work that is under way.
    let dossier = get(&turn.state, &task.id);
    if turn.origin() == Origin::File && task.status.is_live() && dossier.handoffs().next().is_some() {
        for (name, ..) in gates::unmet(&turn.team, task.id.as_str(), None, &dossier, Stage::Done) {
            let Some(flag) = turn
                .team
                .gates
                .iter()
                .find(|gate| gate.name == name && !profile.flags.contains(&gate.flag))
                .map(|gate| gate.flag.clone())
            else {
                continue;
            };
            let hint = format!("if it does not apply, the lead says so: daicho task edit {} --no-flag {flag}", task.id);
            turn.note(
                Breach::new(&name, format!("an edit cannot clear {flag} while its gate is unmet"), hint)
                    .on_task(&task.id),
            );
        }
    }
    let Profile { flags, adr_refs, content } = profile;
    let sought = turn.team.gates.iter().filter_map(|gate| gate.notes_contain.clone());
    let noted = sought.filter(|word| content.text.as_ref().is_some_and(|notes| notes.contains(word))).collect();
    turn.emit(Fact::TaskProfiled { task: task.id.clone(), flags, adr_refs, noted }, content);
}
