//! Removing the worktrees that hold nothing unlanded.

use super::brought::Brought;
use super::overlay::Overlay;
use super::worktree::remove_folder;
use super::{Code, Lane};
use crate::Result;
use crate::git::Git;
use crate::tmux::bindings;
use daicho_journal::AgentId;
use daicho_projections::code::{changes, worktrees};
use daicho_projections::queries::code_steps;
use daicho_projections::work::tasks;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

#[derive(Debug, Default, serde::Serialize)]
pub struct Cleaned {
    pub removed: Vec<PathBuf>,
    pub kept: Vec<Kept>,
}

#[derive(Debug, serde::Serialize)]
pub struct Kept {
    pub path: PathBuf,
    pub reason: String,
}

impl Code<'_> {
    fn reason_to_keep(&self, agent: &AgentId, top: &Path) -> Result<Option<String>> {
        let (is_wanted, worktree) = self.read(|state| {
            (code_steps::showing(state, &self.team, agent).is_some(), worktrees::of_agent(state, agent))
        })?;
        let task = self.read(|state| {
            worktree
                .as_ref()
                .and_then(|it| Some((tasks::get(state, &it.task)?, changes::get(state, &it.task), it.review.is_some())))
        })?;
        let is_running = |pane: &bindings::Binding| {
            pane.agent == agent.as_str() && Path::new(&format!("/proc/{}", pane.pid)).exists()
        };
        if is_wanted || task.as_ref().is_some_and(|(task, _, is_review)| task.status.is_live() && !is_review) {
            return Ok(Some(format!("{agent} has work in hand")));
        }
        if bindings::read(&self.workspace.root).iter().any(is_running) {
            return Ok(Some(format!("{agent}'s CLI is running; end it with `daicho down`")));
        }
        let tree = self.tree_in(top)?;
        let start =
            worktree.map_or_else(|| Git::at(top).id(&["rev-parse", "HEAD"], b""), |worktree| Ok(worktree.base))?;
        if let Some(cause) = self.left_out(top, &self.reader().changed_files(&start, &tree)?)?.pop() {
            return Ok(Some(cause));
        }
        // A reviewer's only shows a snapshot, which stays in git.
        let safe = task.and_then(|(task, change, is_review)| {
            change.reported.clone().filter(|_| is_review || change.has_landed(&task))
        });
        let is_safe = safe.is_some_and(|reported| reported.tree == tree)
            || (self.git.tree_of(&start)? == tree && self.is_on_a_branch(start.as_str())?);
        Ok((!is_safe).then(|| "it holds changes that have not landed".into()))
    }

    fn is_on_a_branch(&self, commit: &str) -> Result<bool> {
        Ok(!self
            .git
            .run(&["for-each-ref", "--count=1", "--contains", commit, "refs/heads", "refs/remotes"])?
            .is_empty())
    }

    fn remove(&self, top: &Path) -> Result<()> {
        remove_folder(top)?;
        Brought::forget(top);
        Overlay::forget(top);
        // Only this one is unregistered: a prune would also take the person's worktrees on a disk that is not mounted.
        self.git
            .ask(&[OsStr::new("worktree"), "remove".as_ref(), "--force".as_ref(), "--force".as_ref(), top.as_ref()])
            .map(drop)
    }

    pub fn clean(&self) -> Result<Cleaned> {
        let mut cleaned = Cleaned::default();
        let Some(home) = super::home::known(self.workspace) else { return Ok(cleaned) };
        let _alone = (Lane::Worktrees.lock(self.workspace)?, Lane::Checks.lock(self.workspace)?);
        let names = crate::sys::listing::names_in(&home);
        let mut agents: Vec<AgentId> = names.iter().filter_map(|name| name.replace('+', "/").parse().ok()).collect();
        agents.sort();
        for agent in agents {
            let top = Code::top_of(&home, Some(&agent));
            let is_known =
                self.team.agent(&agent).is_some() || self.read(|state| worktrees::of_agent(state, &agent))?.is_some();
            let reason = if is_known && Code::is_sound(&top) {
                self.reason_to_keep(&agent, &top)?
            } else {
                Some("it is no worktree of daicho's".into())
            };
            if let Some(reason) = reason {
                cleaned.kept.push(Kept { path: top, reason });
            } else {
                self.save(&agent)?;
                self.remove(&top)?;
                cleaned.removed.push(top);
            }
        }
        let checks = Code::top_of(&home, None);
        if checks.exists() {
            self.remove(&checks)?;
            cleaned.removed.push(checks);
        }
        Ok(cleaned)
    }
}
