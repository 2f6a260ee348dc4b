//! A warning on a task or a file.

use crate::app::view::View;
use crate::output::terminal::lines;
use daicho_journal::{AgentId, Level, TaskId, Timestamp};
use daicho_projections::State;
use daicho_projections::work::warnings::{Warning, WarningStatus};
use serde::Serialize;

#[derive(Serialize)]
pub struct WarningView {
    id: String,
    level: Level,
    code: String,
    status: WarningStatus,
    task: Option<TaskId>,
    detected_by: AgentId,
    source_role: AgentId,
    target_role: AgentId,
    detected_at: Timestamp,
    resolution_task_ids: Vec<TaskId>,
    updated_at: Timestamp,
    path: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
    summary: Option<String>,
    #[serde(skip)]
    headline: String,
}

impl WarningView {
    pub fn of(state: &State<'_>, warning: &Warning) -> WarningView {
        let (content, warning) = (state.content(warning.raised.seq), warning.clone());
        WarningView {
            id: warning.id.to_string(),
            level: warning.level,
            code: warning.code,
            status: warning.status,
            task: warning.task,
            detected_by: warning.raised.by,
            source_role: warning.source,
            target_role: warning.target,
            detected_at: warning.detected_at,
            resolution_task_ids: warning.remediation,
            updated_at: warning.changed.at,
            path: warning.path,
            line: warning.line,
            column: warning.column,
            headline: content.headline().into(),
            summary: content.text,
        }
    }

    pub fn list(state: &State<'_>, warnings: &[Warning]) -> Vec<WarningView> {
        state.expect_events(warnings.iter().map(|warning| warning.raised.seq));
        warnings.iter().map(|warning| WarningView::of(state, warning)).collect()
    }
}

impl View for WarningView {
    fn text(&self) -> String {
        let WarningView { id, status, level, headline, .. } = self;
        let (line, column) = (self.line.unwrap_or(1), self.column.unwrap_or(1));
        let place =
            self.path.as_ref().map(|path| format!("{path}, line {line}, column {column}: ")).unwrap_or_default();
        let task = self.task.as_ref().map(|task| format!(" on {task}")).unwrap_or_default();
        format!("{id} ({status} {level}{task}) {place}{headline}")
    }
}

impl View for Vec<WarningView> {
    fn text(&self) -> String {
        if self.is_empty() { "no warnings".into() } else { lines(self.iter().map(View::text)) }
    }
}
