//! `export`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, ErrorKind, Result};
use crate::app::soundness;
use crate::app::view::View;
use crate::output::terminal;
use crate::output::trail::write_envelope;
use daicho_adapters::Error::Engine;
use daicho_adapters::Workspace;
use daicho_adapters::anchors::Loss;
use daicho_journal::Error::Store;
use daicho_journal::{Salvage, Trouble};
use daicho_replay::Error::Journal;
use daicho_replay::{Exported, export_salvaged};
use std::cell::Cell;
use std::io::{BufWriter, IsTerminal, Write};

/// How much is written at once.
const BUFFER_BYTES: usize = 256 << 10;

/// Says that an export is not the whole journal, or that the database it came from must be replaced.
fn incomplete_export(exported: &Exported, unusable: Option<String>) -> CommandError {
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
            "the export is valid. To continue from it or from a more complete backup, run this in the workspace's top folder: \
             daicho down; mv .daicho .daicho.damaged && daicho restore --adopt FILE"
        }
    };
    CommandError::failed("damaged_journal", message, hint)
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let (to_terminal, has_begun) = (std::io::stdout().is_terminal(), Cell::new(false));
    let opened = Workspace::open(&context.root()?, data::CATALOG);
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, &mut *context.out);
    let mut write = |record| {
        has_begun.set(true);
        write_envelope(&mut out, &record, to_terminal)
    };
    let read = opened.and_then(|workspace| Ok((workspace.engine.export(!to_terminal, &mut write)?, workspace)));
    let (exported, workspace, unusable) = match read {
        Err(Engine(Journal(Store { path, trouble, cause }))) if !has_begun.get() => {
            let exported = export_salvaged(&Salvage::open(&path)?, !to_terminal, &mut write)?;
            (exported, None, Some((trouble, format!("{}: {cause}", path.display()))))
        }
        read => read.map(|(exported, workspace)| (exported, Some(workspace), None))?,
    };
    out.flush()?;
    // Not as JSON, even if that is asked for: on standard output it would spoil the export.
    judge(&exported, workspace.as_ref(), unusable).map_err(|failure| {
        terminal::remark(&failure.view().text());
        CommandError::silent(ErrorKind::Failed)
    })
}

/// Fails unless what was printed is the whole journal. `unusable` says why its database could only be salvaged.
fn judge(exported: &Exported, workspace: Option<&Workspace>, unusable: Option<(Trouble, String)>) -> Result<()> {
    let is_whole = exported.fault.is_none() && exported.last == Some(exported.through);
    match (exported.proof.as_ref().filter(|_| is_whole), workspace, unusable) {
        (Some(proof), Some(workspace), _) => soundness::require_whole(workspace, proof).map(drop),
        (Some(proof), _, Some((trouble, cause))) if trouble != Trouble::Damaged => {
            terminal::warn(format!("{cause}; all {} events were exported even so", exported.through));
            soundness::require_none(Loss::warned_of(proof))
        }
        _ if let Exported { through, fault: Some(fault), has_unproven: true, .. } = exported => {
            let hint = format!(
                "every event was exported, but `restore` accepts only the verified ones: head -n {through} FILE"
            );
            Err(CommandError::failed("broken_chain", fault.to_string(), hint))
        }
        (.., unusable) => Err(incomplete_export(exported, unusable.map(|(_, cause)| cause))),
    }
}
