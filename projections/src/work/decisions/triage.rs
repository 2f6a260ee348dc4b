//! Raising, triaging and resolving warnings.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection, require_text};
use crate::messaging;
use crate::work::metadata;
use crate::work::warnings::{self, Finding, Warning, WarningStatus};
use daicho_journal::{AgentId, Content, Fact, Level, TaskId, Timestamp, WarningId};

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

fn emit_alarm(
    ctx: &mut DecisionContext<'_>,
    task: Option<&TaskId>,
    alarm: Alarm,
    place: Option<(&str, u32, u32)>,
) -> WarningId {
    let Alarm { label, level, code, source, target, summary, original_at } = alarm;
    let next = warnings::next_number(&ctx.state);
    let is_free = |id: &String| task.is_none_or(|task| warnings::named(&ctx.state, task, id).is_none());
    let mut ids = (next..).map(|number| format!("W-{number:03}"));
    let own = label.clone().filter(|label| label.starts_with("W-") && ctx.state.get::<Warning>(label).is_none());
    let id = own.or_else(|| ids.find(is_free)).unwrap_or_default();
    let (path, line, column) = (place.map(|it| it.0.into()), place.map(|it| it.1), place.map(|it| it.2));
    let (label, task) = (label.filter(|label| *label != id), task.cloned());
    ctx.emit(
        Fact::WarningRaised {
            warning: WarningId::new(&id),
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
    WarningId::new(id)
}

pub fn raise_warning(ctx: &mut DecisionContext<'_>, task: Option<&TaskId>, alarm: Alarm) -> Decided<Warning> {
    require_text(
        "the summary",
        Some(&alarm.summary),
        "daicho warning raise --task TASK --code CODE \"WHAT IS WRONG\"",
    )?;
    let id = emit_alarm(ctx, task, alarm, None);

    warnings::find(&ctx.state, id.as_str())
}

fn require_unresolved(warning: &Warning) -> Decided<()> {
    if warning.status == WarningStatus::Resolved {
        let hint = "if it is back, raise a new one: daicho warning raise";
        return Err(Rejection::invalid(ErrorCode::WarningResolved, format!("{} is resolved", warning.id), hint));
    }
    Ok(())
}

pub fn triage_warning(
    ctx: &mut DecisionContext<'_>,
    warning: &Warning,
    remediation: Vec<TaskId>,
    note: Content,
) -> Decided<()> {
    require_unresolved(warning)?;
    let added = remediation.into_iter().filter(|task| !warning.remediation.contains(task));
    let remediation = warning.remediation.iter().cloned().chain(added).collect();
    ctx.emit(Fact::WarningTriaged { warning: warning.id.clone(), task: warning.task.clone(), remediation }, note);

    Ok(())
}

pub fn resolve_warning(ctx: &mut DecisionContext<'_>, warning: &Warning, note: Content) -> Decided<()> {
    require_unresolved(warning)?;
    ctx.emit(Fact::WarningResolved { warning: warning.id.clone(), task: warning.task.clone() }, note);

    Ok(())
}

/// Resolves a warning about a version of a file that is gone, if it is still open.
pub fn resolve_file_warning(ctx: &mut DecisionContext<'_>, id: &WarningId) {
    if let Some(warning) = warnings::get(&ctx.state, id).filter(|warning| warning.status != WarningStatus::Resolved) {
        ctx.emit_as_system(Fact::WarningResolved { warning: warning.id, task: warning.task });
    }
}

/// Brings a file's open warnings in line with what is wrong with it now: one per cause, each told once to `author`.
/// They are on the task that the file is about, if it is about one.
pub fn report_on_file(ctx: &mut DecisionContext<'_>, path: &str, author: &AgentId, findings: &[Finding]) {
    report_on_save(ctx, path, author, findings, String::new());
}

/// The same, with a `postscript` to the first message.
pub fn report_on_save(
    ctx: &mut DecisionContext<'_>,
    path: &str,
    author: &AgentId,
    findings: &[Finding],
    mut postscript: String,
) {
    // Each comes with a message. The rest follow as these are fixed.
    const MOST_PER_FILE: usize = 100;
    let mut standing = Vec::new();
    for warning in warnings::on_file(&ctx.state, path) {
        let cause = ctx.state.content(warning.raised.seq).text.unwrap_or_default();
        if findings.iter().any(|finding| finding.cause == cause) {
            standing.push(cause);
        } else {
            ctx.emit_as_system(Fact::WarningResolved { warning: warning.id, task: warning.task });
        }
    }
    let task = metadata::filed_at(&ctx.state, path);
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
        messaging::tell(ctx, author, "warning", task.as_ref(), text + &std::mem::take(&mut postscript));
    }
}
