//! Reactions that take a result into review, and a verdict back to its task.

use super::then;
use crate::kernel::context::{DecisionContext, FollowUp};
use crate::kernel::stamp::Origin;
use crate::kernel::transition::Transition;
use crate::kernel::violation::Rule;
use crate::review;
use crate::review::rounds::{self, Progress, Round, Subject};
use crate::usage::holds::Holds;
use crate::work::tasks::{self, Status, Task};
use crate::work::{self, events, metadata, results, runs};
use daicho_journal::{AgentId, Content, Fact, Outcome, Verdict};

/// A result that daicho only inferred from a request for review moves nothing.
pub(super) fn conclude_report(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::ResultReported { outcome, .. } = *t.fact() else { return None };
    let id = tasks::before(t).filter(|task| task.status.is_live() && !t.me().is_system())?.id;
    then(move |ctx| {
        if tasks::get(&ctx.state, &id).is_some_and(|task| task.status.is_live()) {
            review::conclude(ctx, &id, outcome);
        }
    })
}

/// A round is over when its task ends, goes back, or changes hands.
pub(super) fn withdraw_round(t: &Transition<'_>) -> Option<FollowUp> {
    let is_adopted_assignment = t.origin() == Origin::Import && events::new_holder(t.event).is_some();
    let round = rounds::of_task(t.state, events::task_of(t.fact())?)
        .filter(|round| round.is_pending() && !is_adopted_assignment)?;
    then(move |ctx| review::withdraw_round(ctx, &round))
}

/// A result answers the text that it was reported on, so a task that now asks for something else goes back.
pub(super) fn return_reworded_task(t: &Transition<'_>) -> Option<FollowUp> {
    let id = tasks::before(t).filter(|_| t.origin() != Origin::Import && t.event.content != Content::NONE)?.id;
    then(move |ctx| {
        if tasks::get(&ctx.state, &id)
            .is_some_and(|task| task.status == Status::InReview && task.is_reworded_since_result(&ctx.state))
        {
            ctx.emit_as_system(Fact::TaskReturned { task: id });
        }
    })
}

pub(super) fn apply_verdict(t: &Transition<'_>) -> Option<FollowUp> {
    let Fact::VerdictGiven { review, task: Some(id), verdict, .. } = t.fact().clone() else { return None };
    let round = rounds::get(t.state, &review).filter(|round| round.progress != Progress::Withdrawn)?;
    then(move |ctx| {
        let task = tasks::get(&ctx.state, &id)
            .filter(|task| task.result == round.revision.text && round.is_latest(&ctx.state));
        match (task, verdict) {
            (Some(task), Verdict::Ok) => complete(ctx, task),
            (Some(task), Verdict::Revise) => send_back(ctx, task),
            (None, _) => {}
        }
    })
}

/// The verdict stands in any case. The task stays where it is until it has a result and has passed its gates.
fn complete(ctx: &mut DecisionContext<'_>, task: Task) {
    let is_reported = task.result.is_some() || ctx.origin() != Origin::Command;
    let is_answered = is_reported && !task.is_reworded_since_result(&ctx.state);
    // Where a `revise` fails a task, a later `ok` on the same result takes that back.
    let was_rejected = task.status == Status::Failed
        && task.redone_as.is_none()
        && !task.run_has_ended(&ctx.state)
        && task
            .result
            .and_then(|seq| results::get(&ctx.state, seq))
            .is_some_and(|it| it.report.outcome == Outcome::Done);
    if is_answered && (task.status.is_under_way() || task.status == Status::Assigned || was_rejected) {
        ctx.emit_if_permitted(Fact::TaskCompleted { task: task.id });
    }
}

pub(super) fn send_back(ctx: &mut DecisionContext<'_>, task: Task) {
    let id = task.id.clone();
    match (task.status, metadata::get(&ctx.state, &id).first_implementer(&ctx.team).cloned()) {
        (status, Some(implementer)) if status.is_live() => {
            ctx.emit_as_system(Fact::TaskReturned { task: id.clone() });
            ctx.speaking_as(AgentId::system(), |ctx| work::pass(ctx, &task, &implementer));
            ctx.settle();
            if tasks::get(&ctx.state, &id).is_some_and(|task| task.released) {
                ctx.emit_if_permitted(Fact::TaskStarted { task: id });
            }
        }
        (Status::InReview, _) if Rule::ResultReview.is_on(&ctx.team) => {
            ctx.emit_as_system(Fact::TaskReturned { task: id })
        }
        // Its assignee has moved on, so it is for the assigner to have it redone.
        (Status::InReview | Status::Done, _) => ctx.emit_as_system(Fact::TaskFailed { task: id }),
        _ => {}
    }
}

/// Asks the operator to decide on what has reached the round limit, by a verdict or by a new setting.
pub(super) fn escalate(t: &Transition<'_>) -> Option<FollowUp> {
    let subjects: Vec<Subject> = match Subject::of(t.state, t.fact()) {
        _ if t.origin() == Origin::Import => return None,
        Some(subject) => vec![subject],
        None => {
            let plans = runs::open(t.state)
                .into_iter()
                .filter_map(|run| rounds::of_run(t.state, &run))
                .map(|round| round.subject);
            let live = tasks::open(t.state).into_iter().filter(|task| task.status.is_live());
            plans.chain(live.map(|task| Subject::Task(task.id))).collect()
        }
    };
    then(move |ctx| {
        for subject in subjects {
            let is_new = Rule::RoundLimit.is_on(&ctx.team) && !rounds::thread(&ctx.state, &subject).escalated;
            if let Some((round, rounds)) = rounds::at_limit(&ctx.state, &ctx.team, &subject).filter(|_| is_new) {
                ctx.emit_as_system(Fact::ReviewEscalated {
                    review: round.id,
                    task: subject.task(),
                    runs: round.runs,
                    rounds,
                });
            }
        }
    })
}

/// Hands each free reviewer the next request of each lane.
pub(super) fn start_next_rounds(_: &Transition<'_>) -> Option<FollowUp> {
    then(|ctx| {
        let holds = Holds::of(&ctx.state);
        let is_due = |round: &Round| {
            round.reviewer.is_operator() || holds.on(round.subject.task().as_ref(), &round.runs).is_none()
        };
        // Where the first of a line has to wait, so do those behind it.
        while rounds::fronts(&ctx.state, Progress::Waiting, is_due)
            .iter()
            .any(|round| ctx.emit_if_permitted(review::start_round(round)))
        {}
    })
}
