//! Plans, requests for review and verdicts in saved files.

use super::{Standing, TaskRef};
use crate::plans::{self, Plan};
use crate::results::{self, Report};
use crate::reviews::{self, Lane, Request, Review, Subject};
use crate::rules::Rule;
use crate::tasks::{self, Status};
use crate::verdicts::{self, Answer};
use crate::{Decided, DecisionContext, Origin, Rejection, Violation, assignment, runs};
use daicho_journal::{AgentId, Content, Fact, Outcome, Role, RunId, Timestamp};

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

pub(super) fn take_plan(ctx: &mut DecisionContext<'_>, plan: Plan) -> Decided<Standing> {
    if let Some(shown) = reviews::shown_request(&ctx.state, Lane::Plan) {
        let submitted = shown.submission.and_then(|seq| ctx.state.event(seq));
        let same = submitted.is_some_and(|event| match event.fact {
            Fact::PlanSubmitted { digest, .. } => digest.is_some() && digest == plan.digest,
            _ => false,
        });
        // The second form is a plan in prose, as daicho wrapped it.
        let wrapped = shown.submission.is_some_and(|seq| ctx.state.content(seq).text.as_ref() == Some(&plan.text));
        if same || wrapped {
            return Ok(Standing::Current);
        }
        let known = reviews::thread(&ctx.state, shown.subject.id()).digests;
        if plan.digest.as_ref().is_some_and(|digest| known.contains(digest)) {
            return Ok(Standing::Outdated);
        }
    }
    plans::submit(ctx, plan, &[], None).map(|()| Standing::Current)
}

pub(super) fn take_review(ctx: &mut DecisionContext<'_>, claim: ReviewClaim) -> Decided<Standing> {
    let task = claim.task.known_or_implied(ctx, claim.at)?;
    let (id, adopted) = (&task.id, ctx.origin() == Origin::Import);
    let shown = reviews::shown_request(&ctx.state, Lane::Result);
    let carries =
        |review: &Review| claim.label.as_ref().is_none_or(|label| review.id == *label || review.labels.contains(label));
    if let Some(latest) = reviews::latest(&ctx.state, id.as_str()) {
        let earlier = reviews::rounds(&ctx.state, id.as_str()).iter().any(carries);
        let is_later = !latest.is_pending() && claim.at.is_some_and(|at| at > latest.requested_at);
        let asks_again = !claim.closed
            && task.status.is_live()
            && (!earlier || is_later || verdicts::has_unreviewed_result(&ctx.state, &task));
        if !asks_again {
            let is_shown = shown.is_some_and(|shown| shown.id == latest.id) && carries(&latest);
            return Ok(if is_shown { Standing::Current } else { Standing::Outdated });
        }
    }
    let subject = Subject::Task(id.clone());
    reviews::check_round(ctx, &subject);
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
        ctx.speaking_as(AgentId::system(), |ctx| results::record(ctx, id, report));
    }
    if task.status != Status::InReview
        && !claim.closed
        && (task.status.is_live() || (adopted && task.status == Status::Done))
    {
        ctx.emit_as_system(Fact::TaskSubmitted { task: id.clone() });
    }
    shown.iter().for_each(|shown| reviews::withdraw(ctx, shown));
    let author = results::author(ctx, &task);
    let request =
        Request { labels: Vec::from_iter(claim.label), original_at: claim.at, ..Request::new(subject, author) };
    let id = reviews::request(ctx, request);
    if let Some(review) = reviews::get(&ctx.state, &id) {
        reviews::start(ctx, &review);
    }
    Ok(Standing::Current)
}

impl VerdictClaim {
    fn names(&self, ctx: &DecisionContext<'_>, review: &Review) -> bool {
        review.goes_by(&ctx.state, self.answer.label.as_deref(), self.task.name.as_ref().map(|name| name.as_str()))
    }

    /// Whether this is the verdict that `review` already has, saved again.
    fn repeats(&self, ctx: &DecisionContext<'_>, review: &Review) -> bool {
        verdicts::on(&ctx.state, review).is_some_and(|given| {
            let (old, new) = (&given.answer, &self.answer);
            let said =
                |answer: &Answer| (answer.verdict, answer.content.comments.clone(), answer.content.suggestions.clone());
            said(old) == said(new) && ((old.label.is_some() && old.label == new.label) || self.names(ctx, review))
        })
    }
}

