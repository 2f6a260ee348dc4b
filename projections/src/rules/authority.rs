//! Who may take which step. The operator may take all of them, except that nobody reports another's task.

use super::reviewing;
use crate::kernel::action::Action;
use crate::kernel::stamp::Origin;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Violation;
use crate::questions;
use crate::review::rounds;
use crate::team::actors;
use crate::team::roster::{self, DIRECTORS};
use crate::work::{events, metadata, runs, tasks, warnings};
use daicho_journal::{Actor, Fact, Role};

/// What a step is called, and the roles that may take it.
struct Permission {
    deed: &'static str,
    roles: &'static [Role],
    /// Whether a persona may borrow the role of its host.
    through_host: bool,
}

/// What the actor needs for this step, unless it is its own affair.
fn permission(t: &Transition<'_>) -> Option<Permission> {
    let (state, me) = (t.state, t.me());
    let directors = |deed| Some(Permission { deed, roles: DIRECTORS, through_host: true });
    let is_holder = || tasks::before(t).is_some_and(|task| task.assignee.as_ref() == Some(me));
    match t.fact() {
        Fact::RunClosed { run } | Fact::RunCancelled { run } if runs::get(state, run)?.opened.by != *me => {
            directors("close a run")
        }
        // The lead is judged by the request, so it does not rewrite another's.
        Fact::RunAmended { run } if runs::get(state, run)?.opened.by != *me => {
            Some(Permission { deed: "amend another's request", roles: &[Role::Manager], through_host: true })
        }
        Fact::RunEvolved { .. } | Fact::RunRecounted { .. } => directors("evolve a run"),
        Fact::PlanSubmitted { .. } => {
            Some(Permission { deed: "submit plans", roles: &[Role::Lead], through_host: true })
        }
        Fact::TaskCreated { redo_of: None, .. } => directors("create tasks"),
        Fact::TaskCreated { .. } | Fact::TaskFailed { .. } => directors("redo tasks"),
        Fact::TaskEdited { .. } => directors("edit tasks"),
        Fact::TaskAssigned { task, assignee } if !metadata::get(state, task).was_just_handed(me, assignee) => {
            directors("assign tasks")
        }
        Fact::HandoffMade { .. } if !is_holder() => directors("hand off a task that it does not have"),
        Fact::TaskCompleted { .. } if !is_holder() => directors("close tasks"),
        Fact::TaskCancelled { .. } => directors("cancel tasks"),
        Fact::TaskReopened { .. } if !rounds::approvers(state, &tasks::before(t)?).contains(me) => {
            directors("reopen a task that it did not approve")
        }
        // Whoever works on a task adds to its notes and records, but only its lead decides which gates it must pass.
        Fact::TaskProfiled { task, flags, .. } if metadata::get(state, task).flags != *flags => {
            Some(Permission { deed: "change a task's flags", roles: DIRECTORS, through_host: false })
        }
        Fact::ReviewRequested { task: Some(_), author, .. } if author != me && !is_holder() => {
            directors("ask for a review")
        }
        Fact::WarningTriaged { .. } => directors("triage warnings"),
        Fact::WarningResolved { warning, .. } if warnings::get(state, warning)?.raised.by != *me => {
            let roles = &[Role::Lead, Role::Manager, Role::Reviewer];
            Some(Permission { deed: "resolve another's warning", roles, through_host: true })
        }
        Fact::PersonaDefined { .. } => directors("add personas"),
        Fact::PersonaRetired { .. } => directors("retire personas"),
        Fact::TrustChanged { .. } => directors("change a persona's trust"),
        Fact::ResetRequested { agent, .. } if agent != t.actor().process() => directors("reset another agent"),
        _ => None,
    }
}

/// The violation, if the actor lacks all of `roles`.
pub(super) fn lacks_role(t: &Transition<'_>, roles: &[Role], deed: &str, through_host: bool) -> Option<Violation> {
    let actor = if through_host { t.actor().clone() } else { Actor::new(t.me().clone(), t.actor().via) };
    if actor.name.is_system() || roster::has_role(t.team, &actor, roles) {
        return None;
    }
    let to = t.team.first(*roles.first()?);
    let hint = format!("ask {to}: {}", Action::Send { to: to.clone() });
    Some(Violation::of(format!("{} may not {deed}", t.me()), hint))
}

