//! Commits, trees and refs. Nothing here touches a checkout or an index.

use super::Git;
use crate::{Error, Result};
use daicho_journal::GitId;
use daicho_projections::ErrorCode;

pub struct Merged {
    /// With conflict marks, if there are `conflicts`.
    pub tree: GitId,
    pub conflicts: Vec<String>,
}

pub struct ChangedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    /// Added and removed lines. `None` for a binary file.
    pub lines: Option<(u64, u64)>,
}

fn names(printed: &[u8]) -> impl Iterator<Item = String> {
    printed.split(|byte| *byte == 0).map(|name| String::from_utf8_lossy(name).into_owned())
}

impl Git {
    /// The object that a revision names, if there is one.
    pub fn resolve(&self, revision: &str) -> Result<Option<GitId>> {
        Ok(self
            .ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", revision])?
            .and_then(|id| id.parse().ok()))
    }

    pub fn tree_of(&self, commit: &GitId) -> Result<GitId> {
        self.id(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")], b"")
    }

    pub fn is_ancestor(&self, earlier: &GitId, later: &GitId) -> Result<bool> {
        Ok(earlier == later || self.ask(&["merge-base", "--is-ancestor", earlier.as_str(), later.as_str()])?.is_some())
    }

    /// A commit that only serves a merge. No ref names it.
    fn scratch_commit(&self, tree: &str, parent: &GitId) -> Result<GitId> {
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let git = names.into_iter().fold(self.clone(), |git, name| git.with(name, "daicho"));
        git.id(&["commit-tree", "--no-gpg-sign", "-m", "merge", "-p", parent.as_str(), tree], b"")
    }

    /// Merges two commits, from the base that their history gives.
    pub fn merge_commits(&self, ours: &GitId, theirs: &GitId) -> Result<Merged> {
        let arguments =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours.as_str(), theirs.as_str()];
        let output = self.output(&arguments, b"")?;
        let mut printed = names(&output.stdout).filter(|name| !name.is_empty());
        match (output.status.code(), printed.next()) {
            (Some(exit @ (0 | 1)), Some(tree)) => {
                let mut conflicts: Vec<String> = printed.collect();
                // A conflict between folders is in no one file.
                conflicts.extend((exit == 1 && conflicts.is_empty()).then(|| ".".into()));
                Ok(Merged { tree: self.parse_id(&tree)?, conflicts })
            }
            (Some(129), _) => Err(Error::invalid(
                ErrorCode::Git,
                "this git cannot merge without a checkout",
                "install git 2.38 or later",
            )),
            _ => Err(self.failure(&arguments, &output)),
        }
    }

    /// What `tip` becomes with the change from `base` to `tree`, however the two commits are related.
    pub fn apply_change(&self, base: &GitId, tree: &GitId, tip: &GitId) -> Result<Merged> {
        if base == tip {
            return Ok(Merged { tree: tree.clone(), conflicts: Vec::new() });
        }
        self.merge_commits(
            &self.scratch_commit(tree.as_str(), base)?,
            &self.scratch_commit(&format!("{tip}^{{tree}}"), base)?,
        )
    }

    pub fn changed_files(&self, from: &GitId, to: &GitId) -> Result<Vec<ChangedFile>> {
        let printed = self.feed(
            &["diff-tree", "-r", "-M", "--numstat", "-z", "--ignore-submodules=none", from.as_str(), to.as_str()],
            b"",
        )?;
        let (mut words, mut files) = (names(&printed), Vec::new());
        while let Some(entry) = words.next() {
            let [added, removed, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
            let renamed_from = path.is_empty().then(|| words.next()).flatten();
            let path = if path.is_empty() { words.next().unwrap_or_default() } else { path.into() };
            files.push(ChangedFile { path, renamed_from, lines: added.parse().ok().zip(removed.parse().ok()) });
        }
        Ok(files)
    }

    /// An id of the difference between two trees that survives a rebase. `None` if there is none.
    pub fn patch_id(&self, from: &GitId, to: &GitId) -> Result<Option<GitId>> {
        let patch = self.feed(
            &[
                "diff-tree",
                "-r",
                "-p",
                "--full-index",
                "--no-renames",
                "--no-ext-diff",
                "--no-textconv",
                from.as_str(),
                to.as_str(),
            ],
            b"",
        )?;
        let printed = super::text(self.feed(&["patch-id", "--stable"], &patch)?);
        Ok(printed.split(' ').next().and_then(|id| id.parse().ok()))
    }

    /// Keeps trees from git's garbage collection. A ref to a tree shows in no log.
    pub fn keep_trees(&self, trees: &[&GitId]) -> Result<()> {
        let trees: std::collections::BTreeSet<&&GitId> = trees.iter().collect();
        let updates: String = trees.iter().map(|tree| format!("update refs/daicho/trees/{tree} {tree}\n")).collect();
        self.feed(&["update-ref", "--stdin"], updates.as_bytes()).map(drop)
    }

    /// Moves a branch only if it is still at `from`, or with `None`, does not exist.
    pub fn move_branch(&self, name: &str, from: Option<&GitId>, to: &GitId, reason: &str) -> Result<()> {
        let (reference, from) = (format!("refs/heads/{name}"), from.map_or("", GitId::as_str));
        self.run(&["-c", "core.fsync=committed", "update-ref", "-m", reason, &reference, to.as_str(), from]).map(drop)
    }

    pub fn branch_tip(&self, name: &str) -> Result<Option<GitId>> {
        self.resolve(&format!("refs/heads/{name}^{{commit}}"))
    }

    /// The folder in which a branch is checked out, if there is one.
    pub fn checkout_of_branch(&self, name: &str) -> Result<Option<String>> {
        let (listing, wanted) =
            (self.feed(&["worktree", "list", "--porcelain", "-z"], b"")?, format!("branch refs/heads/{name}"));
        let mut folder = None;
        for line in names(&listing) {
            if line == wanted {
                return Ok(folder);
            }
            folder = line.strip_prefix("worktree ").map(String::from).or(folder);
        }
        Ok(None)
    }
}
