//! Plans, requests for review and verdicts in saved files.

use super::ClaimState;
use super::TaskRef;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, Rejection};
use crate::kernel::slot::Lane;
use crate::kernel::stamp::Origin;
use crate::kernel::violation::{Rule, Violation};
use crate::review::rounds::{self, Round, Subject};
use crate::review::verdicts::{self, Answer};
use crate::review::{self, Plan, RoundRequest, lanes};
use crate::work::results::{self, Report};
use crate::work::tasks::{self, Status};
use crate::work::{self, queues, runs};
use daicho_journal::{AgentId, Content, Fact, Outcome, Role, RunId, Timestamp, Verdict};

/// The content field in which a reviewer's task names the task that it is to check.
pub const CHECKS: &str = "checks";

#[derive(Clone, Debug, PartialEq)]
pub struct ReviewClaim {
    pub task: TaskRef,
    pub label: Option<String>,
    /// What the request says of the work, which serves as its result if there is no report.
    pub payload: Content,
    /// The file says that it has been answered.
    pub closed: bool,
    pub at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VerdictClaim {
    /// The slot it was written into. Without one, `task` alone says what it is about.
    pub lane: Option<Lane>,
    pub task: TaskRef,
    /// The run that a verdict on a plan names.
    pub run: Option<RunId>,
    pub answer: Answer,
}

pub(super) fn take_plan(ctx: &mut DecisionContext<'_>, plan: Plan) -> Decided<ClaimState> {
    if let Some(shown) = lanes::shown_request(&ctx.state, Lane::Plan) {
        let submitted = shown.revision.text.and_then(|seq| ctx.state.event(seq));
        let same = submitted.is_some_and(|event| match event.fact {
            Fact::PlanSubmitted { digest, .. } => digest.is_some() && digest == plan.digest,
            _ => false,
        });
        // The second form is a plan in prose, as daicho wrapped it.
        let wrapped = shown.revision.text.is_some_and(|seq| ctx.state.content(seq).text.as_ref() == Some(&plan.text));
        if same || wrapped {
            return Ok(ClaimState::Current);
        }
        let known = rounds::thread(&ctx.state, &shown.subject).digests;
        if plan.digest.as_ref().is_some_and(|digest| known.contains(digest)) {
            return Ok(ClaimState::Outdated);
        }
    }
    review::submit_plan(ctx, plan, &[], None).map(|()| ClaimState::Current)
}

pub(super) fn take_review(ctx: &mut DecisionContext<'_>, claim: ReviewClaim) -> Decided<ClaimState> {
    let task = claim.task.known_or_implied(ctx, claim.at)?;
    let (id, adopted) = (&task.id, ctx.origin() == Origin::Import);
    let shown = lanes::shown_request(&ctx.state, Lane::Result);
    let carries = |review: &Round| {
        claim.label.as_ref().is_none_or(|label| review.id.as_str() == label || review.labels.contains(label))
    };
    if let Some(latest) = rounds::of_task(&ctx.state, id) {
        let earlier = rounds::all_on(&ctx.state, &latest.subject).iter().any(carries);
        let is_later = !latest.is_pending() && claim.at.is_some_and(|at| at > latest.requested_at);
        let asks_again = !claim.closed
            && task.status.is_live()
            && (!earlier || is_later || rounds::has_unreviewed_result(&ctx.state, &task));
        if !asks_again {
            let is_shown = shown.is_some_and(|shown| shown.id == latest.id) && carries(&latest);
            return Ok(if is_shown { ClaimState::Current } else { ClaimState::Outdated });
        }
    }
    let subject = Subject::Task(id.clone());

    if task.result.is_none() || task.feedback.is_some() {
        let report = Report {
            grade: Default::default(),
            outcome: Outcome::Done,
            content: claim.payload,
            outputs: Vec::new(),
            digest: None,
            original_at: claim.at,
        };
        // The request is all there is to go by. It is the lead's word, so the worker's report slot stays as it is.
        ctx.speaking_as(AgentId::system(), |ctx| review::record_result(ctx, id, report));
    }
    if task.status != Status::InReview
        && !claim.closed
        && (task.status.is_live() || (adopted && task.status == Status::Done))
    {
        ctx.emit_as_system(Fact::TaskSubmitted { task: id.clone() });
    }
    shown.iter().for_each(|shown| review::withdraw_round(ctx, shown));
    let author = results::author(&ctx.state, &ctx.team, &task);
    let request = RoundRequest {
        labels: Vec::from_iter(claim.label),
        original_at: claim.at,
        ..RoundRequest::new(subject, author)
    };
    let round = review::open_round(ctx, request)?;
    ctx.emit_as_system(review::start_round(&round));
    Ok(ClaimState::Current)
}

impl VerdictClaim {
    fn names(&self, ctx: &DecisionContext<'_>, review: &Round) -> bool {
        review.goes_by(&ctx.state, self.answer.label.as_deref(), self.task.name.as_ref().map(|name| name.as_str()))
    }

