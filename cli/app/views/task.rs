//! A task, with its handoffs, warnings, result and reviews.

use super::review::ReviewView;
use super::warning::WarningView;
use crate::app::view::View;
use crate::output::terminal::{brief, table};
use daicho_adapters::dialects::agentteams::STACK_KEYS;
use daicho_journal::{AgentId, Outcome, RunId, TaskId, Timestamp};
use daicho_projections::State;
use daicho_projections::queries::read_ahead;
use daicho_projections::review::rounds::Subject;
use daicho_projections::work::metadata::TaskAnnotations;
use daicho_projections::work::tasks::{Status, Task};
use daicho_projections::work::{criteria, dependencies, handoffs, results, warnings};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct TaskView {
    pub id: TaskId,
    pub run: RunId,
    pub name: String,
    pub status: Status,
    pub assignee: Option<AgentId>,
    pub assigner: AgentId,
    pub queued: bool,
    pub title: String,
    pub text: Option<String>,
    pub acceptance_criteria: Vec<String>,
    pub depends_on: Vec<TaskId>,
    pub blocked_by: Vec<TaskId>,
    pub outputs: Vec<String>,
    pub redo_of: Option<TaskId>,
    pub flags: Vec<String>,
    pub adr_refs: Vec<String>,
    pub notes: Option<String>,
    pub target_stack: BTreeMap<&'static str, Option<String>>,
    pub handoffs: Vec<HandoffView>,
    pub warnings: Vec<WarningView>,
    pub result: Option<ResultView>,
    pub reviews: Vec<ReviewView>,
}

#[derive(Serialize)]
pub struct HandoffView {
    pub from: AgentId,
    pub to: AgentId,
    pub at: Timestamp,
    pub memo: String,
}

#[derive(Serialize)]
pub struct ResultView {
    pub by: AgentId,
    pub at: Timestamp,
    pub status: Outcome,
    pub summary: Option<String>,
    pub outputs: Vec<String>,
}

pub fn status_text(status: Status, queued: bool) -> String {
    format!("{status}{}", if queued { " (in line)" } else { "" })
}

impl TaskView {
    pub fn of(state: &State<'_>, task: &Task) -> TaskView {
        let (described, annotations) = (state.content(task.described), TaskAnnotations::of(state, &task.id));
        let result = task.result.and_then(|seq| results::get(state, seq)).map(|it| ResultView {
            by: it.by,
            at: it.at,
            status: it.report.outcome,
            summary: it.report.content.text,
            outputs: it.report.outputs,
        });
        let handoffs = handoffs::of_task(state, &task.id).into_iter();
        TaskView {
            id: task.id.clone(),
            run: task.id.run(),
            name: task.id.name().into(),
            status: task.status,
            assignee: task.assignee.clone(),
            assigner: task.assigner.clone(),
            queued: task.is_queued(),
            title: described.headline().into(),
            acceptance_criteria: criteria::of(&described),
            text: described.text,
            depends_on: task.depends_on.clone(),
            blocked_by: dependencies::unmet(state, task),
            outputs: task.outputs.clone(),
            redo_of: task.redo_of.clone(),
            target_stack: STACK_KEYS.map(|key| (key, annotations.content.field(key).map(String::from))).into(),
            flags: annotations.flags,
            adr_refs: annotations.adr_refs,
            notes: annotations.content.text,
            handoffs: handoffs.map(|it| HandoffView { from: it.from, to: it.to, at: it.at, memo: it.memo }).collect(),
            warnings: WarningView::list(state, &warnings::on_task(state, &task.id)),
            result,
            reviews: ReviewView::rounds(state, &Subject::Task(task.id.clone())),
        }
    }

    pub fn list(state: &State<'_>, tasks: &[Task]) -> Vec<TaskView> {
        read_ahead::tasks(state, tasks);
        tasks.iter().map(|task| TaskView::of(state, task)).collect()
    }

    pub fn row(&self) -> [String; 4] {
        let assignee = self.assignee.as_ref().map_or("-".into(), ToString::to_string);
        [self.id.to_string(), status_text(self.status, self.queued), assignee, brief(&self.title, 70)]
    }
}

impl View for Vec<TaskView> {
    fn text(&self) -> String {
        if self.is_empty() { "no tasks".into() } else { table(&Vec::from_iter(self.iter().map(TaskView::row))) }
    }
}
