//! Merging without a checkout, and finding the conflicts that were left unresolved.

use super::Git;
use super::objects::names;
use crate::{Error, Result};
use daicho_journal::GitId;
use daicho_projections::ErrorCode;

/// The labels of the two sides of a conflict, as its worker reads them.
const OWN: &str = "your change";
const LANDED: &str = "already landed";

pub struct Merged {
    /// With conflict marks, if there are `conflicts`.
    pub tree: GitId,
    pub conflicts: Vec<String>,
}

impl Git {
    /// A commit that only serves a merge. git labels a side by the revision that names it, so this one is named by
    /// its message, and needs no ref.
    fn side(&self, label: &str, tree: &str, parent: &GitId) -> Result<String> {
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        let git = names.into_iter().fold(self.clone(), |git, name| git.with(name, "daicho"));
        let commit = git.id(&["commit-tree", "--no-gpg-sign", "-m", label, "-p", parent.as_str(), tree], b"")?;
        Ok(format!("{}^{{/{label}}}", &commit.as_str()[..12]))
    }

    /// Merges two commits, from the base that their history gives.
    pub fn merge_commits(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let arguments = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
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
        self.merge_commits(&self.side(OWN, tree.as_str(), base)?, &self.side(LANDED, &format!("{tip}^{{tree}}"), base)?)
    }

    /// The changed files that still have a mark of `apply_change`. Other marks, as in a test of git, do not count.
    pub fn unresolved(&self, base: &GitId, tree: &GitId) -> Result<Vec<String>> {
        let mark = format!(r"^(<+|>+) [0-9a-f]+\^\{{/({OWN}|{LANDED})\}}");
        let changed = |filter: &str| -> Result<Vec<String>> {
            let list =
                ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", filter, base.as_str(), tree.as_str()];
            Ok(names(&self.feed(&list, b"")?).filter(|name| !name.is_empty()).collect())
        };
        // A file that is in the way of a folder gets the label in its name.
        let mut found = changed("--no-renames")?;
        found.retain(|path| [OWN, LANDED].iter().any(|label| path.contains(&format!("^{{_{label}}}"))));
        // `-G` also finds a mark that the change removes.
        for path in changed(&format!("-G{mark}"))? {
            if self.ask(&["--literal-pathspecs", "grep", "-qE", &mark, tree.as_str(), "--", &path])?.is_some() {
                found.push(path);
            }
        }
        Ok(found)
    }
}