    /// Whether this is the verdict that `review` already has, saved again.
    fn repeats(&self, ctx: &DecisionContext<'_>, review: &Round) -> bool {
        verdicts::on(&ctx.state, review).is_some_and(|given| {
            let (old, new) = (&given.answer, &self.answer);
            let said =
                |answer: &Answer| (answer.verdict, answer.content.comments.clone(), answer.content.suggestions.clone());
            // A reviewer whose answer gave the wrong ids is asked for it again, in whatever words.
            let corrects_ids = old.verdict == new.verdict
                && !review.goes_by(&ctx.state, old.label.as_deref(), None)
                && self.names(ctx, review);
            let is_copy =
                said(old) == said(new) && ((old.label.is_some() && old.label == new.label) || self.names(ctx, review));
            // BANK gives all the tasks of a request one id.
            let task = self.task.name.as_ref().map(|name| name.as_str());
            (is_copy || corrects_ids) && (review.subject.task().is_none() || review.goes_by(&ctx.state, None, task))
        })
    }
}

pub(super) fn take_verdict(ctx: &mut DecisionContext<'_>, claim: VerdictClaim, fresh: bool) -> Decided<ClaimState> {
    let adopted = ctx.origin() == Origin::Import;
    let Some(lane) = claim.lane else { return take_check(ctx, claim) };
    if lanes::shown_verdict(&ctx.state, lane).is_some_and(|review| claim.repeats(ctx, &review)) {
        return Ok(ClaimState::Current);
    }
    let in_slot = lanes::shown_request(&ctx.state, lane).filter(|review| fresh || claim.names(ctx, review));
    let review = match in_slot {
        Some(review) => review,
        None if lane == Lane::Result && (adopted || claim.task.known(&ctx.state).is_some()) => {
            return take_check(ctx, claim);
        }
        None if adopted => lost_plan(ctx, &claim)?,
        None if !fresh => return Ok(ClaimState::Outdated),
        None => {
            let message = format!("no {lane} awaits a verdict");
            let violation = Violation::new(Rule::VerdictRevision, message, "see what you owe: daicho next");
            return Err(Rejection::Refused(vec![violation]));
        }
    };
    review::answer_round(ctx, &review, claim.answer);
    Ok(ClaimState::Current)
}

/// A verdict that names its task, and that no request in a slot asked for.
fn take_check(ctx: &mut DecisionContext<'_>, mut claim: VerdictClaim) -> Decided<ClaimState> {
    if claim.task.known(&ctx.state).is_none() {
        let own = queues::shown(&ctx.state, &ctx.actor.name).map(|task| ctx.state.content(task.described));
        let asked = own.and_then(|own| own.field(CHECKS)?.parse().ok());
        let named = TaskRef { run: None, name: asked, worker: claim.task.worker.clone() };
        if named.name.is_some() && named.known(&ctx.state).is_some() {
            claim.task = named;
        } else if claim.task.name.is_none() {
            // A check of several tasks, or of a whole run, stays the reviewer's own result.
            return Ok(ClaimState::Current);
        }
    }
    let task = claim.task.known_or_implied(ctx, claim.answer.original_at)?;
    let rounds = rounds::all_on(&ctx.state, &Subject::Task(task.id.clone()));
    let same = |review: &Round| verdicts::on(&ctx.state, review).is_some_and(|given| given.answer == claim.answer);
    if rounds.iter().any(same) {
        return Ok(if claim.lane.is_some() { ClaimState::Outdated } else { ClaimState::Current });
    }
    let (latest, adopted) = (rounds.into_iter().next_back(), ctx.origin() == Origin::Import);
    let standing = latest.as_ref().filter(|round| !adopted && round.revision.text == task.result);
    let standing = standing.and_then(|round| verdicts::on(&ctx.state, round)).map(|given| given.answer);
    if standing.as_ref().is_some_and(|given| given.verdict == claim.answer.verdict) {
        return Ok(ClaimState::Current);
    }
    let review = match latest {
        // An adopted verdict that does not name the pending request is from the round before it.
        Some(pending) if pending.is_pending() && adopted => return answer_earlier_round(ctx, &pending, claim.answer),
        Some(review) if review.is_pending() => review,
        // The rules then see a second verdict on one revision.
        Some(review) if standing.is_some_and(|given| !is_further_check(ctx, &given, &claim.answer)) => review,
        _ => {
            if task.status.is_live() && task.status != Status::InReview {
                ctx.emit_as_system(Fact::TaskSubmitted { task: task.id.clone() });
            }
            review::open_unrequested_round(ctx, &tasks::find(&ctx.state, task.id.as_str(), None)?)?
        }
    };
    review::answer_round(ctx, &review, claim.answer);
    Ok(ClaimState::Current)
}

/// Whether a second verdict on one result comes from another check. Only one that was assigned can pass what has failed.
fn is_further_check(ctx: &DecisionContext<'_>, given: &Answer, new: &Answer) -> bool {
    let is_assigned = |label: &String| {
        let own = queues::shown(&ctx.state, &ctx.actor.name);
        own.is_some_and(|own| own.id.name() == label && !own.assigner.is_system())
    };
    let label = new.label.as_ref().filter(|_| given.label != new.label);
    label.is_some_and(|label| new.verdict == Verdict::Revise || is_assigned(label))
}

/// Records the verdict on a round of its own, and puts the pending request back after it.
fn answer_earlier_round(ctx: &mut DecisionContext<'_>, pending: &Round, answer: Answer) -> Decided<ClaimState> {
    let again = || RoundRequest::new(pending.subject.clone(), pending.author.clone());
    let review = ctx.speaking_as(AgentId::system(), |ctx| review::open_round(ctx, again()))?.id;
    let Answer { verdict, content, label, original_at } = answer;
    let (task, runs) = (pending.subject.task(), Vec::new());
    ctx.emit(Fact::VerdictGiven { review, task, runs, verdict, shared_host: false, label, original_at }, content);
    let request = RoundRequest { labels: pending.labels.clone(), original_at: Some(pending.requested_at), ..again() };
    let round = ctx.speaking_as(AgentId::system(), |ctx| review::open_round(ctx, request))?;
    ctx.emit_as_system(review::start_round(&round));
    Ok(ClaimState::Current)
}

/// A review to hang an adopted verdict on when its plan has been overwritten.
fn lost_plan(ctx: &mut DecisionContext<'_>, claim: &VerdictClaim) -> Decided<Round> {
    let labels = Vec::from_iter(claim.answer.label.clone());
    let mut covered = runs::mentioned(&ctx.state, &labels);
    if let Some(run) = claim.run.as_ref().filter(|_| covered.is_empty()) {
        work::imply_run(ctx, run);
        covered.extend(runs::get(&ctx.state, run));
    }
    let runs = covered.into_iter().filter(|run| run.review.is_none()).map(|run| run.id).collect();
    let subject = Subject::Plan(rounds::new_plan_id(&ctx.state));
    let request = RoundRequest { runs, labels, ..RoundRequest::new(subject, ctx.team.first(Role::Lead)) };
    ctx.speaking_as(AgentId::system(), |ctx| review::open_round(ctx, request))
}
