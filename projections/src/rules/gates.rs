//! Gates: what must be true before a task starts, goes to review or is done.

use crate::kernel::action::Action;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Violation;
use crate::review::independence::Workers;
use crate::review::rounds::Subject;
use crate::team::roster::{self, DIRECTORS};
use crate::work::events;
use crate::work::metadata::{self, TaskMetadata, TrailEntry};
use crate::work::tasks::{self, Task};
use crate::work::warnings::{self, Warning, WarningStatus};
use daicho_journal::{AgentId, Fact, Gate, GateStage, Kind, Level, Role, TaskId, Team};

/// Those who have signed a task off, by an `ok` or by handing it on. With `since_rework`, only those who have done so
/// since the work last changed: sign-offs are cleared when the task goes back to an earlier implementer.
fn finished<'a>(team: &Team, metadata: &'a TaskMetadata, since_rework: bool) -> Vec<&'a AgentId> {
    let (mut finished, mut handed_on) = (Vec::new(), Vec::new());
    let (mut reported, mut objected) = (false, false);
    for step in &metadata.trail {
        let works = |name: &AgentId| !roster::directs(team, name) && !metadata.is_gatekeeper(team, name);
        let works_again = |name: &AgentId| works(name) && handed_on.contains(&name);
        let reworked = match step {
            TrailEntry::Handoff { from, to, .. } => {
                let again = works_again(from) || works_again(to);
                // Handing on a task that was sent back, and has not been worked on since, is not finishing it.
                objected &= !works(from);
                finished.extend((!objected).then_some(from));
                finished.retain(|name| *name != to);
                handed_on.push(from);
                again
            }
            TrailEntry::Assignment(to) => works_again(to),
            TrailEntry::Approval { by, .. } => {
                finished.push(by);
                objected = false;
                false
            }
            TrailEntry::Result => {
                objected = false;
                std::mem::replace(&mut reported, true)
            }
            TrailEntry::Rework => {
                objected = true;
                true
            }
        };
        if reworked && since_rework {
            finished.clear();
        }
    }
    finished
}

/// A configured gate that is not met.
pub struct UnmetGate<'a> {
    pub gate: &'a Gate,
    pub message: String,
    lack: Lack<'a>,
}

enum Lack<'a> {
    Role(&'a str),
    DecisionRecord,
    Note(&'a str),
}

/// The configured gates that keep a task from `stage`. Its `workers` meet none of them.
pub fn unmet<'a>(
    team: &'a Team,
    task: &str,
    holder: Option<&AgentId>,
    metadata: &TaskMetadata,
    workers: &Workers,
    stage: GateStage,
) -> Vec<UnmetGate<'a>> {
    let mut unmet = Vec::new();
    for gate in team.gates.iter().filter(|gate| metadata.flags.contains(&gate.flag) && gate.on <= stage) {
        // Those who must meet a gate have to be able to work on it.
        if stage != GateStage::Done
            && holder.is_some_and(|holder| gate.roles.iter().any(|role| roster::fits(role, holder.as_str())))
        {
            continue;
        }
        let mut finished = finished(team, metadata, gate.on != GateStage::InProgress);
        finished.retain(|name| !workers.include_name(team, name));
        let is_missing = |role: &&str| !finished.iter().any(|name| roster::fits(role, name.as_str()));
        let missing: Vec<&str> = gate.roles.iter().map(String::as_str).filter(is_missing).collect();
        let mut lacks = |what: String, lack| {
            unmet.push(UnmetGate { gate, message: format!("{task} has {}, but {what}", gate.flag), lack })
        };
        if let Some(first) = missing.first() {
            let verb = if missing.len() == 1 { "has" } else { "have" };
            lacks(
                format!("{} {verb} not signed it off since its latest rework", missing.join(" and ")),
                Lack::Role(first),
            );
        }
        if gate.needs_adr && metadata.adr_refs.is_empty() {
            lacks("it names no decision record".into(), Lack::DecisionRecord);
        }
        if let Some(word) = gate.notes_contain.as_ref().filter(|word| !metadata.noted.contains(word)) {
            lacks(format!("its notes lack `{word}`"), Lack::Note(word));
        }
    }
    unmet
}

impl UnmetGate<'_> {
    fn violation(self, team: &Team, task: &TaskId, workers: &Workers) -> Violation {
        let violation = |hint: String| Violation::new(&self.gate.name, self.message.clone(), hint).on_task(task);
        let (remedy, then) = match self.lack {
            Lack::DecisionRecord => (Action::AddDecisionRecord(task.clone()), ""),
            Lack::Note(word) => (Action::AddNotes { task: task.clone(), word: word.into() }, ""),
            Lack::Role(role) => match roster::names(team)
                .find(|name| roster::fits(role, name.as_str()) && !workers.include_name(team, name))
            {
                Some(name) => (
                    Action::HandOff { task: task.clone(), to: Some(name.clone()) },
                    "; that role then hands it on or gives `ok`",
                ),
                None => {
                    let hint = format!(
                        "the team has no {role} who has not worked on it; the operator can add that role, or the lead can drop the flag"
                    );
                    return violation(hint).remedied_by(Action::Send { to: AgentId::operator() });
                }
            },
        };
        violation(format!("{remedy}{then}")).remedied_by(remedy)
    }
}

/// The task that a transition moves, and the stage that it enters.
fn entering(t: &Transition<'_>) -> Option<(Task, GateStage)> {
    let stage = match t.fact().tag() {
        Kind::TaskStarted => GateStage::InProgress,
        Kind::TaskSubmitted => GateStage::InReview,
        _ => GateStage::Done,
    };
    tasks::before(t).map(|task| (task, stage))
}

