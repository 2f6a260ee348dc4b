//! Verdicts. Each answers exactly one revision, and never its author's own.

use crate::dossiers::{self, TrailEntry};
use crate::reviews::{self, Lane, Progress, Request, Review, Subject};
use crate::rules::Rule;
use crate::tasks::{self, Status, Task};
use crate::{
    Decided, DecisionContext, Origin, Rejection, State, Violation, assignment, gates, handoffs, inbox, results, roster,
    runs,
};
use daicho_journal::{AgentId, Content, Fact, GateStage, Role, Timestamp, Verdict, Via};

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub verdict: Verdict,
    pub content: Content,
    /// The id that the reviewer gave, to be echoed in the response.
    pub label: Option<String>,
    pub original_at: Option<Timestamp>,
}

/// A verdict as the journal has it.
pub struct Given {
    pub by: AgentId,
    pub at: Timestamp,
    pub shared_host: bool,
    pub via: Via,
    pub answer: Answer,
}

pub fn on(state: &State<'_>, review: &Review) -> Option<Given> {
    let Progress::Answered(verdict, seq) = review.progress else { return None };
    let event = state.event(seq)?;
    let Fact::VerdictGiven { shared_host, label, original_at, .. } = event.fact else { return None };
    let answer = Answer { verdict, content: event.content, label, original_at };
    Some(Given { via: event.actor.via, by: event.actor.name, at: original_at.unwrap_or(event.at), shared_host, answer })
}

/// The review that an id means, and whether the id names its very revision.
fn find(ctx: &mut DecisionContext<'_>, typed: &str) -> Decided<(Review, bool)> {
    let state = &ctx.state;
    if let Some(review) = reviews::get(state, typed) {
        return Ok((review, true));
    }
    if let Some((name, round)) = typed.rsplit_once(".r")
        && let Ok(task) = tasks::find(state, name, None)
        && let Some(review) = reviews::get(state, &format!("{}.r{round}", task.id))
    {
        return Ok((review, true));
    }
    let of_run = || typed.parse().ok().and_then(|id| runs::get(state, &id)?.plan_review(state));
    // A name can be both a run's and a task's. The one that awaits a verdict is meant.
    let task = tasks::find(state, typed, None);
    let of_task = task.as_ref().ok().and_then(|task| reviews::latest(state, task.id.as_str()));
    let general: Vec<Review> = [reviews::latest(state, typed), of_run(), of_task].into_iter().flatten().collect();
    let unreviewed = task.as_ref().ok().filter(|task| has_unreviewed_result(state, task) || invites(ctx, task));
    if let Some(review) = general.iter().find(|review| review.is_pending()) {
        return Ok((review.clone(), false));
    }
    if let Some(task) = unreviewed {
        return open_round(ctx, task).map(|review| (review, true));
    }
    if let Some(review) = general.into_iter().next() {
        return Ok((review, false));
    }
    if let Some(review) = reviews::labelled(state, typed) {
        let rounds = reviews::rounds(state, review.subject.id());
        let unique = rounds.iter().filter(|round| round.labels.iter().any(|label| label == typed)).count() == 1;
        return Ok((review, unique));
    }
    let waiting: Vec<String> = reviews::pending(state).into_iter().map(|review| review.id).collect();
    let hint = match waiting.first() {
        Some(first) => format!("these await a verdict: {}; as in: daicho verdict {first} ok", waiting.join(", ")),
        None => "nothing awaits a verdict".to_owned(),
    };
    let violation = |message| Violation::new(Rule::VerdictRevision.as_str(), message, hint);
    Err(match task {
        Err(ambiguous @ Rejection::Invalid { code: "ambiguous_task", .. }) => ambiguous,
        Ok(task) => {
            Rejection::Refused(vec![violation(format!("task {} has no result yet", task.id)).on_task(&task.id)])
        }
        Err(_) => Rejection::Refused(vec![violation(format!("nothing was submitted under the id {typed:?}"))]),
    })
}

/// Whether the actor may add a verdict of its own: to a task that others have approved and gates still hold, or to
/// one that was handed to it.
fn invites(ctx: &DecisionContext<'_>, task: &Task) -> bool {
    let (me, latest) = (&ctx.actor.name, reviews::latest(&ctx.state, task.id.as_str()));
    let metadata = dossiers::get(&ctx.state, &task.id);
    let said_so = metadata.trail.last() == Some(&TrailEntry::Approval(me.clone()));
    let approved =
        task.status == Status::InReview && latest.is_some_and(|review| review.verdict() == Some(Verdict::Ok));
    task.status.is_live() && !said_so && (approved || metadata.handoffs().next().is_some())
}

