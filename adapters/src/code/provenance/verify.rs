//! Whether each commit of a range is work that passed its checks and was approved.

use super::matching::{self, Evidence};
use super::{Commit, Repository};
use crate::error::At;
use crate::git::Merged;
use crate::{Error, Result};
use daicho_journal::{GitId, Sqlite, TaskId};
use daicho_projections::{ErrorCode, Phrases};
use daicho_replay::{Engine, Landed};
use std::io::BufRead;

pub struct Finding {
    pub commit: Commit,
    pub passed: bool,
    /// Whose work it holds.
    pub tasks: Vec<TaskId>,
    /// Why it passes or fails.
    pub cause: String,
}

/// [`Engine::judged_landings`] of an export, which is replayed in a temporary folder.
pub fn landings_in_export(export: &mut dyn BufRead, phrases: Phrases) -> Result<Vec<Landed>> {
    let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
    let engine = Engine::new(Box::new(Sqlite::create(&folder.path().join("journal.db"))?), phrases);
    daicho_replay::restore(&engine, export)?;
    Ok(engine.judged_landings()?)
}

fn names(landings: &[&Landed]) -> String {
    landings.iter().map(|landed| landed.task.as_str()).collect::<Vec<_>>().join(", ")
}

impl Repository {
    /// Its objects go to a temporary folder, as the repository may be read-only.
    fn trial_merge(&self, ours: &GitId, theirs: &GitId) -> Result<Merged> {
        let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
        let objects = self.top.run(&["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        let git = self.top.clone().with("GIT_OBJECT_DIRECTORY", folder.path());
        git.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects).merge_commits(ours.as_str(), theirs.as_str())
    }

    /// A merge passes if it is what git makes of its parents, whose own commits are judged by themselves.
    fn judge_merge(&self, landings: &[&Landed], commit: Commit) -> Result<Finding> {
        let (passed, cause) = match &commit.parents[..] {
            [ours, theirs] if self.top.ask(&["merge-base", ours.as_str(), theirs.as_str()])?.is_some() => {
                let merged = self.trial_merge(ours, theirs)?;
                if !merged.conflicts.is_empty() || merged.tree != commit.tree {
                    (false, "it is a merge with content of its own, which nobody checked or approved")
                } else if landings.iter().any(|landed| landed.tree == commit.tree && landed.faults.is_empty()) {
                    (true, "a merge that adds nothing of its own")
                } else {
                    (true, "a merge that adds nothing of its own; the checks have not run on the merged tree")
                }
            }
            _ => (false, "it merges unrelated histories or more than two, which cannot be verified"),
        };
        Ok(Finding { commit, passed, tasks: Vec::new(), cause: cause.into() })
    }

    fn judge(&self, landings: &[&Landed], commit: Commit) -> Result<Finding> {
        if commit.parents.len() > 1 {
            return self.judge_merge(landings, commit);
        }
        let earned: Vec<&Landed> = landings.iter().copied().filter(|landed| landed.faults.is_empty()).collect();
        let origin = matching::exact(&earned, &commit)
            .map_or_else(|| self.origin_among(landings, &commit), |it| Ok(Some(it)))?;
        let Some(origin) = origin else {
            let cause = match commit.claims.as_str() {
                _ if commit.parents.is_empty() => {
                    "daicho did not land it, and it has no parent here; fetch the whole history".into()
                }
                "" => "daicho did not land it".into(),
                claims => format!(
                    "its trailers name {claims}, but this journal has no landing of such content: the commit was amended, the trailers were copied, or the journal has lost those events"
                ),
            };
            return Ok(Finding { commit, passed: false, tasks: Vec::new(), cause });
        };
        let tasks = names(&origin.landings);
        let (passed, cause) = match (origin.landings.iter().find(|landed| !landed.faults.is_empty()), origin.evidence) {
            (Some(landed), _) => {
                (false, format!("the landing of {} did not meet the rules: {}", landed.task, landed.faults.join("; ")))
            }
            (None, Evidence::Patch) => (
                false,
                format!("it has the patch of {tasks}, but was rebased or altered, and this tree was never checked"),
            ),
            (None, Evidence::Commit) => (true, format!("landed for {tasks}")),
            (None, Evidence::Tree) => (true, format!("the same content as landed for {tasks}")),
        };
        Ok(Finding { commit, passed, tasks: origin.landings.iter().map(|landed| landed.task.clone()).collect(), cause })
    }

    /// The commits of `A..B`, parents first. As in git, an end that is left out is `HEAD`.
    pub fn range(&self, range: &str) -> Result<Vec<Commit>> {
        let Some((from, to)) = range.split_once("..").filter(|(_, to)| !to.starts_with('.')) else {
            let hint = "write it as BASE..TIP, such as main..daicho/cmd_001";
            return Err(Error::invalid(ErrorCode::BadId, format!("{range:?} is not a range of commits"), hint));
        };
        let end = |name: &str| self.require(if name.is_empty() { "HEAD" } else { name });
        self.commits(&[&format!("{}..{}", end(from)?, end(to)?)])
    }

    /// `landings` must have been judged.
    pub fn verify(&self, commits: Vec<Commit>, landings: &[Landed]) -> Result<Vec<Finding>> {
        let landings = Vec::from_iter(landings);
        commits.into_iter().map(|commit| self.judge(&landings, commit)).collect()
    }
}
