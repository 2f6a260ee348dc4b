//! Rules on shaping tasks and giving them to agents.

use crate::kernel::action::Action;
use crate::kernel::stamp::Origin;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Violation;
use crate::personas::trust::{self, NEEDED_FOR_HIGH_RISK};
use crate::personas::{self, Persona, choice};
use crate::review::rounds;
use crate::team::roster;
use crate::work::graph::{Direction, Graph};
use crate::work::placement::{self, Placement};
use crate::work::tasks::{self, Status, Task};
use crate::work::{dependencies, events, metadata, queues, runs};
use daicho_journal::{Fact, Kind, Outcome, Risk, Role, TaskId};
use std::collections::BTreeSet;

pub(super) fn single_claim(t: &Transition<'_>) -> Vec<Violation> {
    let violation = tasks::before(t).filter(|task| task.status.is_live()).and_then(|task| {
        let other = task.assignee.filter(|other| other != t.me())?;
        Some(
            Violation::of(format!("{} is already with {other}", task.id), "take another: daicho task claim")
                .on_task(&task.id),
        )
    });
    Vec::from_iter(violation)
}

/// Whether a verdict is sending the task back to its implementer, which is no new assignment.
fn is_sent_back(t: &Transition<'_>, task: &Task) -> bool {
    t.me().is_system() && task.feedback.is_some()
}

pub(super) fn plan_approval(t: &Transition<'_>) -> Vec<Violation> {
    let (Some(task), Some(to)) = (tasks::before(t), events::new_holder(t.event)) else { return Vec::new() };
    // Work that is under way goes on, also from hand to hand, while a new revision of the plan is reviewed.
    let is_passed_on =
        task.assignee.as_ref().is_some_and(|holder| metadata::get(t.state, &task.id).was_just_handed(holder, to));
    let Some(run) =
        runs::get(t.state, &task.id.run()).filter(|run| !run.approved && !is_passed_on && !is_sent_back(t, &task))
    else {
        return Vec::new();
    };
    let submit = |what: &str| {
        if t.me().is_system() || roster::has_role(t.team, t.actor(), &[Role::Lead]) {
            format!("submit {what}: {}", Action::SubmitPlan(run.id.clone()))
        } else {
            format!("wait for {} to submit {what}", t.team.first(Role::Lead))
        }
    };
    let (state, hint) = match rounds::of_run(t.state, &run) {
        Some(round) if round.is_pending() => {
            (format!("has a plan, {}, that awaits its verdict", round.id), format!("wait for {}", round.reviewer))
        }
        Some(round) if round.verdict().is_some() => {
            (format!("has a plan, {}, that got `revise`", round.id), submit("a revision"))
        }
        // Such a run may exist only through the step that is being refused.
        _ if run.request.is_none() => (
            "has no request".to_owned(),
            "name an open run (`daicho run list`), or open one: daicho run new \"TEXT\"".into(),
        ),
        _ => ("has no plan".to_owned(), submit("one")),
    };
    vec![Violation::of(format!("no assignment before the plan's `ok`: run {} {state}", run.id), hint).on_task(&task.id)]
}

pub(super) fn distrust(persona: &Persona, risk: Risk) -> Option<Violation> {
    let (id, trust) = (&persona.id, persona.profile.trust);
    let message = format!("{id} has trust {trust}, and high-risk work needs {NEEDED_FOR_HIGH_RISK}");
    (!trust::allows(trust, risk))
        .then(|| Violation::of(message, "choose another: daicho persona select --domain DOMAIN --risk high"))
}

pub(super) fn holder_is_trusted(t: &Transition<'_>) -> Vec<Violation> {
    let Some(task) = tasks::before(t).filter(|task| !is_sent_back(t, task)) else { return Vec::new() };
    let known = placement::get(t.state, &task.id);
    let (holder, placed) = match t.fact() {
        // A task can also become risky after it was given out.
        Fact::TaskPlaced { wave, domain, risk, persona, .. }
            if task.status.is_live() && known.as_ref().is_none_or(|it| it.risk != *risk) =>
        {
            (
                task.assignee.as_ref(),
                Some(Placement { wave: *wave, domain: domain.clone(), risk: *risk, persona: persona.clone() }),
            )
        }
        _ => (events::new_holder(t.event), known),
    };
    let (Some(holder), Some(placed)) = (holder, placed) else { return Vec::new() };
    let violation = match personas::worn_by(t.state, t.team, holder).and_then(|id| personas::get(t.state, &id)) {
        Some(persona) => distrust(&persona, placed.risk),
        // The host does the work as the persona that selection gives.
        None if t.team.host.as_ref() == Some(holder) && placed.risk == Risk::High => {
            let choice = choice::for_task(t.state, &placed);
            let message = format!("no persona is trusted with {}\n{}", task.id, choice.reasons.join("\n"));
            let hint = "write a persona that lists the domain and has enough trust, then: daicho persona add FILE";
            (choice.persona.is_none() && !choice.reasons.is_empty()).then(|| Violation::of(message, hint))
        }
        None => None,
    };
    Vec::from_iter(violation.map(|violation| violation.on_task(&task.id)))
}