pub(super) fn take_verdict(ctx: &mut DecisionContext<'_>, claim: VerdictClaim, fresh: bool) -> Decided<Standing> {
    let adopted = ctx.origin() == Origin::Import;
    let Some(lane) = claim.lane else { return take_check(ctx, claim) };
    if reviews::shown_verdict(&ctx.state, lane).is_some_and(|review| claim.repeats(ctx, &review)) {
        return Ok(Standing::Current);
    }
    let in_slot = reviews::shown_request(&ctx.state, lane).filter(|review| fresh || claim.names(ctx, review));
    let review = match in_slot {
        Some(review) => review,
        None if lane == Lane::Result && (adopted || claim.task.known(&ctx.state).is_some()) => {
            return take_check(ctx, claim);
        }
        None if adopted => lost_plan(ctx, &claim)?,
        None if !fresh => return Ok(Standing::Outdated),
        None => {
            let message = format!("no {lane} awaits a verdict");
            let violation = Violation::new(Rule::VerdictRevision.as_str(), message, "see what you owe: daicho next");
            return Err(Rejection::Refused(vec![violation]));
        }
    };
    verdicts::answer_review(ctx, &review, claim.answer).map(|()| Standing::Current)
}

/// A verdict that names its task, and that no request in a slot asked for.
fn take_check(ctx: &mut DecisionContext<'_>, mut claim: VerdictClaim) -> Decided<Standing> {
    if claim.task.known(&ctx.state).is_none() {
        let own = assignment::shown(&ctx.state, &ctx.actor.name).map(|task| ctx.state.content(task.described));
        let asked = own.and_then(|own| own.field(CHECKS)?.parse().ok());
        let named = TaskRef { run: None, name: asked, worker: claim.task.worker.clone() };
        if named.name.is_some() && named.known(&ctx.state).is_some() {
            claim.task = named;
        } else if claim.task.name.is_none() {
            // A check of several tasks, or of a whole run, stays the reviewer's own result.
            return Ok(Standing::Current);
        }
    }
    let task = claim.task.known_or_implied(ctx, claim.answer.original_at)?;
    let rounds = reviews::rounds(&ctx.state, task.id.as_str());
    let same = |review: &Review| verdicts::on(&ctx.state, review).is_some_and(|given| given.answer == claim.answer);
    if rounds.iter().any(same) {
        return Ok(if claim.lane.is_some() { Standing::Outdated } else { Standing::Current });
    }
    let review = match rounds.into_iter().next_back().filter(Review::is_pending) {
        Some(review) if ctx.origin() != Origin::Import => review,
        // An adopted verdict that does not name the pending request is from the round before it.
        Some(pending) => return answer_earlier_round(ctx, &pending, claim.answer),
        None => {
            if task.status.is_live() && task.status != Status::InReview {
                ctx.emit_as_system(Fact::TaskSubmitted { task: task.id.clone() });
            }
            verdicts::open_round(ctx, &tasks::find(&ctx.state, task.id.as_str(), None)?)?
        }
    };
    verdicts::answer_review(ctx, &review, claim.answer).map(|()| Standing::Current)
}

/// Records the verdict on a round of its own, and puts the pending request back after it.
fn answer_earlier_round(ctx: &mut DecisionContext<'_>, pending: &Review, answer: Answer) -> Decided<Standing> {
    let again = || Request::new(pending.subject.clone(), pending.author.clone());
    let review = ctx.speaking_as(AgentId::system(), |ctx| reviews::request(ctx, again()));
    let Answer { verdict, content, label, original_at } = answer;
    let (task, runs) = (pending.subject.task(), Vec::new());
    ctx.emit(Fact::VerdictGiven { review, task, runs, verdict, shared_host: false, label, original_at }, content);
    let request = Request { labels: pending.labels.clone(), original_at: Some(pending.requested_at), ..again() };
    let id = ctx.speaking_as(AgentId::system(), |ctx| reviews::request(ctx, request));
    reviews::get(&ctx.state, &id).iter().for_each(|review| reviews::start(ctx, review));
    Ok(Standing::Current)
}

/// A review to hang an adopted verdict on when its plan has been overwritten.
fn lost_plan(ctx: &mut DecisionContext<'_>, claim: &VerdictClaim) -> Decided<Review> {
    let labels = Vec::from_iter(claim.answer.label.clone());
    let mut covered = plans::mentioned_runs(&ctx.state, &labels);
    if let Some(run) = claim.run.as_ref().filter(|_| covered.is_empty()) {
        runs::imply(ctx, run);
        covered.extend(runs::get(&ctx.state, run));
    }
    let runs = covered.into_iter().filter(|run| run.review.is_none()).map(|run| run.id).collect();
    let subject = Subject::Plan(reviews::new_plan_id(&ctx.state));
    let request = Request { runs, labels, ..Request::new(subject, ctx.team.first(Role::Lead)) };
    let id = ctx.speaking_as(AgentId::system(), |ctx| reviews::request(ctx, request));
    reviews::get(&ctx.state, &id).ok_or_else(|| Rejection::invalid("unknown_review", id, "see: daicho next"))
}
