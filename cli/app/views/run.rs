//! A run, and the counts of its results.

use super::review::ReviewView;
use crate::app::view::View;
use crate::output::terminal::{brief, count, indent, lines, table};
use daicho_adapters::dialects::tanebi;
use daicho_journal::{AgentId, RunId, Timestamp};
use daicho_projections::State;
use daicho_projections::personas::grades::Figures;
use daicho_projections::queries::read_ahead;
use daicho_projections::review::rounds;
use daicho_projections::work::runs::{Run, RunStatus};
use daicho_projections::work::warnings;
use serde::Serialize;

#[derive(Serialize)]
pub struct RunView {
    pub id: RunId,
    pub status: RunStatus,
    pub title: String,
    /// The original, followed by its amendments.
    pub text: Option<String>,
    /// The run that it was queued behind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<RunId>,
    pub requested_by: Option<AgentId>,
    pub requested_at: Timestamp,
    pub approved: bool,
    pub plan: Option<ReviewView>,
    pub task_count: u32,
}

impl RunView {
    pub fn of(state: &State<'_>, run: &Run) -> RunView {
        let request = run.content(state);
        RunView {
            id: run.id.clone(),
            status: run.status,
            title: request.headline().into(),
            text: request.text,
            after: run.after.clone(),
            requested_by: run.request.map(|_| run.opened.by.clone()),
            requested_at: run.requested_at,
            approved: run.approved,
            plan: rounds::of_run(state, run).map(|plan| ReviewView::of(state, &plan)),
            task_count: run.tasks,
        }
    }

    pub fn list(state: &State<'_>, runs: &[Run]) -> Vec<RunView> {
        read_ahead::runs(state, runs);
        runs.iter().map(|run| RunView::of(state, run)).collect()
    }

    pub fn status_text(&self) -> String {
        match self.after.as_ref().filter(|_| self.status == RunStatus::Queued) {
            Some(earlier) => format!("queued behind {earlier}"),
            None => self.status.to_string(),
        }
    }

    pub fn row(&self) -> [String; 4] {
        [self.id.to_string(), self.status_text(), count(self.task_count as usize, "task"), brief(&self.title, 70)]
    }
}

/// A request's further fields, each under its key.
pub fn fields_text(fields: &[(String, String)]) -> String {
    lines(fields.iter().map(|(key, text)| {
        if text.contains('\n') || text.starts_with("- ") {
            format!("{key}:\n{}", indent(text))
        } else {
            format!("{key}: {text}")
        }
    }))
}

impl View for Vec<RunView> {
    fn text(&self) -> String {
        if self.is_empty() {
            return "no runs; open one: daicho run new \"REQUEST\"".into();
        }
        table(&Vec::from_iter(self.iter().map(RunView::row)))
    }
}

#[derive(Serialize)]
pub struct FiguresView {
    total_subtasks: usize,
    succeeded: usize,
    failed: usize,
    pub open: usize,
    quality_summary: QualityCounts,
}

#[derive(Serialize)]
#[serde(rename_all = "UPPERCASE")]
struct QualityCounts {
    green: usize,
    yellow: usize,
    red: usize,
}

impl FiguresView {
    pub fn of(figures: &Figures) -> FiguresView {
        let &Figures { total_subtasks, succeeded, failed, open, green, yellow, red } = figures;
        FiguresView { total_subtasks, succeeded, failed, open, quality_summary: QualityCounts { green, yellow, red } }
    }
}

/// A line on the open warnings about files in the run's folder, if there are any.
pub fn file_warnings(state: &State<'_>, run: &RunId) -> Option<String> {
    let folder = format!("{}/{run}/", tanebi::WORK);
    let paths = warnings::open(state).into_iter().filter_map(|warning| warning.path);
    let open = paths.filter(|path| path.starts_with(&folder)).count();
    (open > 0).then(|| format!("{} on its files: daicho warning list", count(open, "warning")))
}
