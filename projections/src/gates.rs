//! Gates: what must be true before a task starts, goes to review or is done.
//!
//! [`DecisionContext::emit`] runs [`check`] on every such transition, so no command or edit has a way round it.

use crate::dossiers::{self, TaskMetadata, TrailEntry};
use crate::rules::{self, Rule};
use crate::tasks::{self, Task};
use crate::warnings::{self, WarningStatus};
use crate::{DecisionContext, State, Violation, roster};
use daicho_journal::{AgentId, Fact, Gate, GateStage, Mode, TaskId, Team};

/// Whether a name fits a pattern: `team/role`, `team/*`, or for an agent of the roster just `role`.
pub fn fits(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => {
            name == pattern
                || [(pattern, name), (name, pattern)]
                    .iter()
                    .any(|(long, short)| long.split_once('/').is_some_and(|(_, role)| role == *short))
        }
    }
}

pub(crate) fn names(gate: &Gate, name: &AgentId) -> bool {
    gate.roles.iter().any(|pattern| fits(pattern, name.as_str()))
}

/// Those who have finished with a task, by an `ok` or by handing it on. With `since_rework`, only those who have
/// done so since the work last changed.
fn finished<'a>(team: &Team, metadata: &'a TaskMetadata, since_rework: bool) -> Vec<&'a AgentId> {
    let checks =
        |name: &AgentId| team.gates.iter().any(|gate| metadata.flags.contains(&gate.flag) && names(gate, name));
    let (mut finished, mut handed_on) = (Vec::new(), Vec::new());
    let (mut reported, mut objected) = (false, false);
    for step in &metadata.trail {
        let works = |name: &AgentId| !roster::directs(team, name) && !checks(name);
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
            TrailEntry::Approval(by) => {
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

/// The configured gates that keep a task from `stage`, each as its name, what is lacking and the remedy.
pub fn unmet(
    team: &Team,
    task: &str,
    holder: Option<&AgentId>,
    metadata: &TaskMetadata,
    stage: GateStage,
) -> Vec<(String, String, String)> {
    let mut unmet = Vec::new();
    for gate in team.gates.iter().filter(|gate| metadata.flags.contains(&gate.flag) && gate.on <= stage) {
        // Those who must meet a gate have to be able to work on it.
        if stage != GateStage::Done && holder.is_some_and(|holder| names(gate, holder)) {
            continue;
        }
        let finished = finished(team, metadata, gate.on != GateStage::InProgress);
        let missing: Vec<&str> = gate
            .roles
            .iter()
            .map(String::as_str)
            .filter(|role| !finished.iter().any(|name| fits(role, name.as_str())))
            .collect();
        let mut lacks = |what: String, remedy: String| {
            unmet.push((gate.name.clone(), format!("{task} has {}, but {what}", gate.flag), remedy))
        };
        if let Some(first) = missing.first() {
            let known = team.agents.iter().flat_map(|agent| [&agent.name].into_iter().chain(&agent.acts_as));
            let name = { known }.find(|name| fits(first, name.as_str()));
            let verb = if missing.len() == 1 { "has" } else { "have" };
            let remedy = match name {
                Some(name) => {
                    format!("daicho handoff {task} --to {name} --memo \"TEXT\", who then hands it on or gives `ok`")
                }
                None => {
                    format!("nobody on the team is {first}: add it to an agent's `acts_as`, then: daicho config apply")
                }
            };
            lacks(format!("{} {verb} not finished with it since its latest rework", missing.join(" and ")), remedy);
        }
        if gate.needs_adr && metadata.adr_refs.is_empty() {
            lacks("it names no decision record".into(), format!("daicho task edit {task} --adr FILE"));
        }
        if let Some(word) = gate.notes_contain.as_ref().filter(|word| !metadata.noted.contains(word)) {
            lacks(format!("its notes lack `{word}`"), format!("daicho task edit {task} --notes \"{word}: FINDINGS\""));
        }
    }
    unmet
}

/// Everything that stands between a task and `stage`, whatever each rule is set to.
fn obstacles(state: &State<'_>, team: &Team, task: &Task, stage: GateStage) -> Vec<Violation> {
    let (id, metadata) = (&task.id, dossiers::get(state, &task.id));
    let mut found = Vec::new();
    if !metadata.handoffs().any(|(.., declared)| declared) {
        let hint = format!(
            "daicho handoff {id} --to {} --memo \"TEXT\"",
            task.assignee.as_ref().map_or("AGENT", AgentId::as_str)
        );
        found.push(Violation::new(
            Rule::DeclarationMissing.as_str(),
            format!("{id} cannot be {stage} without a declared handoff"),
            hint,
        ));
    }
    let mend = |warning: &warnings::Warning| format!("mend its cause, then: daicho warning resolve {}", warning.id);
    for warning in warnings::on_task(state, id).iter().filter(|_| stage == GateStage::Done) {
        if warning.status == WarningStatus::Open {
            let hint = format!("{}; or: daicho warning triage {} --task REMEDIATION_TASK", mend(warning), warning.id);
            found.push(Violation::new(
                Rule::OpenWarning.as_str(),
                format!("{id} has the open warning {}", warning.id),
                hint,
            ));
        }
        if warning.is_unresolved_error() {
            found.push(Violation::new(
                Rule::ErrorWarning.as_str(),
                format!("{id} has the unresolved error {}", warning.id),
                mend(warning),
            ));
        }
    }
    for other in &task.depends_on {
        let holds = |warning: &warnings::Warning| warning.is_unresolved_error() && !warning.remediation.contains(id);
        if let Some(warning) = warnings::on_task(state, other).into_iter().find(holds) {
            let message = format!("{id} depends on {other}, which has the unresolved error {}", warning.id);
            found.push(Violation::new(Rule::ErrorWarning.as_str(), message, mend(&warning)));
        }
    }
    let configured = unmet(team, id.as_str(), task.assignee.as_ref(), &metadata, stage);
    found.extend(configured.into_iter().map(|(name, message, hint)| Violation::new(&name, message, hint)));
    found.into_iter().map(|violation| violation.on_task(id)).collect()
}

/// What would have the transition refused.
pub fn blocking(state: &State<'_>, team: &Team, task: &Task, stage: GateStage) -> Vec<Violation> {
    let mut found = obstacles(state, team, task, stage);
    found.retain(|violation| rules::mode_of(team, &violation.rule) == Mode::Refuse);
    found
}

pub(crate) fn check(ctx: &mut DecisionContext<'_>, fact: &Fact) {
    let (id, stage): (&TaskId, _) = match fact {
        Fact::TaskStarted { task } => (task, GateStage::InProgress),
        Fact::TaskSubmitted { task } => (task, GateStage::InReview),
        Fact::TaskCompleted { task } => (task, GateStage::Done),
        _ => return,
    };
    let Some(task) = tasks::get(&ctx.state, id) else { return };
    obstacles(&ctx.state, &ctx.team, &task, stage).into_iter().for_each(|violation| ctx.note(violation));
}
