//! A task with its change, as `task show` gives it.

use crate::app::view::View;
use crate::app::views::change::ChangeView;
use crate::app::views::task::{TaskView, status_text};
use crate::output::terminal::{indent, list};
use daicho_journal::{TaskId, Team};
use daicho_projections::queries::obligations;
use daicho_projections::work::tasks::Task;
use daicho_projections::{State, Violation};
use serde::Serialize;

#[derive(Serialize)]
pub struct TaskDetailView {
    #[serde(flatten)]
    task: TaskView,
    #[serde(flatten)]
    change: ChangeView,
    #[serde(skip)]
    unmet_gates: Vec<Violation>,
    #[serde(skip)]
    redone_as: Option<TaskId>,
}

impl View for TaskDetailView {
    fn text(&self) -> String {
        let task = &self.task;
        let holder = task.assignee.as_ref().map(|assignee| format!(", with {assignee}")).unwrap_or_default();
        let status = status_text(task.status, task.queued);
        let mut lines = vec![format!("{}: {status}{holder}, from {}", task.id, task.assigner)];
        lines.extend(task.text.as_deref().map(indent));
        lines.extend((!task.acceptance_criteria.is_empty()).then(|| "acceptance criteria:".into()));
        lines.extend(task.acceptance_criteria.iter().map(|text| indent(&format!("- {text}"))));
        for (heading, items) in [
            ("depends on", list(&task.depends_on)),
            ("waits for", list(&task.blocked_by)),
            ("outputs", list(&task.outputs)),
            ("flags", list(&task.flags)),
            ("decision records", list(&task.adr_refs)),
        ] {
            lines.extend((!items.is_empty()).then(|| format!("{heading}: {items}")));
        }
        lines.extend(task.notes.as_ref().map(|notes| format!("notes:\n{}", indent(notes))));
        lines.extend(
            task.handoffs.iter().map(|it| format!("{} handed it to {}:\n{}", it.from, it.to, indent(&it.memo))),
        );
        lines.extend(task.warnings.iter().map(View::text));
        lines.extend(
            self.unmet_gates.iter().map(|it| format!("before it is done ({}): {}; {}", it.rule, it.message, it.hint)),
        );
        lines.extend(self.redone_as.as_ref().map(|newer| format!("redone as {newer}")));
        if let Some(result) = &task.result {
            let mark = if self.change.unchecked { " (unchecked)" } else { "" };
            lines.push(format!("reported {} by {}{mark}:", result.status, result.by));
            lines.extend(result.summary.iter().chain(&result.outputs).map(|text| indent(text)));
        }
        lines.extend(self.change.lines());
        lines.extend(task.reviews.iter().map(View::text));
        lines.join("\n")
    }
}

impl TaskDetailView {
    pub fn of(state: &State<'_>, team: &Team, task: Task) -> TaskDetailView {
        let unmet_gates =
            if task.status.is_live() { obligations::unmet_gates(state, team, &task.id) } else { Vec::new() };
        TaskDetailView {
            task: TaskView::of(state, &task),
            change: ChangeView::of(state, team, &task),
            unmet_gates,
            redone_as: task.redone_as,
        }
    }
}
