//! Warnings: something is wrong, and stays on view until it is mended. One goes `open`, `triaged`, `resolved`.

use crate::state::{Counter, Stored};
use crate::turn::require_text;
use crate::{Decided, DecisionContext, Origin, Rejection, Stamp, State, dependencies, dossiers, inbox, roster};
use daicho_journal::{AgentId, Content, Event, Fact, Level, Role, TaskId, Timestamp, words};
use serde::{Deserialize, Serialize};

pub const SCHEMA_MISMATCH: &str = "PROTO_SCHEMA_MISMATCH";
pub const FIELD_CASE_MISMATCH: &str = "PROTO_FIELD_CASE_MISMATCH";
pub const REQUIRED_FIELD_MISSING: &str = "PROTO_REQUIRED_FIELD_MISSING";
pub const UNEXPECTED_FIELD: &str = "PROTO_UNEXPECTED_FIELD";
pub const HANDOFF_CONTEXT_MISSING: &str = "PROTO_HANDOFF_CONTEXT_MISSING";
/// Only daicho raises it, so it is not among the [`CODES`].
pub const EVENTS_LOST: &str = "JOURNAL_EVENTS_LOST";
pub const CODES: [&str; 5] =
    [SCHEMA_MISMATCH, FIELD_CASE_MISMATCH, REQUIRED_FIELD_MISSING, UNEXPECTED_FIELD, HANDOFF_CONTEXT_MISSING];

words! {
    WarningStatus { Open = "open", Triaged = "triaged", Resolved = "resolved" }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub id: String,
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
struct Unresolved(String);

impl Stored for Unresolved {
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
            Counter::note(state, Warning::TABLE, id);
            return task
                .iter()
                .for_each(|task| dossiers::update(state, event, task, |metadata| metadata.warnings.push(id.clone())));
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
    }
    state.put(id, &warning);
    warning.task.iter().for_each(|task| dossiers::update(state, event, task, |_| {}));
}

impl Warning {
    pub fn is_unresolved_error(&self) -> bool {
        self.level == Level::Error && self.status != WarningStatus::Resolved
    }

    /// The id that its task's file knows it by.
    pub fn name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.id)
    }
}

fn oldest_first(mut warnings: Vec<Warning>) -> Vec<Warning> {
    warnings.sort_by_key(|warning| warning.raised.seq);
    warnings
}

/// Those that are not resolved.
pub fn open(state: &State<'_>) -> Vec<Warning> {
    oldest_first(state.scan("").iter().filter_map(|Unresolved(id)| state.get(id)).collect())
}

pub fn all(state: &State<'_>) -> Vec<Warning> {
    oldest_first(state.scan(""))
}

pub fn on_task(state: &State<'_>, task: &TaskId) -> Vec<Warning> {
    dossiers::get(state, task).warnings.iter().filter_map(|id| state.get(id)).collect()
}

pub fn find(state: &State<'_>, typed: &str) -> Decided<Warning> {
    let labelled = || open(state).into_iter().find(|warning| warning.name() == typed);
    let unknown =
        || Rejection::invalid("unknown_warning", format!("there is no warning {typed:?}"), "see: daicho warning list");
    state.get(typed).or_else(labelled).ok_or_else(unknown)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alarm {
    pub label: Option<String>,
    pub level: Level,
    pub code: String,
    pub source: AgentId,
    pub target: AgentId,
    pub summary: String,
    pub original_at: Option<Timestamp>,
}

/// A code, which may be given in any case and without its `PROTO_`.
pub fn code(typed: &str) -> Decided<&'static str> {
    let name = typed.to_uppercase().replace('-', "_");
    let known = CODES.into_iter().find(|code| *code == name || code.strip_prefix("PROTO_") == Some(&name));
    known.ok_or_else(|| {
        Rejection::invalid(
            "unknown_code",
            format!("there is no warning code {typed:?}"),
            format!("use one of {}", CODES.join(", ")),
        )
    })
}

fn emit_alarm(
    ctx: &mut DecisionContext<'_>,
    task: Option<&TaskId>,
    alarm: Alarm,
    place: Option<(&str, u32, u32)>,
) -> String {
    let Alarm { label, level, code, source, target, summary, original_at } = alarm;
    let next = Counter::next(&ctx.state, Warning::TABLE, "W-");
    let siblings = task.map(|task| on_task(&ctx.state, task)).unwrap_or_default();
    let mut ids = (next..).map(|number| format!("W-{number:03}"));
    let own = label.clone().filter(|label| label.starts_with("W-") && ctx.state.get::<Warning>(label).is_none());
    let id = own.or_else(|| ids.find(|id| siblings.iter().all(|other| other.name() != id))).unwrap_or_default();
    let (path, line, column) = (place.map(|it| it.0.into()), place.map(|it| it.1), place.map(|it| it.2));
    let (label, task) = (label.filter(|label| *label != id), task.cloned());
    ctx.emit(
        Fact::WarningRaised {
            warning: id.clone(),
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
        },
        Content::text(summary),
    );
    id
}

