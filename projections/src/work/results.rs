//! What a worker reports.

use super::metadata;
use super::tasks::Task;
use crate::kernel::action::Action;
use crate::kernel::state::State;
use daicho_journal::{AgentId, Content, Ending, Fact, Outcome, Pace, Quality, Seq, TaskId, Team, Timestamp};

/// What a worker says of its own result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grade {
    pub persona: Option<AgentId>,
    /// Set by a document that grades itself, of which nothing is inferred from the journal.
    pub status: Option<Ending>,
    pub quality: Option<Quality>,
    pub duration: Option<Pace>,
    pub domain: Option<String>,
}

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

/// Who did a task: the author of its latest result, else its assignee.
pub fn author(state: &State<'_>, team: &Team, task: &Task) -> AgentId {
    let reported = task.result.and_then(|seq| get(state, seq)).map(|reported| reported.by);
    let implementer = || metadata::get(state, &task.id).implementer(team, task.assignee.as_ref()).cloned();
    reported.filter(|by| !by.is_system()).or_else(implementer).unwrap_or(task.assigner.clone())
}

/// What to tell `reader` about a task that has no result to show.
pub(crate) fn how_to_get_one(task: &Task, reader: &AgentId) -> String {
    match &task.assignee {
        Some(assignee) if assignee == reader => format!("report it first: {}", Action::Report(task.id.clone())),
        Some(assignee) => format!("wait for {assignee} to report it"),
        None => "nobody has it yet, so it has to be assigned and reported first".into(),
    }
}
