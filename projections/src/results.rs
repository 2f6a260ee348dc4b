//! What a worker reports, and what follows from it.

use crate::personas::grades::{self, Grade};
use crate::reviews::{self, Request, Subject};
use crate::rules::Rule;
use crate::tasks::{self, Status, Task};
use crate::turn::require_text;
use crate::{Breach, Decided, Origin, Rejection, State, Turn, assignment, dependencies, dossiers, gates, roster};
use daicho_journal::{AgentId, Content, Fact, Outcome, Role, Seq, Stage, TaskId, Timestamp};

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

pub(crate) fn record(turn: &mut Turn<'_>, task: &TaskId, report: Report) {
    let Report { outcome, content, outputs, digest, original_at, .. } = report.clone();
    let seq = turn.emit(Fact::ResultReported { task: task.clone(), outcome, outputs, digest, original_at }, content);
    grades::credit(turn, task, &report, seq);
}

pub fn report(turn: &mut Turn<'_>, task: &Task, report: Report) -> Decided<()> {
    let (id, me, outcome) = (&task.id, turn.me(), report.outcome);
    if turn.origin() == Origin::Command {
        require_text("the report", report.content.text.as_deref(), &format!("daicho task report {id} \"SUMMARY\""))?;
        task.require_live()?;
    }
    if grades::needs_no_assignment(turn, task) {
        assignment::take_up(turn, id);
    } else if task.assignee.as_ref() != Some(&me) {
        let (message, hint) = match &task.assignee {
            Some(other) => (format!("{id} is with {other}, not {me}"), "see what you owe: daicho next".to_owned()),
            None => (format!("{id} is not assigned to {me}"), format!("take it first: daicho task claim {id}")),
        };
        turn.breach(Rule::Authority, |rule| Breach::new(rule, message, hint).on_task(id));
        if task.assignee.is_none() {
            assignment::take_up(turn, id);
        }
    }
    if outcome == Outcome::Done {
        dependencies::check_start(turn, task);
        reviews::check_round(turn, &Subject::Task(id.clone()));
    }
    record(turn, id, report);
    conclude(turn, id, outcome)
}

/// Moves a task on after its result has been recorded.
pub(crate) fn conclude(turn: &mut Turn<'_>, id: &TaskId, outcome: Outcome) -> Decided<()> {
    let task = &tasks::find(&turn.state, id.as_str(), None)?;
    match outcome {
        Outcome::Done if Rule::ResultReview.is_on(&turn.team) => {
            turn.follow(Fact::TaskSubmitted { task: id.clone() });
            // A team that passes its files on by hand also asks for the review itself.
            if turn.origin() == Origin::Command || (turn.origin() == Origin::File && turn.team.edits_wake) {
                reviews::request(turn, Request::new(Subject::Task(id.clone()), turn.me()));
            } else {
                reviews::withdraw_for_task(turn, id);
            }
            reviews::advance(turn);
        }
        // The report stands, and the task waits in review for its gates.
        Outcome::Done if !gates::blocking(&turn.state, &turn.team, task, Stage::Done).is_empty() => {
            turn.follow(Fact::TaskSubmitted { task: id.clone() });
        }
        Outcome::Done => {
            turn.speaking_as(AgentId::system(), |turn| tasks::end(turn, task, Status::Done, Content::NONE))
        }
        Outcome::Failed => {
            turn.speaking_as(AgentId::system(), |turn| tasks::end(turn, task, Status::Failed, Content::NONE));
        }
        Outcome::Blocked => {
            turn.follow(Fact::TaskBlocked { task: id.clone() });
            reviews::withdraw_for_task(turn, id);
            reviews::advance(turn);
            assignment::settle(turn, task.assignee.as_ref());
        }
    }
    Ok(())
}

/// Who did a task: the author of its latest result, else its assignee.
pub(crate) fn author(turn: &Turn<'_>, task: &Task) -> AgentId {
    let state = &turn.state;
    let dossier = dossiers::get(state, &task.id);
    // Whoever holds a task that goes from hand to hand may be its reviewer.
    let holder =
        if dossier.handoffs().next().is_some() { dossier.maker(&turn.team).cloned() } else { task.assignee.clone() };
    let reported = task.result.and_then(|seq| get(state, seq)).map(|reported| reported.by);
    reported.filter(|by| !by.is_system()).or(holder).unwrap_or(task.assigner.clone())
}

/// Sends a task's latest result for review, where reporting did not do so by itself.
pub fn request_review(turn: &mut Turn<'_>, task: &Task, reviewer: Option<&str>) -> Decided<()> {
    let id = &task.id;
    let reviewer = reviewer.map(|name| roster::find(&turn.team, name)).transpose()?;
    if task.result.is_none() || !matches!(task.status, Status::InReview | Status::Done) {
        let hint = format!("its assignee reports first: daicho task report {id} \"SUMMARY\"");
        return Err(Rejection::invalid("no_result", format!("task {id} has no result to review"), hint));
    }
    if task.assignee != Some(turn.me()) {
        roster::require_role(turn, &[Role::Lead, Role::Manager], "ask for a review", |breach| breach.on_task(id));
    }
    let subject = Subject::Task(id.clone());
    reviews::check_round(turn, &subject);
    reviews::request(turn, Request { reviewer, ..Request::new(subject, author(turn, task)) });
    reviews::advance(turn);
    Ok(())
}
