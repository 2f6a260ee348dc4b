//! The snapshot that goes with `task report`. It is taken before the journal is locked.

use crate::app::caller::Caller;
use crate::app::data;
use crate::app::error::Result;
use daicho_adapters::code::Code;
use daicho_journal::Seq;
use daicho_projections::code::settings::CodeSettings;
use daicho_projections::code::{self, Snapshot, worktrees};
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::{Decided, DecisionContext, ErrorCode, Rejection};

pub struct Taken {
    snapshot: Snapshot,
    version: Option<Seq>,
    no_changes: bool,
}

/// `None` without `code`, and for a report that is going to be refused for another reason.
pub fn take(caller: &Caller, typed: &str, no_changes: bool) -> Result<Option<Taken>> {
    if CodeSettings::of(&caller.team).is_none() {
        return Ok(None);
    }
    let me = &caller.actor.name;
    let own = caller.read(|state| {
        let task = tasks::find(state, typed, Some(me))
            .ok()
            .filter(|task| task.status.is_live() && task.assignee.as_ref() == Some(me))?;
        Some((Code::worktree_version(state, &task), task))
    })?;
    let Some(((version, task), code)) = own.zip(Code::open(&caller.workspace, data::CATALOG)?) else { return Ok(None) };
    Ok(Some(Taken { snapshot: code.snapshot(&task)?, version, no_changes }))
}

impl Taken {
    /// For the result that has just been recorded.
    pub fn record(self, ctx: &mut DecisionContext<'_>, task: &Task) -> Decided<()> {
        let (id, Taken { snapshot, version, no_changes }) = (&task.id, self);
        if Code::worktree_version(&ctx.state, task) != version {
            return Err(Rejection::invalid(
                ErrorCode::NoWorktree,
                format!("the worktree of {id} has just been switched"),
                "see `daicho next`, then report again",
            ));
        }
        if snapshot.files == 0 && !no_changes {
            let folder = worktrees::of_agent(&ctx.state, &ctx.me()).and_then(|worktree| worktree.folder(&ctx.state));
            let message = format!(
                "nothing has changed in the worktree of {id}{}",
                folder.map(|folder| format!(", {folder}")).unwrap_or_default()
            );
            let hint = "make your changes in that folder; if the task needs no file changes, add `--no-changes`";
            return Err(Rejection::invalid(ErrorCode::EmptyChange, message, hint));
        }
        if snapshot.files > 0 && no_changes {
            let message = format!("`--no-changes` is given, but files have changed:\n{}", snapshot.summary);
            return Err(Rejection::invalid(
                ErrorCode::Contradiction,
                message,
                "undo those changes, or leave `--no-changes` out",
            ));
        }
        if let Some(result) = tasks::get(&ctx.state, id).and_then(|task| task.result) {
            code::report_change(ctx, id, result, snapshot);
        }
        Ok(())
    }
}
