//! Runs in a saved list of requests.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Decided;
use crate::kernel::stamp::Origin;
use crate::work::runs::{self, RunStatus};
use crate::work::{self, tasks};
use daicho_journal::{Content, Fact, RunId, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct RunClaim {
    pub id: RunId,
    pub content: Content,
    pub status: Option<RunStatus>,
    pub at: Option<Timestamp>,
}

pub(super) fn take(ctx: &mut DecisionContext<'_>, claim: RunClaim, fresh: bool) -> Decided<()> {
    let RunClaim { id, content, status, at } = claim;
    let known = runs::get(&ctx.state, &id);
    // Ids are counted afresh after a restart, so an ended run's id can come back for another request.
    let is_reused = |known: &Content, run: &runs::Run| {
        let restated = fresh && content.text.is_some() && known.text != content.text;
        let relisted = status.is_none() && run.status == RunStatus::Cancelled && run.changed.origin == Origin::File;
        run.status.has_ended() && status.is_none_or(|status| !status.has_ended()) && (restated || relisted)
    };
    let request =
        known.as_ref().and_then(|run| Some(ctx.state.content(run.request?)).filter(|known| !is_reused(known, run)));
    match request {
        None => {
            ctx.emit(Fact::RunOpened { run: id.clone(), original_at: at }, content);
        }
        Some(known)
            if fresh && content.text.is_some() && (&known.title, &known.text) != (&content.title, &content.text) =>
        {
            ctx.emit(Fact::RunEdited { run: id.clone() }, content);
        }
        Some(_) => {}
    }
    let run = runs::find(&ctx.state, id.as_str())?;
    let fact = match (run.status, status) {
        (now, _) if now.has_ended() => return Ok(()),
        (_, Some(end @ (RunStatus::Done | RunStatus::Cancelled))) => {
            return work::close_run(ctx, &run, end == RunStatus::Cancelled, Content::NONE);
        }
        // Resuming gives the very bytes that the file had before, so it cannot be told from an old copy.
        (RunStatus::Pending | RunStatus::Paused, Some(RunStatus::InProgress)) => Fact::RunStarted { run: id },
        (RunStatus::Pending, Some(RunStatus::Paused)) => Fact::RunPaused { run: id },
        (RunStatus::InProgress, Some(RunStatus::Paused)) if fresh => Fact::RunPaused { run: id },
        _ => return Ok(()),
    };
    ctx.emit(fact, Content::NONE);
    Ok(())
}

/// Where requests have no status, they end by leaving the list. An empty list is a fresh start and ends them all;
/// otherwise only one whose work is over can leave, since the save may come from an old copy.
pub(super) fn take_list(ctx: &mut DecisionContext<'_>, listed: &[RunId]) -> Decided<()> {
    if ctx.origin() == Origin::Import {
        return Ok(());
    }
    for run in runs::open(&ctx.state).iter().filter(|run| !listed.contains(&run.id)) {
        let tasks = tasks::of_run(&ctx.state, &run.id);
        let busy = tasks.iter().any(|task| task.status.is_live());
        let finished = !busy && tasks.iter().any(|task| task.status == tasks::Status::Done);
        if finished || listed.is_empty() {
            work::close_run(ctx, run, !finished, Content::NONE)?;
        }
    }
    Ok(())
}