pub(super) fn role_is_needed(t: &Transition<'_>) -> Vec<Violation> {
    let violation = permission(t).and_then(|it| lacks_role(t, it.roles, it.deed, it.through_host));
    let about = |violation: Violation| match (t.fact(), events::redone_task(t.fact()).or(events::task_of(t.fact()))) {
        (_, Some(task)) => violation.on_task(task),
        (
            Fact::RunClosed { run }
            | Fact::RunCancelled { run }
            | Fact::RunAmended { run }
            | Fact::RunEvolved { run, .. }
            | Fact::RunRecounted { run, .. },
            _,
        ) => violation.on_run(run),
        (Fact::PlanSubmitted { runs, .. }, _) => Violation { run: runs.first().cloned(), ..violation },
        _ => violation,
    };
    Vec::from_iter(violation.map(about))
}

pub(super) fn assignee_reports(t: &Transition<'_>) -> Vec<Violation> {
    let (Some(task), me) = (tasks::before(t).filter(|_| !t.me().is_system()), t.me()) else { return Vec::new() };
    // A result's file names the persona that did the work, which its host may have changed since.
    let same_host =
        |other| t.origin() != Origin::Command && roster::process_of(t.team, other) == roster::process_of(t.team, me);
    let violation = match &task.assignee {
        Some(holder) if holder == me || same_host(holder) => None,
        Some(holder) => {
            Some(Violation::of(format!("{} is with {holder}, not {me}", task.id), "see what you owe: daicho next"))
        }
        None if !task.status.is_live() => None,
        None => Some(Violation::of(
            format!("{} is not assigned to {me}", task.id),
            format!("take it first: {}", Action::Claim(task.id.clone())),
        )),
    };
    Vec::from_iter(violation.map(|violation| violation.on_task(&task.id)))
}

/// A verdict is for the round's reviewer and the personas of its process, for any reviewer, and for a gatekeeper.
pub(super) fn reviewer_judges(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::VerdictGiven { review, task, .. } = t.fact() else { return Vec::new() };
    let (Some(round), me) = (rounds::get(t.state, review), t.me()) else { return Vec::new() };
    let process = t.actor().process();
    let stands_in = t.team.is_persona(me)
        && (roster::process_of(t.team, &round.reviewer) == process || t.team.host.as_ref() == Some(process));
    let keeps_gate = task.as_ref().is_some_and(|task| metadata::get(t.state, task).is_gatekeeper(t.team, me));
    // Its own workers are told of the rule that they really break.
    if *me == round.reviewer || stands_in || keeps_gate || reviewing::is_own_work(t, &round) {
        return Vec::new();
    }
    Vec::from_iter(lacks_role(t, &[Role::Reviewer], "give verdicts", true).map(|violation| round.about(violation)))
}

/// An answer is taken for its addressee's word, so only that one's process gives it, or the operator.
pub(super) fn addressee_answers(t: &Transition<'_>) -> Vec<Violation> {
    let (Fact::QuestionAnswered { question: id, task, run }, me) = (t.fact(), t.me()) else { return Vec::new() };
    let Some(question) = questions::get(t.state, id).filter(|_| !me.is_operator()) else { return Vec::new() };
    let to = question.addressee(t.team);
    let (message, hint) = if question.asked.by == *me {
        (
            format!("{me} may not answer its own question {id}"),
            format!("end your turn; you are woken when {to} answers"),
        )
    } else if to != *me && roster::process_of(t.team, &to) != t.actor().process() {
        (format!("{id} is for {to} to answer, not {me}"), "see what you owe: daicho next".into())
    } else {
        return Vec::new();
    };
    vec![Violation { task: task.clone(), run: run.clone(), ..Violation::of(message, hint) }]
}

pub(super) fn operator_accepts_losses(t: &Transition<'_>) -> Vec<Violation> {
    let accepts = match t.fact() {
        Fact::WarningResolved { warning, .. } => {
            warnings::get(t.state, warning).is_some_and(|warning| warning.code == daicho_journal::EVENTS_LOST)
        }
        _ => true,
    };
    Vec::from_iter((accepts && !t.me().is_operator()).then(|| actors::operator_only("accept a loss of events")))
}

pub(super) fn operator_redacts(t: &Transition<'_>) -> Vec<Violation> {
    Vec::from_iter((!t.me().is_operator()).then(|| actors::operator_only("redact")))
}
