//! Reactions that take a change from its checks to a review or back to its worker, and from its landing to `done`.

use super::{reviews, then};
use crate::code::checked::Checked;
use crate::code::settings::is_verified;
use crate::code::{self, branches, changes};
use crate::kernel::context::{DecisionContext, FollowUp};
use crate::kernel::stamp::Origin;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Rule;
use crate::messaging;
use crate::review::rounds::{self, Subject};
use crate::review::{self, RoundRequest};
use crate::work::results::Report;
use crate::work::tasks::{self, Status, Task};
use crate::work::{handoffs, results, runs};
use daicho_journal::{AgentId, Content, Fact, Mode, Outcome, ReturnCause, Verdict};

/// After this many reports in a row that fail only as the base does, the operator decides.
const MOST_EXCUSED: u32 = 3;

fn open_round(ctx: &mut DecisionContext<'_>, task: &Task, reviewer: Option<AgentId>) -> Option<rounds::Round> {
    let request = RoundRequest::new(Subject::Task(task.id.clone()), results::author(&ctx.state, &ctx.team, task));
    ctx.speaking_as(AgentId::system(), |ctx| review::open_round(ctx, RoundRequest { reviewer, ..request }).ok())
}

/// Putting work into review by a handoff or a status is a report too, so that it gets a snapshot and checks. A result
/// that merely passes from one judge to the next stays as it is.
pub(super) fn report_submitted_work(t: &Transition<'_>) -> Option<FollowUp> {
    let is_by_hand = !t.me().is_system() && t.origin() != Origin::Import;
    let task = tasks::before(t).filter(|task| is_by_hand && is_verified(t.state, t.team, task))?;
    let change = changes::get(t.state, &task.id);
    let is_revised = rounds::of_task(t.state, &task.id)
        .is_some_and(|round| round.verdict() == Some(Verdict::Revise) && round.revision.text == task.result);
    let is_sent_back = is_revised || change.is_returned(&task) || task.reopened == task.result;
    let is_worked_on = change.prepared > task.result || change.holder.as_ref() == Some(t.me());
    if task.result.is_some() && !is_sent_back && !is_worked_on {
        return None;
    }
    then(move |ctx| {
        // The same edit may have brought a report of its own.
        if tasks::get(&ctx.state, &task.id)
            .is_none_or(|now| now.result != task.result || now.status != Status::InReview)
        {
            return;
        }
        let text = handoffs::of_task(&ctx.state, &task.id).pop().map(|handoff| handoff.memo);
        let (content, (outputs, grade)) = (Content { text, ..Content::NONE }, Default::default());
        let report = Report { outcome: Outcome::Done, content, outputs, digest: None, original_at: None, grade };
        ctx.as_system(|ctx| review::record_result(ctx, &task.id, report));
    })
}

/// Whether every check that failed had failed on the commit that the work starts from.
fn fails_as_its_base(t: &Transition<'_>, task: &Task, checked: &Checked) -> Option<bool> {
    let branch = branches::of_run(t.state, &task.id.run())?;
    changes::get(t.state, &task.id).current(task).filter(|reported| reported.base == branch.base)?;
    let base = Checked::at(t.state, branch.base_checks?)?;
    Some(checked.failed().all(|check| base.failed().any(|other| other.name == check.name)))
}

pub(super) fn act_on_checks(t: &Transition<'_>) -> Option<FollowUp> {
    let (Fact::ChecksRan { result, .. }, checked) = (t.fact(), Checked::of(t.event)?) else { return None };
    let task = tasks::before(t).filter(|task| task.status == Status::InReview && task.result == *result)?;
    let reported = changes::get(t.state, &task.id).current(&task)?.clone();
    let cause = match reported.checks {
        None if checked.passed() || reported.files == 0 => return then(move |ctx| drop(open_round(ctx, &task, None))),
        None if fails_as_its_base(t, &task, &checked) == Some(true) => ReturnCause::RedBase,
        _ if checked.passed() => return None,
        _ if checked.tree == reported.tree => ReturnCause::Checks,
        _ => ReturnCause::MergedChecks,
    };
    then(move |ctx| {
        let failures = checked.failures(&ctx.state);
        code::return_change(ctx, &task.id, reported.result, cause, &failures);
    })
}

