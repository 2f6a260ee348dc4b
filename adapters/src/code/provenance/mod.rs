//! From a commit or a line back to the landings that made it. Commits are known by their content, never by trailers.

mod lines;
mod matching;
mod verify;

pub use lines::Line;
pub use matching::{Evidence, Origin};
pub use verify::{Finding, landings_in_export};

use crate::git::Git;
use crate::{Error, Result};
use daicho_journal::GitId;
use daicho_projections::ErrorCode;
use std::path::Path;

/// A repository that is only read. It needs no workspace.
pub struct Repository {
    /// Where the command was typed, from which paths count.
    here: Git,
    top: Git,
}

pub struct Commit {
    pub id: GitId,
    pub subject: String,
    tree: GitId,
    parents: Vec<GitId>,
    /// Of its first parent.
    parent_tree: Option<GitId>,
    /// The tasks that its trailers name, which anyone can write.
    claims: String,
}

impl Repository {
    pub fn at(folder: &Path) -> Result<Repository> {
        let here = Git::at(folder);
        let output = here.output(&["rev-parse", "--show-cdup"], b"")?;
        let (up, said) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if !output.status.success() {
            let folder = folder.canonicalize().unwrap_or(folder.into());
            let cause = said.lines().next().unwrap_or_default();
            let message = format!("this needs a git repository at {}: {cause}", folder.display());
            return Err(Error::invalid(
                ErrorCode::Git,
                message,
                "run it in one, or make one with `git init` and a first commit",
            ));
        }
        Ok(Repository { top: Git::at(&folder.join(up.trim_end())), here })
    }

    /// The commit that a revision names, if there is one.
    pub fn find(&self, revision: &str) -> Result<Option<GitId>> {
        self.here.resolve(&format!("{revision}^{{commit}}"))
    }

    pub fn require(&self, revision: &str) -> Result<GitId> {
        let hint = "check its name; in a clone, fetch it first";
        let missing =
            || Error::invalid(ErrorCode::UnknownId, format!("{revision:?} names no commit in this repository"), hint);
        self.find(revision)?.ok_or_else(missing)
    }

    /// What `git rev-list` selects, parents first.
    fn commits(&self, selection: &[&str]) -> Result<Vec<Commit>> {
        let format = "--format=%H%x00%T%x00%P%x00%(trailers:key=Daicho-Task,valueonly,unfold,separator=%x2C )%x00%s";
        let command = ["rev-list", "--reverse", "--topo-order", "--no-commit-header", format];
        let listing = self.top.run(&[&command[..], selection, &["--"]].concat())?;
        let commit = |line: &str| {
            let mut fields = line.splitn(5, '\0');
            let [id, tree, parents, claims, subject] = std::array::from_fn(|_| fields.next().unwrap_or_default());
            let parents: Vec<GitId> =
                parents.split_whitespace().map(|id| self.top.parse_id(id)).collect::<Result<_>>()?;
            Ok(Commit {
                id: self.top.parse_id(id)?,
                tree: self.top.parse_id(tree)?,
                parent_tree: parents.first().map(|parent| self.top.tree_of(parent)).transpose()?,
                parents,
                claims: claims.into(),
                subject: subject.into(),
            })
        };
        listing.lines().map(commit).collect()
    }
}
