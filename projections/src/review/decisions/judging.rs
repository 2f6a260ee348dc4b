//! Giving a verdict on a plan or a result: finding the round that an id means, and answering it.

use super::requesting::{self, RoundRequest};
use crate::kernel::action::Action;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_own_words};
use crate::kernel::slot::Lane;
use crate::kernel::stamp::Origin;
use crate::kernel::text::is_label;
use crate::kernel::transition::Circumstance;
use crate::kernel::violation::{Rule, Violation};
use crate::review::independence::Workers;
use crate::review::lanes;
use crate::review::rounds::{self, Round, Subject};
use crate::review::verdicts::Answer;
use crate::work::metadata::{self, TrailEntry};
use crate::work::tasks::{self, Status, Task};
use crate::work::{results, runs};
use daicho_journal::{AgentId, Fact, PlanId, ReviewId, Verdict};

/// The round that an id means, and whether the id names its very revision.
fn find(ctx: &mut DecisionContext<'_>, typed: &str) -> Decided<(Round, bool)> {
    let state = &ctx.state;
    let of_bare_name = || {
        let (name, number) = typed.rsplit_once(".r")?;
        rounds::get(state, &Subject::Task(tasks::find(state, name, None).ok()?.id).round_id(number.parse().ok()?))
    };
    let exact = rounds::get(state, &ReviewId::new(typed)).or_else(of_bare_name);
    if let Some(round) = exact.filter(|round| round.subject.lane().is_some()) {
        return Ok((round, true));
    }
    // A name can be both a run's and a task's. The one that awaits a verdict is meant.
    let task = tasks::find(state, typed, None);
    let of_plan =
        rounds::latest(state, &Subject::Plan(PlanId::new(typed))).filter(|round| round.subject.lane().is_some());
    let of_run = typed.parse().ok().and_then(|id| rounds::of_run(state, &runs::get(state, &id)?));
    let of_task = task.as_ref().ok().and_then(|task| rounds::of_task(state, &task.id));
    let general: Vec<Round> = [of_plan, of_run, of_task].into_iter().flatten().collect();
    let is_decision = |round: &Round| ctx.actor.name.is_operator() && rounds::thread(state, &round.subject).escalated;
    if let Some(round) = general.iter().find(|round| round.is_pending() || is_decision(round)) {
        return Ok((round.clone(), false));
    }
    if let Some(task) =
        task.as_ref().ok().filter(|task| rounds::has_unreviewed_result(state, task) || invites(ctx, task))
    {
        return open_unrequested_round(ctx, task).map(|round| (round, true));
    }
    if let Some(round) = general.into_iter().next() {
        return Ok((round, false));
    }
    if let Some(round) = rounds::labelled(state, typed) {
        let all = rounds::all_on(state, &round.subject);
        let unique = all.iter().filter(|round| round.labels.iter().any(|label| label == typed)).count() == 1;
        return Ok((round, unique));
    }

    let waiting = rounds::in_line(state);
    let ids: Vec<&str> = waiting.iter().map(|round| round.id.as_str()).collect();
    let named = typed.rsplit_once(".r").and_then(|(name, _)| tasks::find(state, name, None).ok());
    let hint = match waiting.iter().find(|round| round.reviewer == ctx.actor.name) {
        Some(own) => {
            format!("these await a verdict: {}; as in: {}", ids.join(", "), Action::GiveVerdict(own.id.clone()))
        }
        None if waiting.is_empty() => match named.filter(|task| task.status == Status::InReview) {
            Some(task) => format!("its report may still be waiting for its checks; see `daicho why {}`", task.id),
            None => "nothing awaits a verdict".to_owned(),
        },
        None => format!("these await a verdict: {}", ids.join(", ")),
    };
    let violation = |message| Violation::new(Rule::VerdictRevision, message, hint);
    Err(match task {
        Err(ambiguous @ Rejection::Invalid { code: ErrorCode::AmbiguousTask, .. }) => ambiguous,
        Ok(task) => violation(format!("task {} has no result yet", task.id)).on_task(&task.id).into(),
        Err(_) => violation(format!("nothing was submitted under the id {typed:?}")).into(),
    })
}

/// Whether the actor may add a verdict of its own: to a task that others have approved and gates still hold, or to
/// one that was handed to it.
fn invites(ctx: &DecisionContext<'_>, task: &Task) -> bool {
    let (me, latest) = (&ctx.actor.name, rounds::of_task(&ctx.state, &task.id));
    let metadata = metadata::get(&ctx.state, &task.id);
    let said_so = matches!(metadata.trail.last(), Some(TrailEntry::Approval { by, .. }) if by == me);
    let approved =
        task.status == Status::InReview && latest.is_some_and(|review| review.verdict() == Some(Verdict::Ok));
    task.status.is_live() && !said_so && (approved || metadata.has_handoffs())
}

