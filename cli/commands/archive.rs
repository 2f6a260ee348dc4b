//! `export` and `restore`.

use super::log::write_envelope;
use crate::app::context::{Context, remark_on};
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::terminal;
use daicho_adapters::Error::Engine;
use daicho_adapters::Workspace;
use daicho_adapters::workspace::setup;
use daicho_journal::Error::Store;
use daicho_journal::{Salvage, Trouble};
use daicho_replay::Error::Journal;
use daicho_replay::{Exported, export_salvaged};
use serde_json::json;
use std::cell::Cell;
use std::io::IsTerminal;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Restore {
    /// What `daicho export` printed
    file: PathBuf,
    /// The export ends before the queue files do: take in what they show as history, which no rule refuses
    #[arg(long)]
    adopt: bool,
}

/// Says that an export is not the whole journal, or that the database it came from must be replaced.
fn shortfall(exported: &Exported, unusable: Option<String>) -> CommandError {
    let Exported { through, last, fault, .. } = exported;
    let extent = match last.filter(|last| last >= through) {
        _ if through.0 == 0 => "no event could be exported".into(),
        Some(last) if last == *through => format!("all {through} events were exported"),
        Some(last) => format!("only events 1 to {through} of {last} were exported"),
        None => format!("events 1 to {through} were exported, and any later ones are not"),
    };
    let causes = unusable.into_iter().chain(fault.as_ref().map(ToString::to_string));
    let message = causes.chain([extent]).collect::<Vec<_>>().join("\n");
    let hint = match through.0 {
        0 => "move .daicho/ aside; then restore an earlier export, or let `daicho init` adopt the files",
        _ => {
            "the export is sound. Go on from it or from a longer backup, in the workspace's top folder: \
             daicho down; mv .daicho .daicho.damaged && daicho restore --adopt FILE"
        }
    };
    CommandError::failed("damaged_journal", message, hint)
}

pub fn export(context: &mut Context<'_>) -> Result<()> {
    let (to_terminal, has_begun) = (std::io::stdout().is_terminal(), Cell::new(false));
    let opened = Workspace::find(context.folder()?, data::PHRASES);
    let mut write = |record| {
        has_begun.set(true);
        write_envelope(context.out, &record, to_terminal)
    };
    let (exported, unusable) = match opened.and_then(|it| Ok(it.engine.export(!to_terminal, &mut write)?)) {
        Err(Engine(Journal(Store { path, trouble, cause }))) if !has_begun.get() => {
            let exported = export_salvaged(&Salvage::open(&path)?, !to_terminal, &mut write)?;
            (exported, Some((trouble, format!("{}: {cause}", path.display()))))
        }
        exported => (exported?, None),
    };
    context.out.flush()?;
    let is_whole = exported.fault.is_none() && exported.last == Some(exported.through);
    match unusable {
        None if is_whole => Ok(()),
        None if let Exported { through, fault: Some(fault), has_unproven: true, .. } = &exported => {
            terminal::remark(&format!(
                "warning: {fault}; every event was exported, but `restore` accepts only the proven ones: head -n {through} FILE"
            ));
            Ok(())
        }
        Some((trouble, cause)) if is_whole && trouble != Trouble::Damaged => {
            terminal::remark(&format!("warning: {cause}; all {} events were exported even so", exported.through));
            Ok(())
        }
        _ => {
            // Not as JSON, even if that is asked for: on standard output it would spoil the export.
            terminal::remark(&shortfall(&exported, unusable.map(|(_, cause)| cause)).view().text());
            Err(CommandError::silent(crate::app::error::ErrorKind::Failed))
        }
    }
}

pub fn restore(context: &mut Context<'_>, args: Restore) -> Result<()> {
    let mut export = context.reader(&args.file)?;
    let (restored, pass) = setup::restore_with(context.start(), data::CATALOG, &mut export, args.adopt)?;
    remark_on(&pass);
    if let Some(newer) = &restored.newer {
        terminal::remark(&format!("warning: {newer}; upgrade daicho to render the files and to append"));
    }
    let head = restored.head;
    let text = format!("restored {}; head {}", terminal::count(head.seq.0 as usize, "event"), head.hash);
    context.reply(&text, json!({"ok": true, "events": head.seq, "head": head.hash}))
}
