//! An agent that checks out a run's branch in its worktree, and commits there, has put unreviewed work on it.

use super::Code;
use super::home::git_folder;
use crate::sys::{listing, shell};
use crate::{Error, Result};
use daicho_journal::GitId;
use daicho_projections::ErrorCode;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The commits that were made in a worktree, by the log of its `HEAD`.
fn made_in(top: &Path) -> Vec<String> {
    const MAKING: [&str; 6] = ["commit", "cherry-pick", "revert", "am", "rebase (pick)", "rebase (continue)"];
    let log = git_folder(top).and_then(|folder| fs::read(folder.join("logs/HEAD")).ok()).unwrap_or_default();
    let made = |line: &str| {
        let (fields, deed) = line.split_once('\t')?;
        let is_new = MAKING.iter().any(|start| deed.starts_with(start)) || deed.contains(": Merge made");
        fields.split(' ').nth(1).filter(|_| is_new).map(String::from)
    };
    String::from_utf8_lossy(&log).lines().filter_map(made).collect()
}

impl Code<'_> {
    fn agents_worktrees(&self) -> Vec<PathBuf> {
        let Some(home) = super::home::known(self.workspace) else { return Vec::new() };
        let of_agents = listing::names_in(&home).into_iter().filter(|name| !name.starts_with('.'));
        of_agents.map(|name| home.join(name)).collect()
    }

    /// Takes the branch back from the worktrees, whose files stay as they are, and gives its tip. `known` is where
    /// daicho left it.
    pub(super) fn take_back(&self, name: &str, tip: GitId, known: &GitId) -> Result<GitId> {
        let (tops, attached) = (self.agents_worktrees(), format!("ref: refs/heads/{name}"));
        let head = |top: &Path| fs::read_to_string(git_folder(top)?.join("HEAD")).ok();
        for top in tops.iter().filter(|top| head(top).is_some_and(|head| head.trim() == attached)) {
            self.git.in_folder(top).run(&["update-ref", "--no-deref", "HEAD", "HEAD"])?;
        }
        if tip == *known {
            return Ok(tip);
        }
        let made: BTreeSet<String> = tops.iter().flat_map(|top| made_in(top)).collect();
        let added = self.git.run(&["rev-list", tip.as_str(), &format!("^{known}")])?;
        let Some(unreviewed) = added.lines().find(|commit| made.contains(*commit)) else { return Ok(tip) };
        if added.lines().all(|commit| made.contains(commit)) && self.git.checkout_of_branch(name)?.is_none() {
            self.git.move_branch(name, Some(&tip), known, "daicho: take back unreviewed commits")?;
            return Ok(known.clone());
        }
        let message = format!("the branch {name} has the commit {unreviewed}, which an agent made and nobody reviewed");
        let hint = format!(
            "drop it with a rebase, or go back: {}",
            shell::join(["git", "branch", "-f", name, known.as_str()])
        );
        Err(Error::invalid(ErrorCode::BranchBusy, message, hint))
    }
}
