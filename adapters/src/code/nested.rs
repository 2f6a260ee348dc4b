//! Work in a repository within a worktree. A snapshot holds only the id of that repository's commit, and none of its files.

use super::Code;
use crate::Result;
use crate::git::ChangedFile;
use std::collections::BTreeSet;
use std::path::Path;

impl Code<'_> {
    fn submodules(&self, top: &Path) -> Result<BTreeSet<String>> {
        let list = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let listing = top.join(".gitmodules").exists().then(|| self.git.in_folder(top).ask(&list)).transpose()?;
        let listing = listing.flatten().unwrap_or_default();
        Ok(listing.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1.to_owned())).collect())
    }

    /// Says what a snapshot with these `changed` files leaves out, and how to bring it in.
    pub(super) fn left_out(&self, top: &Path, changed: &[ChangedFile]) -> Result<Vec<String>> {
        let (submodules, mut found) = (self.submodules(top)?, Vec::new());
        let changed: BTreeSet<&String> = changed.iter().map(|file| &file.path).collect();
        let is_repository = |path: &&String| !top.join(path).is_symlink() && top.join(path).join(".git").exists();
        for path in submodules.iter().chain(changed.iter().copied()).filter(is_repository).collect::<BTreeSet<_>>() {
            let git = self.git.in_folder(&top.join(path));
            let is_pushed = || -> Result<bool> {
                let holding = ["for-each-ref", "--count=1", "--contains", "HEAD", "refs/remotes"];
                let fetched = ["merge-base", "--is-ancestor", "HEAD", "FETCH_HEAD"];
                Ok(!git.run(&holding)?.is_empty() || git.ask(&fetched)?.is_some())
            };
            let cause = if !submodules.contains(path) {
                "is a git repository of its own: remove its .git, or have git ignore it"
            } else if !git.run(&["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"])?.is_empty() {
                "is a submodule with edits: commit and push them there, or undo them"
            } else if changed.contains(path) && !is_pushed()? {
                "is a submodule at a commit that exists only here: push it, or undo it"
            } else {
                continue;
            };
            found.push(format!("{path} {cause}"));
        }
        Ok(found)
    }
}
