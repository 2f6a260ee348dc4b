//! `export`, `restore` and `verify`.

use super::log::write_envelope;
use crate::context::{Context, remark_on};
use crate::failure::Result;
use crate::{data, terminal};
use daicho_adapters::setup;
use daicho_journal::Head;
use daicho_replay::Query;
use serde_json::json;
use std::io::IsTerminal;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Restore {
    /// What `daicho export` printed
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Verify {
    /// Check an export instead, which needs no workspace
    #[arg(long, value_name = "EXPORT")]
    file: Option<PathBuf>,
}

pub fn export(context: &mut Context<'_>) -> Result<()> {
    let (workspace, to_terminal) = (context.workspace()?, std::io::stdout().is_terminal());
    workspace.ledger.search(&Query::default(), |record| write_envelope(context.out, &record, to_terminal))?;
    Ok(context.out.flush()?)
}

fn reply_with_head(context: &mut Context<'_>, done: &str, head: &Head) -> Result<()> {
    let text = format!("{done} {}; head {}", terminal::count(head.seq.0 as usize, "event"), head.hash);
    context.reply(&text, json!({"ok": true, "events": head.seq, "head": head.hash}))
}

pub fn restore(context: &mut Context<'_>, args: Restore) -> Result<()> {
    let mut export = context.reader(&args.file)?;
    let (restored, pass) = setup::restore(context.start(), data::CATALOG, &mut export)?;
    remark_on(&pass);
    if let Some(newer) = &restored.newer {
        terminal::remark(&format!("warning: {newer}; upgrade daicho to render the files and to append"));
    }
    reply_with_head(context, "restored", &restored.head)
}

pub fn verify(context: &mut Context<'_>, args: Verify) -> Result<()> {
    let head = match args.file {
        Some(file) => daicho_replay::verify_export(&mut context.reader(&file)?)?,
        None => context.workspace()?.ledger.verify()?,
    };
    reply_with_head(context, "verified", &head)
}