/// At the round limit, the operator gets a round in the worker's place.
pub(super) fn send_change_back(t: &Transition<'_>) -> Option<FollowUp> {
    let id = tasks::before(t)?.id;
    then(move |ctx| {
        let Some(task) = tasks::get(&ctx.state, &id) else { return };
        let (rejections, excused) =
            (rounds::thread(&ctx.state, &Subject::Task(id.clone())).rejections, changes::get(&ctx.state, &id).excused);
        let is_over = Rule::RoundLimit.mode(&ctx.team) == Mode::Refuse
            && (rejections >= ctx.team.review_rounds || excused >= MOST_EXCUSED);
        match is_over.then(|| open_round(ctx, &task, Some(AgentId::operator()))).flatten() {
            Some(round) => ctx.emit_as_system(Fact::ReviewEscalated {
                review: round.id,
                task: Some(id),
                runs: Vec::new(),
                rounds: rejections + excused,
            }),
            None => reviews::send_back(ctx, task),
        }
    })
}

pub(super) fn ask_operator_about_protected_paths(t: &Transition<'_>) -> Option<FollowUp> {
    let is_approval = matches!(t.fact(), Fact::VerdictGiven { verdict: Verdict::Ok, .. }) && !t.me().is_operator();
    let task = tasks::before(t).filter(|task| is_approval && task.status == Status::InReview)?;
    let reported = changes::get(t.state, &task.id).current(&task).filter(|reported| reported.protected)?.seq;
    then(move |ctx| {
        let awaits = rounds::approves(&ctx.state, &task)
            && !rounds::approvers(&ctx.state, &task).iter().any(AgentId::is_operator);
        let Some(round) = awaits.then(|| open_round(ctx, &task, Some(AgentId::operator()))).flatten() else { return };
        let paths = ctx.state.content(reported).comments.join(", ");
        let text = ctx.say("protected-change", &[("task", &task.id), ("paths", &paths), ("review", &round.id)]);
        messaging::tell(ctx, &AgentId::operator(), "escalation", Some(&task.id), text);
    })
}

pub(super) fn complete_landed_task(t: &Transition<'_>) -> Option<FollowUp> {
    let task = tasks::before(t)?.id;
    then(move |ctx| {
        ctx.emit_if_permitted(Fact::TaskCompleted { task });
    })
}

/// Its run is open again too.
pub(super) fn return_reopened_task(t: &Transition<'_>) -> Option<FollowUp> {
    let task = tasks::before(t)?.id;
    then(move |ctx| {
        if runs::get(&ctx.state, &task.run()).is_some_and(|run| run.status.has_ended()) {
            ctx.emit_as_system(Fact::RunStarted { run: task.run() });
        }
        ctx.emit_as_system(Fact::TaskReturned { task });
    })
}

pub(super) fn tell_of_red_base(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::ChecksRan { run, task: None, .. } = t.fact() else { return None };
    let (checked, run) = (Checked::of(t.event).filter(|checked| !checked.passed())?, run.clone());
    let base = branches::of_run(t.state, &run)?.base;
    then(move |ctx| {
        let text = ctx.say("red-base", &[("run", &run), ("commit", &base.short())]);
        messaging::tell(ctx, &AgentId::operator(), "alert", None, format!("{text}\n{}", checked.failures(&ctx.state)));
    })
}

pub(super) fn tell_of_hold(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::CodeHeld { run, task } = t.fact().clone() else { return None };
    let cause = t.event.content.text.clone()?;
    then(move |ctx| {
        let subject = task.as_ref().map_or(run.to_string(), ToString::to_string);
        let text = ctx.say("code-held", &[("subject", &subject), ("cause", &cause)]);
        messaging::tell(ctx, &AgentId::operator(), "alert", task.as_ref(), text);
    })
}
