//! What a worker reports, and what follows from it.

use crate::personas::grades::{self, Grade};
use crate::reviews::{self, Request, Subject};
use crate::rules::Rule;
use crate::tasks::{self, Status, Task};
use crate::turn::require_text;
use crate::{
    Decided, DecisionContext, Origin, Rejection, State, Violation, assignment, dependencies, dossiers, gates, roster,
};
use daicho_journal::{AgentId, Content, Fact, GateStage, Outcome, Role, Seq, TaskId, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub outcome: Outcome,
    pub content: Content,
    pub outputs: Vec<String>,
    /// Set when it was read from a file.
    pub digest: Option<String>,
    pub original_at: Option<Timestamp>,
    /// Recorded as an event of its own, and only where there is a persona to credit.
    pub grade: Grade,
}

/// A report as the journal has it.
pub struct Reported {
    pub task: TaskId,
    pub by: AgentId,
    pub at: Timestamp,
    pub report: Report,
}

pub fn get(state: &State<'_>, seq: Seq) -> Option<Reported> {
    let event = state.event(seq)?;
    let Fact::ResultReported { task, outcome, outputs, digest, original_at } = event.fact else { return None };
    let report = Report { outcome, content: event.content, outputs, digest, original_at, grade: Grade::default() };
    Some(Reported { task, by: event.actor.name, at: original_at.unwrap_or(event.at), report })
}

pub(crate) fn record(ctx: &mut DecisionContext<'_>, task: &TaskId, report: Report) {
    let Report { outcome, content, outputs, digest, original_at, .. } = report.clone();
    let seq = ctx.emit(Fact::ResultReported { task: task.clone(), outcome, outputs, digest, original_at }, content);
    grades::credit(ctx, task, &report, seq);
}

pub fn report(ctx: &mut DecisionContext<'_>, task: &Task, report: Report) -> Decided<()> {
    let (id, me, outcome) = (&task.id, ctx.me(), report.outcome);
    if ctx.origin() == Origin::Command {
        require_text("the report", report.content.text.as_deref(), &format!("daicho task report {id} \"SUMMARY\""))?;
        task.require_live()?;
    }
    if grades::needs_no_assignment(ctx, task) {
        assignment::take_up(ctx, id);
    } else if task.assignee.as_ref() != Some(&me) {
        let (message, hint) = match &task.assignee {
            Some(other) => (format!("{id} is with {other}, not {me}"), "see what you owe: daicho next".to_owned()),
            None => (format!("{id} is not assigned to {me}"), format!("take it first: daicho task claim {id}")),
        };
        ctx.violation(Rule::Authority, |rule| Violation::new(rule, message, hint).on_task(id));
        if task.assignee.is_none() {
            assignment::take_up(ctx, id);
        }
    }
    if outcome == Outcome::Done {
        dependencies::check_start(ctx, task);
        reviews::check_round(ctx, &Subject::Task(id.clone()));
    }
    record(ctx, id, report);
    conclude(ctx, id, outcome)
}

/// Moves a task on after its result has been recorded.
pub(crate) fn conclude(ctx: &mut DecisionContext<'_>, id: &TaskId, outcome: Outcome) -> Decided<()> {
    let task = &tasks::find(&ctx.state, id.as_str(), None)?;
    match outcome {
        Outcome::Done if Rule::ResultReview.is_on(&ctx.team) => {
            ctx.emit_as_system(Fact::TaskSubmitted { task: id.clone() });
            // A team that passes its files on by hand also asks for the review itself.
            if ctx.origin() == Origin::Command || (ctx.origin() == Origin::File && ctx.team.edits_wake) {
                reviews::request(ctx, Request::new(Subject::Task(id.clone()), ctx.me()));
            } else {
                reviews::withdraw_for_task(ctx, id);
            }
            reviews::advance(ctx);
        }
        // The report stands, and the task waits in review for its gates.
        Outcome::Done if !gates::blocking(&ctx.state, &ctx.team, task, GateStage::Done).is_empty() => {
            ctx.emit_as_system(Fact::TaskSubmitted { task: id.clone() });
        }
        Outcome::Done => ctx.speaking_as(AgentId::system(), |ctx| tasks::end(ctx, task, Status::Done, Content::NONE)),
        Outcome::Failed => {
            ctx.speaking_as(AgentId::system(), |ctx| tasks::end(ctx, task, Status::Failed, Content::NONE));
        }
        Outcome::Blocked => {
            ctx.emit_as_system(Fact::TaskBlocked { task: id.clone() });
            reviews::withdraw_for_task(ctx, id);
            reviews::advance(ctx);
            assignment::settle(ctx, task.assignee.as_ref());
        }
    }
    Ok(())
}

/// Who did a task: the author of its latest result, else its assignee.
pub(crate) fn author(ctx: &DecisionContext<'_>, task: &Task) -> AgentId {
    let state = &ctx.state;
    let metadata = dossiers::get(state, &task.id);
    // Whoever holds a task that goes from hand to hand may be its reviewer.
    let holder =
        if metadata.handoffs().next().is_some() { metadata.maker(&ctx.team).cloned() } else { task.assignee.clone() };
    let reported = task.result.and_then(|seq| get(state, seq)).map(|reported| reported.by);
    reported.filter(|by| !by.is_system()).or(holder).unwrap_or(task.assigner.clone())
}

/// Sends a task's latest result for review, where reporting did not do so by itself.
pub fn request_review(ctx: &mut DecisionContext<'_>, task: &Task, reviewer: Option<&str>) -> Decided<()> {
    let id = &task.id;
    let reviewer = reviewer.map(|name| roster::find(&ctx.team, name)).transpose()?;
    if task.result.is_none() || !matches!(task.status, Status::InReview | Status::Done) {
        let hint = format!("its assignee reports first: daicho task report {id} \"SUMMARY\"");
        return Err(Rejection::invalid("no_result", format!("task {id} has no result to review"), hint));
    }
    if task.assignee != Some(ctx.me()) {
        roster::require_role(ctx, &[Role::Lead, Role::Manager], "ask for a review", |violation| violation.on_task(id));
    }
    let subject = Subject::Task(id.clone());
    reviews::check_round(ctx, &subject);
    reviews::request(ctx, Request { reviewer, ..Request::new(subject, author(ctx, task)) });
    reviews::advance(ctx);
    Ok(())
}