/// Opens a round for a verdict that nobody asked for.
pub(crate) fn open_unrequested_round(ctx: &mut DecisionContext<'_>, task: &Task) -> Decided<Round> {
    let request = RoundRequest::new(Subject::Task(task.id.clone()), results::author(&ctx.state, &ctx.team, task));
    ctx.speaking_as(AgentId::system(), |ctx| requesting::open_round(ctx, request))
}

/// A verdict on whatever `typed` names: a revision, a plan, a run, a task, or an id from the submitted document.
pub fn give_verdict(ctx: &mut DecisionContext<'_>, typed: &str, answer: Answer) -> Decided<()> {
    let (round, exact) = find(ctx, typed)?;
    let action = Action::GiveVerdict(round.id.clone());
    let mut remarks = answer.content.comments.iter().chain(&answer.content.suggestions).peekable();
    if answer.verdict == Verdict::Revise && remarks.peek().is_none() {
        let hint = "its author needs to know what to change: add `--comment \"WHY\"`";
        return Err(Rejection::invalid(ErrorCode::EmptyText, "a `revise` needs a reason", hint));
    }
    remarks.try_for_each(|remark| require_own_words("the comment", Some(remark), &action))?;
    let circumstances = Vec::from_iter((!exact).then(|| Circumstance::InexactId(typed.into())));
    record(ctx, &round, answer, &circumstances);
    Ok(())
}

/// A verdict from a script, which says whether it is on a plan or a result and echoes the ids of the request.
pub fn give_verdict_in_lane(
    ctx: &mut DecisionContext<'_>,
    lane: Lane,
    task: Option<&str>,
    answer: Answer,
) -> Decided<()> {
    let state = &ctx.state;
    let earlier = answer
        .label
        .iter()
        .flat_map(|label| [rounds::get(state, &ReviewId::new(label)), rounds::labelled(state, label)]);
    let shown = lanes::shown_request(state, lane);
    let current = shown.iter().filter(|review| review.is_pending()).cloned().chain(rounds::in_line(state));
    let mut candidates = current.chain(shown.clone()).chain(earlier.flatten());
    let named =
        |review: &Round| review.subject.lane() == Some(lane) && review.goes_by(state, answer.label.as_deref(), task);
    // A reviewer cannot echo an id that the request left out, and sends such a request back.
    let is_unlabelled =
        |review: &Round| review.is_pending() && review.labels.is_empty() && review.changed.origin == Origin::File;
    let sent_back = || shown.clone().filter(|review| answer.verdict == Verdict::Revise && is_unlabelled(review));
    let Some(review) = candidates.find(named).or_else(sent_back) else {
        let ids: Vec<&str> = answer.label.as_deref().into_iter().chain(task).collect();
        let message = format!(
            "no {lane} was submitted for review{}{}",
            if ids.is_empty() { "" } else { " as " },
            ids.join(" for ")
        );
        let hint = match shown.filter(Round::is_pending) {
            Some(review) => {
                format!("{} awaits a verdict, under the request id {}", review.subject.id(), review.label())
            }
            None => "nothing awaits a verdict".to_owned(),
        };
        return Err(Rejection::Refused(vec![Violation::new(Rule::VerdictRevision, message, hint)]));
    };
    answer_round(ctx, &review, answer);
    Ok(())
}

/// A verdict from a document or a script, whose only id is its label.
pub(crate) fn answer_round(ctx: &mut DecisionContext<'_>, round: &Round, answer: Answer) {
    let earlier =
        round.number.checked_sub(1).and_then(|number| rounds::get(&ctx.state, &round.subject.round_id(number)));
    let text = |round: &Round| round.revision.text.map(|seq| ctx.state.content(seq).text);
    let tells_apart = |earlier: &Round| {
        let is_own = |label: &String| round.labels.contains(label) && !earlier.labels.contains(label);
        answer.label.as_ref().is_some_and(|label| round.id.as_str() == label || is_own(label))
    };
    let is_inexact = ctx.origin() != Origin::Import
        && earlier.is_some_and(|earlier| text(&earlier) != text(round) && !tells_apart(&earlier));
    let id = || Circumstance::InexactId(answer.label.clone().unwrap_or(round.subject.id().into()));
    let circumstances = Vec::from_iter(is_inexact.then(id));
    record(ctx, round, answer, &circumstances);
}

fn record(ctx: &mut DecisionContext<'_>, round: &Round, answer: Answer, circumstances: &[Circumstance]) {
    let Answer { verdict, content, label, original_at } = answer;
    let workers = Workers::of(&ctx.state, &ctx.team, &round.subject).and(&ctx.team, [&round.author]);
    let fact = Fact::VerdictGiven {
        review: round.id.clone(),
        task: round.subject.task(),
        runs: round.runs.clone(),
        verdict,
        shared_host: workers.ran_in(ctx.actor.process()),
        label: label.filter(|label| is_label(label)),
        original_at,
    };
    ctx.emit_under(circumstances, fact, content);
}
