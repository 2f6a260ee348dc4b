//! `run new`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::runs;
use crate::app::view::View;
use crate::app::views::outcome::OutcomeView;
use daicho_journal::{Content, RunId};
use serde::Serialize;

/// The answer in a team whose runs have folders.
#[derive(Serialize)]
struct RunFolderView {
    #[serde(flatten)]
    outcome: OutcomeView,
    run: RunId,
    path: String,
    #[serde(skip)]
    is_queued: bool,
}

impl View for RunFolderView {
    fn text(&self) -> String {
        let RunFolderView { run, path, outcome, is_queued } = self;
        if *is_queued {
            return outcome.text();
        }
        let branch =
            outcome.branch().map(|branch| format!("; its work lands on the branch {branch}")).unwrap_or_default();
        format!("opened run {run} in {path}{branch}; next: daicho prompt decomposer --run {run}")
    }
}

pub fn run(context: &mut Context<'_>, id: Option<RunId>, request: Content, after: Option<&str>) -> Result<()> {
    let caller = context.caller(Anonymous::Operator)?;
    let opened = runs::open(context, &caller, id, request, after)?;
    let outcome = OutcomeView::announce(&caller, &opened.receipt);
    match opened.folder {
        Some((run, folder)) => {
            let is_queued = after.is_some();
            context.confirm(&RunFolderView { outcome, run, path: folder.display().to_string(), is_queued })
        }
        None => context.confirm(&outcome),
    }
}
