//! Runs in a saved list of requests.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Decided;
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::kernel::text::same_words;
use crate::messaging;
use crate::work::runs::{self, Run, RunStatus};
use crate::work::{self, tasks};
use daicho_journal::{Content, Fact, RunId, Timestamp};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub struct RunClaim {
    pub id: RunId,
    pub content: Content,
    pub status: Option<RunStatus>,
    pub at: Option<Timestamp>,
    /// Whether another entry of its file has the same id.
    pub shares_id: bool,
}

impl RunClaim {
    /// Whether `run` is another request, although it has this entry's id.
    fn is_other_than(&self, state: &State<'_>, run: &Run) -> bool {
        let Some(request) = run.request.and_then(|seq| state.event(seq)) else { return false };
        let is_dated = !matches!(state.event(run.opened.seq).map(|it| it.fact), Some(Fact::RunOpened { original_at: None, .. }) if run.opened.origin != Origin::Command);
        let is_redated =
            is_dated && self.at.is_some_and(|at| at.utc().timestamp() != run.requested_at.utc().timestamp());
        let differs =
            self.content.text.is_some() && !same_words(request.content.text.as_deref(), self.content.text.as_deref());
        differs && (self.shares_id || (is_redated && !run.status.has_ended()))
    }

    /// The id that it has in the journal. A new request under an id that is in use gets `-2`, `-3` and so on.
    fn run_id(&self, state: &State<'_>) -> RunId {
        let numbered = (2..).map_while(|number| format!("{}-{number}", self.id).parse().ok());
        let mut ids = [self.id.clone()].into_iter().chain(numbered);
        ids.find(|id| runs::get(state, id).is_none_or(|run| !self.is_other_than(state, &run)))
            .unwrap_or(self.id.clone())
    }

    /// The known run that this is a version of.
    pub fn known(&self, state: &State<'_>) -> Option<Run> {
        runs::get(state, &self.run_id(state))
    }
}

pub(super) fn take(ctx: &mut DecisionContext<'_>, claim: RunClaim, fresh: bool) -> Decided<()> {
    let id = claim.run_id(&ctx.state);
    let (known, RunClaim { id: written, content, status, at, .. }) = (runs::get(&ctx.state, &id), claim);
    if known.is_none() && id != written {
        let (author, text) = (ctx.me(), ctx.say("request-renamed", &[("old", &written), ("new", &id)]));
        messaging::tell(ctx, &author, "note", None, text);
    }
    // Ids are counted afresh after a restart, so an ended run's id can come back for another request.
    let is_reused = |known: &Content, run: &Run| {
        let restated = fresh && content.text.is_some() && known.text != content.text;
        let relisted = status.is_none() && run.status == RunStatus::Cancelled && run.changed.origin == Origin::File;
        run.status.has_ended() && status.is_none_or(|status| !status.has_ended()) && (restated || relisted)
    };
    let is_open = known.as_ref().is_some_and(|run| !run.status.has_ended());
    let is_amended = |known: &Content| {
        (&known.title, &known.text) != (&content.title, &content.text) || (is_open && known.fields != content.fields)
    };
    let request =
        known.as_ref().and_then(|run| Some(ctx.state.content(run.request?)).filter(|known| !is_reused(known, run)));
    match request {
        None => {
            ctx.emit(Fact::RunOpened { run: id.clone(), original_at: at }, content);
        }
        Some(known) if fresh && content.text.is_some() && is_amended(&known) => {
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
        (RunStatus::Queued | RunStatus::Pending | RunStatus::Paused, Some(RunStatus::InProgress)) => {
            Fact::RunStarted { run: id }
        }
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
    let listed = BTreeSet::from_iter(listed);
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