pub(super) fn configured_gates_are_met(t: &Transition<'_>) -> Vec<Violation> {
    let Some((task, stage)) = entering(t) else { return Vec::new() };
    let Some(metadata) = Some(metadata::get(t.state, &task.id)).filter(|metadata| !metadata.flags.is_empty()) else {
        return Vec::new();
    };
    let workers = Workers::of(t.state, t.team, &Subject::Task(task.id.clone()));
    let unmet = unmet(t.team, task.id.as_str(), task.assignee.as_ref(), &metadata, &workers, stage);
    unmet.into_iter().map(|gate| gate.violation(t.team, &task.id, &workers)).collect()
}

/// A flag is set only if the team has every role that its gates ask for.
pub(super) fn gate_can_be_met(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::TaskProfiled { task, flags, .. } = t.fact() else { return Vec::new() };
    let before = metadata::get(t.state, task).flags;
    let violation = |gate: &Gate| {
        let is_absent = |role: &&str| !roster::names(t.team).any(|name| roster::fits(role, name.as_str()));
        let absent: Vec<&str> = gate.roles.iter().map(String::as_str).filter(is_absent).collect();
        let message = format!("{} needs {}, and the team has no such role", gate.flag, absent.join(" and "));
        let hint = format!(
            "leave the flag out, or have the operator add the role, or set `gates.{}.roles`, in daicho.yaml",
            gate.name
        );
        (!absent.is_empty()).then(|| Violation::new(&gate.name, message, hint).on_task(task))
    };
    let is_new = |gate: &&Gate| flags.contains(&gate.flag) && !before.contains(&gate.flag) && !t.me().is_system();
    t.team.gates.iter().filter(is_new).filter_map(violation).collect()
}

/// An edit of a file cannot show who made it, so it does not lift a gate from work that is under way.
pub(super) fn edit_lifts_no_gate(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::TaskProfiled { task: id, flags, .. } = t.fact() else { return Vec::new() };
    let metadata = metadata::get(t.state, id);
    if !metadata.has_handoffs() || !tasks::before(t).is_some_and(|task| task.status.is_live()) {
        return Vec::new();
    }
    let violation = |UnmetGate { gate, .. }| {
        let hint = format!(
            "if it does not apply, the lead says so: {}",
            Action::ClearFlag { task: id.clone(), flag: gate.flag.clone() }
        );
        Violation::new(&gate.name, format!("an edit cannot clear {} while its gate is unmet", gate.flag), hint)
            .on_task(id)
    };
    let workers = Workers::of(t.state, t.team, &Subject::Task(id.clone()));
    let unmet = unmet(t.team, id.as_str(), None, &metadata, &workers, GateStage::Done);
    unmet.into_iter().filter(|unmet| !flags.contains(&unmet.gate.flag)).map(violation).collect()
}

pub(super) fn handoff_is_declared(t: &Transition<'_>) -> Vec<Violation> {
    let undeclared =
        entering(t).filter(|(task, _)| !metadata::get(t.state, &task.id).handoffs().any(|(.., declared)| declared));
    Vec::from_iter(undeclared.map(|(Task { id, assignee, .. }, stage)| {
        let remedy = Action::HandOff { task: id.clone(), to: assignee };
        Violation::of(format!("{id} cannot be {stage} without a declared handoff"), remedy.to_string())
            .on_task(&id)
            .remedied_by(remedy)
    }))
}

/// `message` says how the warning holds `task` up.
fn held_by(t: &Transition<'_>, task: &TaskId, warning: &Warning, message: String) -> Violation {
    let remedy = Action::Resolve(warning.id.clone());
    let may = |roles| t.me().is_system() || roster::has_role(t.team, t.actor(), roles);
    let mut hint = if warning.raised.by == *t.me() || may(&[Role::Lead, Role::Manager, Role::Reviewer]) {
        format!("fix its cause, then: {remedy}")
    } else {
        format!("fix its cause, then ask {} to resolve it", t.team.first(Role::Lead))
    };
    if warning.level == Level::Warning && may(DIRECTORS) {
        hint += &format!("; or: {}", Action::Triage(warning.id.clone()));
    }
    Violation::of(message, hint).on_task(task).remedied_by(remedy)
}

pub(super) fn no_open_warning(t: &Transition<'_>) -> Vec<Violation> {
    let Some(id) = events::task_of(t.fact()) else { return Vec::new() };
    let open = warnings::on_task(t.state, id).into_iter().filter(|warning| warning.status == WarningStatus::Open);
    open.map(|warning| held_by(t, id, &warning, format!("{id} has the open warning {}", warning.id))).collect()
}

/// An error keeps its task from `done`, and that task's dependents from every stage, unless they are to fix it.
pub(super) fn no_unresolved_error(t: &Transition<'_>) -> Vec<Violation> {
    let Some((Task { id, depends_on, .. }, stage)) = entering(t) else { return Vec::new() };
    let errors = |task: &TaskId| warnings::on_task(t.state, task).into_iter().filter(Warning::is_unresolved_error);
    let own = errors(&id)
        .filter(|_| stage == GateStage::Done)
        .map(|error| held_by(t, &id, &error, format!("{id} has the unresolved error {}", error.id)));
    let inherited = depends_on.iter().filter_map(|other| {
        let error = errors(other).find(|error| !error.remediation.contains(&id))?;
        Some(held_by(t, &id, &error, format!("{id} depends on {other}, which has the unresolved error {}", error.id)))
    });
    own.chain(inherited).collect()
}
