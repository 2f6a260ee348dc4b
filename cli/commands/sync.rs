//! `sync`.

use crate::app::caller::warn_about;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::terminal::{count, lines};
use daicho_adapters::sync::{Files, Pass};
use daicho_journal::Fact;
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Serialize)]
pub struct SyncView {
    captured: Vec<String>,
    events: usize,
    written: BTreeSet<String>,
}

impl SyncView {
    /// Prints the warnings of a pass over the files. A file that could not be read or written is an error.
    pub fn announce(mut pass: Pass) -> Result<SyncView> {
        let failures = std::mem::take(&mut pass.failures);
        warn_about(&pass);
        if !failures.is_empty() {
            let hint = "the other files are up to date; fix that, then run `daicho sync`";
            return Err(CommandError::failed("io", lines(failures), hint));
        }
        let captured = pass.events.iter().filter_map(|event| match &event.fact {
            Fact::FileCaptured { path, .. } | Fact::FilePatched { path, .. } => Some(path.clone()),
            _ => None,
        });
        Ok(SyncView { captured: captured.collect(), events: pass.events.len(), written: pass.written })
    }
}

impl View for SyncView {
    fn text(&self) -> String {
        format!(
            "imported {} ({}) and wrote {}",
            count(self.captured.len(), "edited file"),
            count(self.events, "event"),
            count(self.written.len(), "file")
        )
    }
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let workspace = context.workspace()?;
    context.print(&SyncView::announce(Files::new(&workspace, workspace.team()?).sync())?)
}
