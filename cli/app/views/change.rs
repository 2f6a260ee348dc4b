//! Where a task's change stands: its worktree, its snapshot, its checks and its commit.

use crate::app::wording::Wording;
use crate::output::terminal::list;
use daicho_adapters::git::ChangedFile;
use daicho_journal::{CheckResult, GitId, Team};
use daicho_projections::State;
use daicho_projections::code::checked::Checked;
use daicho_projections::code::settings::is_verified;
use daicho_projections::code::{changes, worktrees};
use daicho_projections::work::tasks::Task;
use serde::Serialize;

#[derive(Serialize)]
pub struct ChangeView {
    /// Its assignee's, for as long as that shows this task.
    worktree: Option<String>,
    tree: Option<GitId>,
    /// Those on `tree`.
    pub checks: Vec<CheckView>,
    pub landed: Option<GitId>,
    /// Whether its result is only its worker's word.
    pub unchecked: bool,
    #[serde(skip)]
    branch: Option<String>,
}

#[derive(Serialize)]
pub struct CheckView {
    name: String,
    passed: bool,
    exit: Option<i32>,
    #[serde(skip)]
    timed_out: bool,
}

#[derive(Serialize)]
pub struct FileView {
    path: String,
    renamed_from: Option<String>,
    /// `None` for a binary file.
    added: Option<u64>,
    removed: Option<u64>,
}

impl FileView {
    pub fn of(ChangedFile { path, renamed_from, lines }: ChangedFile) -> FileView {
        let (added, removed) = lines.unzip();
        FileView { path, renamed_from, added, removed }
    }
}

impl CheckView {
    fn of(check: CheckResult) -> CheckView {
        CheckView { passed: check.passed(), name: check.name, exit: check.exit, timed_out: check.timed_out }
    }

    pub fn text(&self, wording: Wording<'_>) -> String {
        let phrase = match self.exit {
            _ if self.passed => "check-passed",
            Some(_) => "check-failed",
            None if self.timed_out => "check-timed-out",
            None => "check-killed",
        };
        wording.say(phrase, &[("name", &self.name), ("exit", &self.exit.unwrap_or_default())])
    }
}

impl ChangeView {
    pub fn of(state: &State<'_>, team: &Team, task: &Task) -> ChangeView {
        let change = changes::get(state, &task.id);
        let worktree = task.assignee.as_ref().and_then(|agent| worktrees::of_agent(state, agent));
        let checked = change.reported.as_ref().and_then(|reported| Checked::at(state, reported.checks?));
        ChangeView {
            worktree: worktree.filter(|it| it.task == task.id && it.review.is_none()).and_then(|it| it.folder(state)),
            unchecked: task.result.is_some() && change.current(task).is_none() && !is_verified(state, team, task),
            tree: change.reported.map(|reported| reported.tree),
            checks: checked.into_iter().flat_map(|checked| checked.checks).map(CheckView::of).collect(),
            landed: change.landed.as_ref().and_then(|landing| landing.commit.clone()),
            branch: change.landed.map(|landing| landing.branch),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let landed = |branch: &String| match &self.landed {
            Some(commit) => format!("{commit} on {branch}"),
            None => format!("nothing to add to {branch}"),
        };
        let parts = [
            ("worktree", self.worktree.clone()),
            ("tree", self.tree.as_ref().map(GitId::to_string)),
            (
                "checks",
                (!self.checks.is_empty()).then(|| list(self.checks.iter().map(|check| check.text(Wording::ENGLISH)))),
            ),
            ("landed", self.branch.as_ref().map(landed)),
        ];
        parts.into_iter().filter_map(|(heading, text)| Some(format!("{heading}: {}", text?))).collect()
    }
}