pub(crate) fn has_unreviewed_result(state: &State<'_>, task: &Task) -> bool {
    let reviewed = |review: Review| review.submission == task.result && review.progress != Progress::Withdrawn;
    matches!(task.status, Status::InReview | Status::Done)
        && task.result.is_some()
        && !reviews::latest(state, task.id.as_str()).is_some_and(reviewed)
}

/// Opens a round for a verdict that nobody asked for.
pub(crate) fn open_round(ctx: &mut DecisionContext<'_>, task: &Task) -> Decided<Review> {
    let request = Request::new(Subject::Task(task.id.clone()), results::author(ctx, task));
    let id = ctx.speaking_as(AgentId::system(), |ctx| reviews::request(ctx, request));
    reviews::get(&ctx.state, &id).ok_or_else(|| Rejection::invalid("unknown_review", id, "see: daicho next"))
}

/// A verdict on whatever `typed` names: a revision, a plan, a run, a task, or an id from the submitted document.
pub fn give(ctx: &mut DecisionContext<'_>, typed: &str, answer: Answer) -> Decided<()> {
    let (review, exact) = find(ctx, typed)?;
    if !exact && review.displaced && review.is_pending() {
        let message =
            format!("{typed} was replaced while it awaited a verdict, so the id does not say which revision you read");
        let hint = format!("read the latest, then: daicho verdict {} {}", review.id, answer.verdict);
        ctx.violation(Rule::VerdictRevision, |rule| review.about(Violation::new(rule, message, hint)));
    }
    answer_review(ctx, &review, answer)
}

/// A verdict from a script, which says whether it is on a plan or a result and echoes the ids of the request.
pub fn give_in_lane(ctx: &mut DecisionContext<'_>, lane: Lane, task: Option<&str>, answer: Answer) -> Decided<()> {
    let state = &ctx.state;
    let earlier = answer.label.iter().flat_map(|label| [reviews::get(state, label), reviews::labelled(state, label)]);
    let shown = reviews::shown_request(state, lane);
    let current = shown.iter().filter(|review| review.is_pending()).cloned().chain(reviews::pending(state));
    let mut candidates = current.chain(shown.clone()).chain(earlier.flatten());
    let named = |review: &Review| review.subject.lane() == lane && review.goes_by(state, answer.label.as_deref(), task);
    let Some(review) = candidates.find(named) else {
        let ids: Vec<&str> = answer.label.as_deref().into_iter().chain(task).collect();
        let message = format!(
            "no {lane} was submitted for review{}{}",
            if ids.is_empty() { "" } else { " as " },
            ids.join(" for ")
        );
        let hint = match shown.filter(Review::is_pending) {
            Some(review) => {
                format!("{} awaits a verdict, under the request id {}", review.subject.id(), review.label())
            }
            None => "nothing awaits a verdict".to_owned(),
        };
        return Err(Rejection::Refused(vec![Violation::new(Rule::VerdictRevision.as_str(), message, hint)]));
    };
    answer_review(ctx, &review, answer)
}

fn check_revision(ctx: &mut DecisionContext<'_>, review: &Review, escalated: bool) {
    let id = &review.id;
    let latest = reviews::latest(&ctx.state, review.subject.id()).filter(|latest| latest.id != *id);
    let (message, hint) = match (latest, review.progress) {
        (Some(latest), _) => {
            let hint = format!("read that one, then: daicho verdict {} OK_OR_REVISE", latest.id);
            (format!("{id} has been replaced by {}", latest.id), hint)
        }
        (None, Progress::Withdrawn) => (format!("{id} was withdrawn"), "see what you owe: daicho next".into()),
        (None, Progress::Answered(..)) if escalated && ctx.me().is_operator() => return,
        (None, Progress::Answered(verdict, _)) => {
            (format!("{id} already got `{verdict}`"), format!("wait until {} submits a revision", review.author))
        }
        (None, Progress::Waiting | Progress::Active) => return,
    };
    ctx.violation(Rule::VerdictRevision, |rule| review.about(Violation::new(rule, message, hint)));
}

