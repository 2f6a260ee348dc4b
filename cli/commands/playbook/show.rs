//! `playbook show`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use daicho_adapters::dialects::playbook::{Phase, Playbook, Subtask};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct PlaybookView {
    summary: Option<String>,
    done_when: Vec<String>,
    reviewed: Option<bool>,
    phases: Vec<PhaseView>,
}

#[derive(Serialize)]
struct PhaseView {
    id: String,
    status: Option<String>,
    subtasks: Vec<SubtaskView>,
}

#[derive(Serialize)]
struct SubtaskView {
    id: String,
    checked: bool,
    text: String,
    executor: Option<String>,
    coding: Option<bool>,
}

impl PlaybookView {
    fn of(playbook: Playbook) -> PlaybookView {
        let subtask =
            |Subtask { id, checked, text, executor, coding, .. }| SubtaskView { id, checked, text, executor, coding };
        let phase = |Phase { id, status, subtasks, .. }| PhaseView {
            id,
            status,
            subtasks: subtasks.into_iter().map(subtask).collect(),
        };
        let Playbook { summary, done_when, reviewed, phases, .. } = playbook;
        PlaybookView { summary, done_when, reviewed, phases: phases.into_iter().map(phase).collect() }
    }
}

impl View for PlaybookView {
    fn text(&self) -> String {
        let mut lines = vec![format!("goal: {}", self.summary.as_deref().unwrap_or("-"))];
        lines.extend(self.done_when.iter().zip(1..).map(|(item, number)| format!("  {number}. {item}")));
        lines.push(format!("reviewed: {}", self.reviewed.map_or("null".into(), |reviewed| reviewed.to_string())));
        for phase in &self.phases {
            lines.push(format!("{}: {}", phase.id, phase.status.as_deref().unwrap_or("no status")));
            lines.extend(
                phase
                    .subtasks
                    .iter()
                    .map(|it| format!("  [{}] {}: {}", if it.checked { 'x' } else { ' ' }, it.id, it.text)),
            );
        }
        lines.join("\n")
    }
}

pub fn run(context: &mut Context<'_>, file: &Path) -> Result<()> {
    let playbook = Playbook::read(&context.read_file(file)?);
    if playbook.done_when.is_empty() && playbook.phases.is_empty() {
        return Err(CommandError::input(
            "not_a_playbook",
            format!("{} has no goal and no phase", file.display()),
            "a playbook has `## goal` and `## phases`",
        ));
    }
    context.print(&PlaybookView::of(playbook))
}
