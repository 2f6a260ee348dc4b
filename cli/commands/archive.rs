//! `export` and `restore`.

use super::log::write_envelope;
use crate::context::{Context, remark_on};
use crate::failure::Result;
use crate::{data, terminal};
use daicho_adapters::setup;
use daicho_replay::Query;
use serde_json::json;
use std::io::IsTerminal;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Restore {
    /// What `daicho export` printed
    file: PathBuf,
}

pub fn export(context: &mut Context<'_>) -> Result<()> {
    let (workspace, to_terminal) = (context.workspace()?, std::io::stdout().is_terminal());
    let query = Query { metered: !to_terminal, ..Query::default() };
    workspace.ledger.search(&query, |record| write_envelope(context.out, &record, to_terminal))?;
    Ok(context.out.flush()?)
}

pub fn restore(context: &mut Context<'_>, args: Restore) -> Result<()> {
    let mut export = context.reader(&args.file)?;
    let (restored, pass) = setup::restore(context.start(), data::CATALOG, &mut export)?;
    remark_on(&pass);
    if let Some(newer) = &restored.newer {
        terminal::remark(&format!("warning: {newer}; upgrade daicho to render the files and to append"));
    }
    let head = restored.head;
    let text = format!("restored {}; head {}", terminal::count(head.seq.0 as usize, "event"), head.hash);
    context.reply(&text, json!({"ok": true, "events": head.seq, "head": head.hash}))
}
