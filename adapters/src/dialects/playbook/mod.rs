//! Playbooks: Markdown plans with a goal and phases. Reading one never runs anything in it.

mod brief;
mod check;
mod clean_digests;
mod edits;
mod location;
mod marks;
mod read;
mod settings;
mod verdict_document;
mod worktree;

pub use brief::reviewer_brief;
pub use check::run_check;
pub use clean_digests::clean_digests;
pub use location::Located;
pub use read::{Phase, Playbook, Subtask};
pub(crate) use settings::PlaybookSettings;
pub use verdict_document::read_verdict;

use daicho_projections::review::Outline;

const FINAL: &str = "p_final";

impl Subtask {
    /// Whether it is the independent review, and so no part of the work.
    pub fn is_review(&self) -> bool {
        self.executor.as_deref().is_some_and(|executor| executor.contains("reviewer"))
    }
}

impl Phase {
    pub fn is_final(&self) -> bool {
        self.id.starts_with(FINAL)
    }

    /// Where its status and its boxes disagree, it is not done.
    fn is_done(&self) -> bool {
        let boxes: Vec<bool> =
            self.subtasks.iter().filter(|subtask| subtask.has_box).map(|subtask| subtask.checked).collect();
        match self.status.as_deref() {
            Some("skipped") => true,
            Some("done" | "completed") => !boxes.contains(&false),
            Some(_) => false,
            None => !boxes.is_empty() && !boxes.contains(&false),
        }
    }
}

impl Playbook {
    pub fn outline(&self, path: &str) -> Outline {
        let subtasks = || self.phases.iter().flat_map(|phase| &phase.subtasks);
        let texts = self.phases.iter().flat_map(|phase| {
            let subtasks = phase.subtasks.iter().map(|it| format!("{} {:?} {}", it.id, it.coding, it.text));
            [phase.id.clone()].into_iter().chain(phase.criteria.clone()).chain(subtasks)
        });
        let goal: Vec<String> = self.summary.iter().chain(&self.done_when).cloned().chain(texts).collect();
        let parts = self.phases.iter().flat_map(|phase| {
            let own = phase.subtasks.iter().map(|it| (it.id.clone(), it.executor.clone().or(phase.executor.clone())));
            own.chain(phase.subtasks.is_empty().then(|| (phase.id.clone(), phase.executor.clone())))
        });
        let executors = self.phases.iter().flat_map(|phase| {
            let work = phase.subtasks.iter().filter(|it| !(phase.is_final() && it.is_review())).map(|it| &it.executor);
            work.chain((!phase.is_final()).then_some(&phase.executor)).flatten().cloned()
        });
        let closing = self.phases.iter().filter(|phase| phase.is_final()).flat_map(|phase| &phase.subtasks);
        let closing: Vec<&Subtask> = closing.filter(|it| !it.is_review()).collect();
        // The final phase is meant to have a subtask for each item, in order.
        let one_each = closing.len() == self.done_when.len();
        Outline {
            path: path.into(),
            goal: blake3::hash(goal.join("\0").as_bytes()).to_hex().to_string(),
            items: self.done_when.clone(),
            parts: parts.collect(),
            executors: executors.collect(),
            coding: subtasks().any(|it| it.coding == Some(true)),
            coding_items: closing
                .iter()
                .zip(1..)
                .filter(|(it, _)| one_each && it.coding == Some(true))
                .map(|(_, number)| number)
                .collect(),
            unfinished: self
                .phases
                .iter()
                .filter(|phase| !phase.is_final() && !phase.is_done())
                .map(|phase| phase.id.clone())
                .collect(),
        }
    }
}