/// A new prerequisite exists and makes no cycle.
pub(super) fn prerequisites_are_sound(t: &Transition<'_>) -> Vec<Violation> {
    let (Fact::TaskCreated { task: id, depends_on, .. } | Fact::TaskEdited { task: id, depends_on, .. }) = t.fact()
    else {
        return Vec::new();
    };
    let before =
        tasks::before(t).filter(|_| t.fact().tag() == Kind::TaskEdited).map(|task| task.depends_on).unwrap_or_default();
    let graph = Graph::with(t.state, id, depends_on);
    let mut waiting = graph.search(id, Direction::Dependents);
    let violation = |other: &TaskId| {
        let (cause, hint) = if waiting.reaches(other) {
            ("that makes a cycle", format!("leave out {other}"))
        } else if tasks::outline(t.state, other).is_none() && t.origin() != Origin::Import {
            ("there is no such task", "create it first; `daicho task list` shows the tasks".to_owned())
        } else {
            return None;
        };
        Some(Violation::of(format!("{id} cannot depend on {other}: {cause}"), hint).on_task(id))
    };
    let before = BTreeSet::from_iter(before);
    depends_on.iter().filter(|other| !before.contains(*other)).filter_map(violation).collect()
}

/// Work on a task starts only when its prerequisites are done.
pub(super) fn prerequisites_are_done(t: &Transition<'_>) -> Vec<Violation> {
    let is_yet_to_start = |task: &Task| {
        task.status.is_live() && (!task.released || (task.status == Status::Assigned && task.result.is_none()))
    };
    let gives_up = matches!(t.fact(), Fact::ResultReported { outcome, .. } if *outcome != Outcome::Done);
    let Some(task) = tasks::before(t).filter(|task| is_yet_to_start(task) && !gives_up && !t.me().is_system()) else {
        return Vec::new();
    };
    // A task that was handed out by a file may name a prerequisite that ended before the journal began.
    let first = dependencies::unmet(t.state, &task)
        .into_iter()
        .find(|id| !task.released || tasks::outline(t.state, id).is_some());
    let hint = "its assignee is woken when the last prerequisite is done";
    Vec::from_iter(first.map(|first| Violation::of(format!("{} waits for {first}", task.id), hint).on_task(&task.id)))
}

/// Personas never wait.
pub(super) fn one_task_at_a_time(t: &Transition<'_>) -> Vec<Violation> {
    let violation = tasks::before(t).and_then(|task| {
        let agent = task.assignee.filter(|agent| !t.team.is_persona(agent))?;
        let held = queues::released(t.state, &agent).find(|other| other.id != task.id)?;
        Some(
            Violation::of(format!("{agent} is handed {} while it still has {}", task.id, held.id), "")
                .on_task(&task.id),
        )
    });
    Vec::from_iter(violation)
}

pub(super) fn open_tasks(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::RunClosed { run } = t.fact() else { return Vec::new() };
    let live = tasks::live_in(t.state, run);
    let live: Vec<&str> = live.iter().map(|task| task.id.as_str()).collect();
    let message = format!("run {run} still has open tasks: {}", live.join(", "));
    let hint = format!("let them end, or give the run up: {} --cancel", Action::CloseRun(run.clone()));
    Vec::from_iter((!live.is_empty()).then(|| Violation::of(message, hint).on_run(run)))
}

/// A queued run has no branch yet, and its plan would be made without the work that it is to build on.
pub(super) fn run_is_not_queued(t: &Transition<'_>) -> Vec<Violation> {
    let ids = match t.fact() {
        Fact::RunStarted { run } => vec![run.clone()],
        Fact::PlanSubmitted { runs, .. } => runs.clone(),
        fact => Vec::from_iter(events::task_of(fact).map(TaskId::run)),
    };
    let violation = |run: runs::Run| {
        let message = format!("run {} is queued behind {}", run.id, run.waits_for()?);
        Some(Violation::of(message, "it starts by itself when that one ends").on_run(&run.id))
    };
    ids.iter().filter_map(|id| runs::get(t.state, id)).filter_map(violation).collect()
}
