//! `restore`.

use super::accept_loss;
use crate::app::caller::{Caller, warn_about};
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::output::terminal;
use daicho_adapters::notifier;
use daicho_adapters::workspace::setup;
use daicho_journal::Seq;
use serde::Serialize;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// What `daicho export` printed
    file: PathBuf,
    /// For an export that is older than the queue files: accept the lost events, and import the files as history
    #[arg(long)]
    adopt: bool,
}

#[derive(Serialize)]
struct RestoredView {
    ok: bool,
    events: Seq,
    head: String,
}

impl View for RestoredView {
    fn text(&self) -> String {
        format!("restored {}; head {}", terminal::count(self.events.0 as usize, "event"), self.head)
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    context.require_own_team(std::path::absolute(context.start())?.components().collect())?;
    let mut export = context.reader(&args.file)?;
    let files = if args.adopt { setup::ExistingFiles::History } else { setup::ExistingFiles::Edits };
    let (restored, pass) = setup::restore(context.start(), data::CATALOG, &mut export, files)?;
    warn_about(&pass);
    if let Some(newer) = &restored.newer {
        terminal::warn(format!("{newer}; upgrade daicho to render the files and to append"));
    } else if args.adopt
        && let Ok(caller) = context.caller(Anonymous::OperatorOverHost)
        && caller.actor.name.is_operator()
        && let losses = accept_loss::known_losses(&caller)?
        && !losses.is_empty()
    {
        accept_loss::accept(context, &caller, losses, "A shorter export was restored with --adopt")?;
    }
    // The notifier of a team that is up has ended with the journal that was put aside.
    if let Ok(Caller { workspace, team, .. }) = context.read_only()
        && !workspace.engine.is_shared()
        && team.agents.iter().any(|agent| notifier::has_pane(&workspace, &agent.name))
    {
        notifier::ensure_running(&workspace);
    }
    context.print(&RestoredView { ok: true, events: restored.head.seq, head: restored.head.hash })
}
