//! Warnings: something is wrong, and stays on view until it is fixed. One goes `open`, `triaged`, `resolved`.

use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{Counter, State, Stored};
use daicho_journal::unknown_word;
use daicho_journal::{AgentId, Event, Fact, Level, TaskId, Timestamp, WarningId, digest};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

pub const SCHEMA_MISMATCH: &str = "PROTO_SCHEMA_MISMATCH";

pub const FIELD_CASE_MISMATCH: &str = "PROTO_FIELD_CASE_MISMATCH";

pub const REQUIRED_FIELD_MISSING: &str = "PROTO_REQUIRED_FIELD_MISSING";

pub const UNEXPECTED_FIELD: &str = "PROTO_UNEXPECTED_FIELD";

pub const HANDOFF_CONTEXT_MISSING: &str = "PROTO_HANDOFF_CONTEXT_MISSING";

pub const CODES: [&str; 5] =
    [SCHEMA_MISMATCH, FIELD_CASE_MISMATCH, REQUIRED_FIELD_MISSING, UNEXPECTED_FIELD, HANDOFF_CONTEXT_MISSING];

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum WarningStatus {
    Open,
    Triaged,
    Resolved,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub id: WarningId,
    /// Its id in its task's file, where that is another. Such ids recur from task to task.
    pub label: Option<String>,
    pub level: Level,
    pub code: String,
    /// Whose output is at fault.
    pub source: AgentId,
    /// Whom it concerns.
    pub target: AgentId,
    pub task: Option<TaskId>,
    /// Set when daicho raised it on a file.
    pub path: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub status: WarningStatus,
    pub remediation: Vec<TaskId>,
    pub raised: Stamp,
    pub detected_at: Timestamp,
    pub changed: Stamp,
}

impl Stored for Warning {
    const TABLE: &str = "warning";
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unresolved(pub WarningId);

impl Stored for Unresolved {
    const TABLE: &str = "open-warning";
}

/// A task's warnings, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct OnTask(pub Vec<WarningId>);

impl Stored for OnTask {
    const TABLE: &str = "task-warnings";
}

/// The first warning that a task's file knows by a name.
#[derive(Clone, Serialize, Deserialize)]
struct Named(WarningId);

impl Stored for Named {
    const TABLE: &str = "warning-name";
}

/// A name comes from a file, and can be of any length.
fn name_key(task: &TaskId, name: &str) -> String {
    format!("{task} {}", digest(name.as_bytes()))
}

/// A file's unresolved warnings, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
struct OnFile(Vec<WarningId>);

impl Stored for OnFile {
    const TABLE: &str = "file-warnings";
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
    let (id, status, remediation) = match &event.fact {
        Fact::WarningRaised {
            warning: id,
            label,
            level,
            code,
            source,
            target,
            task,
            path,
            line,
            column,
            original_at,
        } => {
            let warning = Warning {
                id: id.clone(),
                label: label.clone(),
                level: *level,
                code: code.clone(),
                source: source.clone(),
                target: target.clone(),
                task: task.clone(),
                path: path.clone(),
                line: *line,
                column: *column,
                status: WarningStatus::Open,
                remediation: Vec::new(),
                raised: Stamp::of(event),
                detected_at: original_at.unwrap_or(event.at),
                changed: Stamp::of(event),
            };
            state.put(id, &warning);
            state.put(id, &Unresolved(id.clone()));
            Counter::note(state, Warning::TABLE, id.as_str());
            path.iter().for_each(|path| state.upsert(path, |OnFile(ids)| ids.push(id.clone())));
            let key = task.as_ref().map(|task| name_key(task, warning.name()));
            if let Some(key) = key.filter(|key| state.get::<Named>(key).is_none()) {
                state.put(key, &Named(id.clone()));
            }
            return task.iter().for_each(|task| state.upsert(task, |OnTask(ids)| ids.push(id.clone())));
        }
        Fact::WarningTriaged { warning, remediation, .. } => (warning, WarningStatus::Triaged, remediation.as_slice()),
        Fact::WarningResolved { warning, .. } => (warning, WarningStatus::Resolved, [].as_slice()),
        _ => return,
    };
    let Some(mut warning) = state.get::<Warning>(id) else { return };
    (warning.status, warning.changed) = (status, Stamp::of(event));
    if status == WarningStatus::Triaged {
        warning.remediation = remediation.to_vec();
    } else {
        state.remove::<Unresolved>(id);
        warning.path.iter().for_each(|path| state.change(path, |OnFile(ids)| ids.retain(|other| other != id)));
    }
    state.put(id, &warning);
}

impl Warning {
    pub fn is_unresolved_error(&self) -> bool {
        self.level == Level::Error && self.status != WarningStatus::Resolved
    }

    /// The id that its task's file knows it by.
    pub fn name(&self) -> &str {
        self.label.as_deref().unwrap_or(self.id.as_str())
    }
}

pub(crate) fn next_number(state: &State<'_>) -> u64 {
    Counter::next(state, Warning::TABLE, "W-")
}

pub fn get(state: &State<'_>, id: &WarningId) -> Option<Warning> {
    state.get(id)
}

fn oldest_first(mut warnings: Vec<Warning>) -> Vec<Warning> {
    warnings.sort_by_key(|warning| warning.raised.seq);
    warnings
}

/// Those that are not resolved.
pub fn open(state: &State<'_>) -> Vec<Warning> {
    oldest_first(state.get_all(state.scan("").into_iter().map(|Unresolved(id)| id)))
}

pub fn all(state: &State<'_>) -> Vec<Warning> {
    oldest_first(state.scan(""))
}

pub fn on_task(state: &State<'_>, task: &TaskId) -> Vec<Warning> {
    state.get_all(state.get::<OnTask>(task).unwrap_or_default().0)
}

/// The warning that a task's file knows by `name`.
pub(crate) fn named(state: &State<'_>, task: &TaskId, name: &str) -> Option<Warning> {
    state.get(state.get::<Named>(name_key(task, name))?.0)
}

/// The unresolved warnings about a file, oldest first.
pub fn on_file(state: &State<'_>, path: &str) -> Vec<Warning> {
    state.get_all(state.get::<OnFile>(path).unwrap_or_default().0)
}

pub fn find(state: &State<'_>, typed: &str) -> Decided<Warning> {
    let labelled = || open(state).into_iter().find(|warning| warning.name() == typed);
    let unknown = || {
        Rejection::invalid(
            ErrorCode::UnknownWarning,
            format!("there is no warning {typed:?}"),
            "see: daicho warning list",
        )
    };
    state.get(typed).or_else(labelled).ok_or_else(unknown)
}

/// A code, which may be given in any case and without its `PROTO_`.
pub fn code(typed: &str) -> Decided<&'static str> {
    let name = typed.to_uppercase().replace('-', "_");
    let known = CODES.into_iter().find(|code| *code == name || code.strip_prefix("PROTO_") == Some(&name));
    known.ok_or_else(|| {
        Rejection::invalid(
            ErrorCode::UnknownCode,
            format!("there is no warning code {typed:?}"),
            format!("use one of {}", CODES.join(", ")),
        )
    })
}
