//! Verified work: a review needs passing checks, a landing needs both, and `done` needs the landing.

use crate::code::settings::{CodeSettings, is_verified, versions};
use crate::code::{changes, checked};
use crate::kernel::action::Action;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Violation;
use crate::review::independence::Workers;
use crate::review::rounds::{self, Subject};
use crate::work::tasks::{self, Status, Task};
use daicho_journal::{AgentId, Fact, Verdict};

fn verified_task(t: &Transition<'_>) -> Option<Task> {
    tasks::before(t).filter(|task| is_verified(t.state, t.team, task))
}

fn violation(task: &Task, message: String, hint: &str) -> Vec<Violation> {
    vec![Violation::of(message, hint).on_task(&task.id)]
}

pub(super) fn checks_come_first(t: &Transition<'_>) -> Vec<Violation> {
    let is_exempt = match t.fact() {
        // This is how the operator is asked at the round limit.
        Fact::ReviewRequested { reviewer, .. } => reviewer.is_operator() && t.me().is_system(),
        fact => matches!(fact, Fact::VerdictGiven { verdict: Verdict::Revise, .. }),
    };
    let Some(task) = verified_task(t).filter(|_| !is_exempt) else { return Vec::new() };
    match changes::get(t.state, &task.id).current(&task) {
        Some(reported) if reported.passed => Vec::new(),
        Some(reported) if reported.checks.is_some() => violation(
            &task,
            format!("{} has failed its checks", task.id),
            "its worker has to fix that, and report it again",
        ),
        _ => violation(
            &task,
            format!("the checks have not run on a result of {}", task.id),
            "wait; daicho starts the review when they have passed",
        ),
    }
}

pub(super) fn landing_is_earned(t: &Transition<'_>) -> Vec<Violation> {
    let (Fact::LandingStarted { result, commit, tree, parent_tree, .. }, Some(task)) = (t.fact(), tasks::before(t))
    else {
        return Vec::new();
    };
    let (change, approvers) = (changes::get(t.state, &task.id), rounds::approvers(t.state, &task));
    let workers = Workers::of(t.state, t.team, &Subject::Task(task.id.clone()));
    let lack = match change.current(&task).filter(|reported| reported.result == *result) {
        _ if task.status != Status::InReview || change.has_landed(&task) => "it does not await a landing",
        None => "that is not its latest result",
        Some(reported) if !reported.passed => "its checks have not passed",
        Some(_) if !rounds::approves(t.state, &task) => "its latest result has no `ok`",
        Some(_) if approvers.iter().all(|name| workers.include_name(t.team, name)) => {
            "only someone who worked on it has approved it"
        }
        Some(reported) if reported.protected && !approvers.iter().any(AgentId::is_operator) => {
            "it changes a protected path, and the operator has not approved it"
        }
        Some(_) if (commit.is_some() || tree != parent_tree) && !checked::has_passed(t.state, tree) => {
            "the checks have not passed on the merged tree"
        }
        Some(_) => return Vec::new(),
    };
    violation(&task, format!("{} cannot land: {lack}", task.id), "see what holds it up: daicho why")
}

pub(super) fn landing_was_started(t: &Transition<'_>) -> Vec<Violation> {
    let (Fact::ChangeLanded { landing, commit, .. }, Some(task)) = (t.fact(), tasks::before(t)) else {
        return Vec::new();
    };
    match changes::get(t.state, &task.id).landing {
        Some(started) if (started.seq, &started.commit) == (*landing, commit) => Vec::new(),
        _ => violation(&task, format!("no such landing of {} was started", task.id), ""),
    }
}

/// The branch may have moved already, so nothing takes the task away until that is known.
pub(super) fn landing_is_not_disturbed(t: &Transition<'_>) -> Vec<Violation> {
    let Some(task) = verified_task(t).filter(|task| changes::get(t.state, &task.id).landing.is_some()) else {
        return Vec::new();
    };
    let hint = if t.me().is_operator() {
        format!("finish that first: {}", Action::SyncCode)
    } else {
        "try again in a moment".into()
    };
    violation(&task, format!("{} is landing right now", task.id), &hint)
}

/// Without `code`, a task would be done while its work is still only in a worktree.
pub(super) fn work_is_not_stranded(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::TeamConfigured { team } = t.fact() else { return Vec::new() };
    if team.settings.contains_key(CodeSettings::SECTION) || versions(t.state).is_none() {
        return Vec::new();
    }
    let has_work = |task: &Task| {
        let change = changes::get(t.state, &task.id);
        task.status.is_live() && (change.holder.is_some() || change.work.is_some())
    };
    let stranded = |task: Task| {
        let message = format!("`code` cannot be turned off while the work of {} has not landed", task.id);
        violation(&task, message, "let it land, or cancel it")
    };
    tasks::open(t.state).into_iter().filter(has_work).flat_map(stranded).collect()
}

pub(super) fn done_has_landed(t: &Transition<'_>) -> Vec<Violation> {
    let is_short = |task: &Task| {
        !changes::get(t.state, &task.id).has_landed(task) || (task.reopened.is_some() && task.reopened == task.result)
    };
    let Some(task) = verified_task(t).filter(is_short) else { return Vec::new() };
    violation(
        &task,
        format!("the change of {} has not landed", task.id),
        "it lands, and is done, once it is reported, has passed its checks and has an `ok`",
    )
}
