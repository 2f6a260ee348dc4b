//! Landing an approved change: merge, check again if the tree is new, commit, and move the branch.

use super::Code;
use crate::{Error, Result};
use daicho_journal::{Content, Fact, GitId, ReturnCause, TaskId};
use daicho_projections::code::changes::{self, Landing};
use daicho_projections::code::{self, checked};
use daicho_projections::queries::code_steps;
use daicho_projections::review::rounds;
use daicho_projections::work::results;
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::{ErrorCode, shorten};

const LONGEST_SUBJECT: usize = 72;

impl Code<'_> {
    /// The task's first line, and trailers that say who did and who approved the work, and how long the journal was.
    fn message(&self, task: &Task) -> Result<String> {
        let (title, author, approvers) = self.read(|state| {
            let author = results::author(state, &self.team, task);
            (
                state.content(task.described).headline().replace(char::is_control, " "),
                author,
                rounds::approvers(state, task),
            )
        })?;
        let title = if title.is_empty() { task.id.as_str() } else { shorten(&title, LONGEST_SUBJECT) };
        let mut trailers = vec![format!("Daicho-Task: {}", task.id)];
        trailers.push(format!("Daicho-Author: {author}"));
        trailers.extend(approvers.iter().map(|name| format!("Daicho-Reviewer: {name}")));
        trailers.extend(crate::anchors::trailer(self.workspace)?);
        Ok(format!("{title}\n\n{}\n", trailers.join("\n")))
    }

    fn commit(&self, task: &Task, parent: &GitId, tree: &GitId) -> Result<GitId> {
        let signs = self.git.ask(&["config", "--type=bool", "commit.gpgSign"])?.is_some_and(|value| value == "true");
        let arguments = [
            "-c",
            "core.fsync=committed",
            "commit-tree",
            if signs { "-S" } else { "--no-gpg-sign" },
            "-p",
            parent.as_str(),
            tree.as_str(),
        ];
        self.git
            .id(&arguments, self.message(task)?.as_bytes())
            .or_else(|failure| self.require_identity().and(Err(failure)))
    }

    fn require_free(&self, branch: &str) -> Result<()> {
        let Some(folder) = self.git.checkout_of_branch(branch)? else { return Ok(()) };
        let message = format!("the branch {branch} is checked out in {folder}, so it is not moved");
        Err(Error::invalid(
            ErrorCode::BranchBusy,
            message,
            "switch that checkout to another branch, or look at this one with `git switch --detach`",
        ))
    }

    /// Moves the branch for a landing that is on record, unless that has happened, and records how it ended.
    fn finish_landing(&self, task: &TaskId, landing: Landing) -> Result<()> {
        let Landing { seq, branch, parent, commit, .. } = landing;
        let is_on_branch =
            |commit: &GitId| self.git.branch_tip(&branch)?.map_or(Ok(false), |tip| self.git.is_ancestor(commit, &tip));
        let move_to = |commit| {
            self.require_free(&branch)
                .and_then(|()| self.git.move_branch(&branch, Some(&parent), commit, &format!("daicho: land {task}")))
        };
        let failure = match commit.as_ref().map(|commit| (commit, move_to(commit))) {
            Some((commit, Err(failure))) if !is_on_branch(commit)? => Some(failure),
            _ => None,
        };
        // If someone else has moved the branch, the landing just starts again.
        let is_overtaken = failure.is_some() && self.git.branch_tip(&branch)?.as_ref() != Some(&parent);
        let task = task.clone();
        let fact = if failure.is_none() {
            Fact::ChangeLanded { task, landing: seq, branch, commit }
        } else {
            Fact::LandingAbandoned { task }
        };
        self.record(|ctx| {
            ctx.emit(fact, Content::NONE);
            Ok(())
        })?;
        failure.filter(|_| !is_overtaken).map_or(Ok(()), Err)
    }

    /// Takes one step of a landing. If that is to check the merged tree, the landing is due again afterwards.
    pub(super) fn land(&self, id: &TaskId) -> Result<()> {
        let (task, change) = self.read(|state| (tasks::get(state, id), changes::get(state, id)))?;
        if let Some(landing) = change.landing {
            return self.finish_landing(id, landing);
        }
        let Some((task, reported)) = task.as_ref().and_then(|task| Some((task, change.current(task)?))) else {
            return Ok(());
        };
        let (branch, result) = (self.branch_of(&id.run())?, reported.result);
        let parent = self.tip(&branch)?;
        let (parent_tree, merged) =
            (self.git.tree_of(&parent)?, self.git.apply_change(&reported.base, &reported.tree, &parent)?);
        if !merged.conflicts.is_empty() {
            return self.record(|ctx| {
                if tasks::get(&ctx.state, id)
                    .is_some_and(|now| now.result == Some(result) && code_steps::may_land(&ctx.state, &ctx.team, &now))
                {
                    code::return_change(ctx, id, result, ReturnCause::Conflict, &merged.conflicts.join("\n"));
                }
                Ok(())
            });
        }
        let (tree, adds) = (&merged.tree, merged.tree != parent_tree);
        if adds && !self.read(|state| checked::has_passed(state, tree))? {
            self.keep(&parent_tree, tree)?;
            return self.check(&id.run(), Some((id, result)), &parent, tree);
        }
        let commit = adds
            .then(|| self.require_free(&branch.name).and_then(|()| self.commit(task, &parent, tree)))
            .transpose()?;
        let patch = self.git.patch_id(&parent_tree, tree)?;
        let fact = Fact::LandingStarted {
            task: id.clone(),
            result,
            branch: branch.name,
            parent,
            parent_tree,
            commit,
            tree: merged.tree,
            patch,
        };
        self.record(|ctx| {
            // The task may have been cancelled or reported again meanwhile.
            if ctx.permits(&fact) {
                ctx.emit(fact, Content::NONE);
            }
            Ok(())
        })?;
        self.read(|state| changes::get(state, id).landing)?.map_or(Ok(()), |landing| self.finish_landing(id, landing))
    }
}
