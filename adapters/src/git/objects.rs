//! Commits, trees and refs. Nothing here touches a checkout or an index.

use super::Git;
use crate::Result;
use daicho_journal::GitId;

pub struct ChangedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    /// Added and removed lines. `None` for a binary file.
    pub lines: Option<(u64, u64)>,
}

pub(super) fn names(printed: &[u8]) -> impl Iterator<Item = String> {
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
