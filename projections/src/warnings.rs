//! Warnings: something is wrong, and stays on view until it is mended.

use crate::state::{Counter, Stored};
use crate::{Stamp, State, Turn, inbox};
use daicho_journal::{AgentId, Content, Event, Fact, Level, TaskId};
use serde::{Deserialize, Serialize};

pub const SCHEMA_MISMATCH: &str = "PROTO_SCHEMA_MISMATCH";
pub const REQUIRED_FIELD_MISSING: &str = "PROTO_REQUIRED_FIELD_MISSING";
pub const UNEXPECTED_FIELD: &str = "PROTO_UNEXPECTED_FIELD";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub id: String,
    pub level: Level,
    pub code: String,
    /// Who should mend it.
    pub target: AgentId,
    pub task: Option<TaskId>,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub raised: Stamp,
    pub resolved: Option<Stamp>,
}

impl Stored for Warning {
    const TABLE: &str = "warning";
}

#[derive(Serialize, Deserialize)]
struct Open(String);

impl Stored for Open {
    const TABLE: &str = "open-warning";
}

/// What is wrong at one place in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub code: &'static str,
    pub line: u32,
    pub column: u32,
    pub cause: String,
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::WarningRaised { warning: id, level, code, target, task, path, line, column } => {
            let warning = Warning {
                id: id.clone(),
                level: *level,
                code: code.clone(),
                target: target.clone(),
                task: task.clone(),
                path: path.clone(),
                line: *line,
                column: *column,
                raised: Stamp::of(event),
                resolved: None,
            };
            state.put(id, &warning);
            state.put(id, &Open(id.clone()));
            Counter::note(state, Warning::TABLE, id);
        }
        Fact::WarningResolved { warning: id, .. } => {
            state.change(id, |warning: &mut Warning| warning.resolved = Some(Stamp::of(event)));
            state.remove::<Open>(id);
        }
        _ => {}
    }
}

fn oldest_first(mut warnings: Vec<Warning>) -> Vec<Warning> {
    warnings.sort_by_key(|warning| warning.raised.seq);
    warnings
}

pub fn open(state: &State<'_>) -> Vec<Warning> {
    oldest_first(state.scan("").iter().filter_map(|Open(id)| state.get(id)).collect())
}

pub fn all(state: &State<'_>) -> Vec<Warning> {
    oldest_first(state.scan(""))
}

/// Brings a file's open warnings in line with what is wrong with it now: one per cause, each told once to `author`.
pub fn report_on_file(turn: &mut Turn<'_>, path: &str, author: &AgentId, findings: &[Finding]) {
    let mut standing = Vec::new();
    for warning in open(&turn.state).into_iter().filter(|warning| warning.path.as_deref() == Some(path)) {
        let cause = turn.state.content(warning.raised.seq).text.unwrap_or_default();
        if findings.iter().any(|finding| finding.cause == cause) {
            standing.push(cause);
        } else {
            turn.follow(Fact::WarningResolved { warning: warning.id, task: warning.task });
        }
    }
    for Finding { code, line, column, cause } in findings {
        if standing.contains(cause) {
            continue;
        }
        standing.push(cause.clone());
        let fact = Fact::WarningRaised {
            warning: format!("W-{:03}", Counter::next(&turn.state, Warning::TABLE, "W-")),
            level: Level::Warning,
            code: (*code).into(),
            target: author.clone(),
            task: None,
            path: Some(path.into()),
            line: Some(*line),
            column: Some(*column),
        };
        turn.speaking_as(AgentId::system(), |turn| turn.emit(fact, Content::text(cause)));
        let text = turn.say("file-warning", &[("path", &path), ("line", line), ("column", column), ("cause", cause)]);
        inbox::tell(turn, author, "warning", None, text);
    }
}