/// An error holds up, or stops holding up, the tasks that depend on its own.
fn reconsider_dependents(ctx: &mut DecisionContext<'_>, task: Option<&TaskId>) {
    if let Some(task) = task.filter(|_| ctx.origin() != Origin::Import) {
        dependencies::dependents(&ctx.state, task).iter().for_each(|other| dependencies::reconsider(ctx, &other.id));
    }
}

pub fn raise(ctx: &mut DecisionContext<'_>, task: Option<&TaskId>, alarm: Alarm) -> Decided<Warning> {
    require_text(
        "the summary",
        Some(&alarm.summary),
        "daicho warning raise --task TASK --code CODE \"WHAT IS WRONG\"",
    )?;
    let id = emit_alarm(ctx, task, alarm, None);
    reconsider_dependents(ctx, task);
    find(&ctx.state, &id)
}

fn require_unresolved(warning: &Warning) -> Decided<()> {
    if warning.status == WarningStatus::Resolved {
        let hint = "if it is back, raise a new one: daicho warning raise";
        return Err(Rejection::invalid("warning_resolved", format!("{} is resolved", warning.id), hint));
    }
    Ok(())
}

pub fn triage(
    ctx: &mut DecisionContext<'_>,
    warning: &Warning,
    remediation: Vec<TaskId>,
    note: Content,
) -> Decided<()> {
    require_unresolved(warning)?;
    let about = |violation: crate::Violation| crate::Violation { task: warning.task.clone(), ..violation };
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "triage warnings", about);
    let added = remediation.into_iter().filter(|task| !warning.remediation.contains(task));
    let remediation = warning.remediation.iter().cloned().chain(added).collect();
    ctx.emit(Fact::WarningTriaged { warning: warning.id.clone(), task: warning.task.clone(), remediation }, note);
    reconsider_dependents(ctx, warning.task.as_ref());
    Ok(())
}

pub fn resolve(ctx: &mut DecisionContext<'_>, warning: &Warning, note: Content) -> Decided<()> {
    require_unresolved(warning)?;
    if ctx.me() != warning.raised.by {
        let about = |violation: crate::Violation| crate::Violation { task: warning.task.clone(), ..violation };
        roster::require_role(ctx, &[Role::Lead, Role::Manager, Role::Reviewer], "resolve another's warning", about);
    }
    ctx.emit(Fact::WarningResolved { warning: warning.id.clone(), task: warning.task.clone() }, note);
    reconsider_dependents(ctx, warning.task.as_ref());
    Ok(())
}

/// Brings a file's open warnings in line with what is wrong with it now: one per cause, each told once to `author`.
/// They are on the task that the file is about, if it is about one.
pub fn report_on_file(ctx: &mut DecisionContext<'_>, path: &str, author: &AgentId, findings: &[Finding]) {
    // Each comes with a message. The rest follow as these are mended.
    const MOST_PER_FILE: usize = 100;
    let mut standing = Vec::new();
    for warning in open(&ctx.state).into_iter().filter(|warning| warning.path.as_deref() == Some(path)) {
        let cause = ctx.state.content(warning.raised.seq).text.unwrap_or_default();
        if findings.iter().any(|finding| finding.cause == cause) {
            standing.push(cause);
        } else {
            ctx.emit_as_system(Fact::WarningResolved { warning: warning.id, task: warning.task });
        }
    }
    let task = dossiers::filed_at(&ctx.state, path);
    for Finding { code, line, column, cause } in findings {
        if standing.len() >= MOST_PER_FILE || standing.contains(cause) {
            continue;
        }
        standing.push(cause.clone());
        let (source, target, summary) = (author.clone(), author.clone(), cause.clone());
        let alarm = Alarm {
            label: None,
            level: Level::Warning,
            code: (*code).into(),
            source,
            target,
            summary,
            original_at: None,
        };
        ctx.speaking_as(AgentId::system(), |ctx| emit_alarm(ctx, task.as_ref(), alarm, Some((path, *line, *column))));
        let text = ctx.say("file-warning", &[("path", &path), ("line", line), ("column", column), ("cause", cause)]);
        inbox::tell(ctx, author, "warning", task.as_ref(), text);
    }
}