pub(crate) fn answer_review(ctx: &mut DecisionContext<'_>, review: &Review, answer: Answer) -> Decided<()> {
    let Answer { verdict, content, label, original_at } = answer;
    let (me, thread) = (ctx.me(), reviews::thread(&ctx.state, review.subject.id()));
    check_revision(ctx, review, thread.escalated);
    let task = review.subject.task().and_then(|id| tasks::get(&ctx.state, &id));
    let metadata = task.as_ref().map(|task| dossiers::get(&ctx.state, &task.id)).unwrap_or_default();
    let handed = metadata.handoffs().next().is_some();
    let assigned = if handed {
        metadata.maker(&ctx.team) == Some(&me)
    } else {
        task.as_ref().is_some_and(|task| task.assignee.as_ref() == Some(&me))
    };
    let keeps_gate = ctx.team.gates.iter().any(|gate| metadata.flags.contains(&gate.flag) && gates::names(gate, &me));
    if me == review.author || assigned || thread.authors.iter().any(|(author, _)| *author == me) {
        let message = format!("{me} cannot review {}, which is its own work", review.id);
        let hint = format!("wait for {}", review.reviewer);
        ctx.violation(Rule::SelfReview, |rule| review.about(Violation::new(rule, message, hint)));
    } else if me != review.reviewer && !ctx.team.is_persona(&me) && !keeps_gate {
        roster::require_role(ctx, &[Role::Reviewer], "give verdicts", |violation| review.about(violation));
    }
    let author_host = ctx.team.host_of(&review.author).map(|agent| &agent.name);
    let mut hosts = thread.authors.iter().map(|(_, host)| host).chain(author_host);
    let shared_host = hosts.any(|host| host == ctx.actor.process());
    let (id, runs) = (review.id.clone(), review.runs.clone());
    let label = label.filter(|label| inbox::is_label(label));
    let fact =
        Fact::VerdictGiven { review: id, task: review.subject.task(), runs, verdict, shared_host, label, original_at };
    ctx.emit(fact, content);
    if review.is_latest(&ctx.state) && review.progress != Progress::Withdrawn {
        if let Some(task) = task.filter(|task| task.result == review.submission) {
            ctx.speaking_as(AgentId::system(), |ctx| move_task(ctx, &task, verdict));
        }
        check_limit(ctx, review);
    }
    reviews::advance(ctx);
    Ok(())
}

fn move_task(ctx: &mut DecisionContext<'_>, task: &Task, verdict: Verdict) {
    let maker = dossiers::get(&ctx.state, &task.id).maker(&ctx.team).cloned();
    let reported = task.result.is_some() || ctx.origin() != Origin::Command;
    match (verdict, task.status) {
        // The verdict stands, and the task stays where it is until it has a result and has passed its gates.
        (Verdict::Ok, _) if !reported || !gates::blocking(&ctx.state, &ctx.team, task, GateStage::Done).is_empty() => {}
        (Verdict::Revise, status) if status.is_live() && maker.is_some() => {
            ctx.emit_as_system(Fact::TaskReturned { task: task.id.clone() });
            maker.iter().for_each(|maker| handoffs::pass(ctx, task, maker));
            let resumes = |task: &Task| {
                task.released && gates::blocking(&ctx.state, &ctx.team, task, GateStage::InProgress).is_empty()
            };
            if tasks::get(&ctx.state, &task.id).is_some_and(|task| resumes(&task)) {
                ctx.emit_as_system(Fact::TaskStarted { task: task.id.clone() });
            }
        }
        (Verdict::Ok, Status::InReview | Status::Assigned | Status::InProgress) => {
            tasks::end(ctx, task, Status::Done, Content::NONE);
        }
        (Verdict::Revise, Status::InReview) if Rule::ResultReview.is_on(&ctx.team) => {
            ctx.emit_as_system(Fact::TaskReturned { task: task.id.clone() });
            assignment::settle(ctx, task.assignee.as_ref());
        }
        // Its assignee has moved on, so it is for the assigner to have it redone.
        (Verdict::Revise, Status::InReview | Status::Done) => tasks::end(ctx, task, Status::Failed, Content::NONE),
        _ => {}
    }
}

fn check_limit(ctx: &mut DecisionContext<'_>, review: &Review) {
    let rounds = reviews::thread(&ctx.state, review.subject.id()).rejections;
    if rounds < ctx.team.review_rounds || !Rule::RoundLimit.is_on(&ctx.team) || ctx.origin() == Origin::Import {
        return;
    }
    let task = review.subject.task();
    ctx.emit_as_system(Fact::ReviewEscalated {
        review: review.id.clone(),
        task: task.clone(),
        runs: review.runs.clone(),
        rounds,
    });
    let text =
        ctx.say("round-limit", &[("subject", &review.subject.id()), ("review", &review.id), ("rounds", &rounds)]);
    inbox::tell(ctx, &AgentId::operator(), "escalation", task.as_ref(), text);
}
