//! `code sync`.

use crate::app::config::no_code;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::{sentences, terminal};
use daicho_adapters::code::{self, Lane};
use daicho_adapters::sync::Scope;
use daicho_journal::{Event, Fact, Kind, TaskId};
use daicho_projections::code::settings::CodeSettings;
use serde::Serialize;

#[derive(Serialize)]
struct SyncView {
    events: usize,
    landed: Vec<TaskId>,
    returned: Vec<TaskId>,
    waiting: Vec<String>,
    #[serde(skip)]
    steps: Vec<String>,
}

impl View for SyncView {
    fn text(&self) -> String {
        let waiting = self.waiting.iter().map(|cause| format!("waiting: {cause}"));
        let lines = terminal::lines(self.steps.iter().cloned().chain(waiting));
        if lines.is_empty() { "nothing is due".into() } else { lines }
    }
}

fn is_told(event: &&Event) -> bool {
    use Kind::*;
    matches!(
        event.fact.tag(),
        BranchStarted
            | WorktreePrepared
            | ChangeReported
            | ChecksRan
            | ChangeReturned
            | ReviewRequested
            | ReviewEscalated
            | ChangeLanded
    )
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let caller = context.read_only()?;
    CodeSettings::of(&caller.team).ok_or_else(no_code)?;
    let lanes = [Lane::Worktrees, Lane::Checks];
    let synced =
        caller.with_synced_files(Scope::Work, || code::sync(&caller.workspace, data::CATALOG, &lanes, &mut |_| {}))?;
    let (mut landed, mut returned) = (Vec::new(), Vec::new());
    for event in &synced.events {
        match &event.fact {
            Fact::ChangeLanded { task, .. } => landed.push(task.clone()),
            Fact::ChangeReturned { task, .. } => returned.push(task.clone()),
            _ => {}
        }
    }
    let steps = synced.events.iter().filter(is_told).map(sentences::of).collect();
    let view = SyncView { events: synced.events.len(), landed, returned, waiting: synced.waiting, steps };
    if synced.failures.is_empty() {
        return context.confirm(&view);
    }
    view.steps.iter().for_each(|step| terminal::remark(step));
    Err(CommandError::failed(
        "code_held",
        terminal::lines(synced.failures),
        "no work is lost; fix that, then run `daicho code sync` again",
    ))
}
