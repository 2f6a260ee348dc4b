//! `rebuild`.

use super::sync::SyncView;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::moments;
use crate::app::view::View;
use crate::output::terminal::count;
use daicho_adapters::Workspace;
use daicho_adapters::sync::{self, Difference, Files};
use daicho_journal::Seq;
use serde::Serialize;
use std::path::PathBuf;

/// How many differences are named in text. JSON has them all.
const NAMED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Write the files below DIR, and leave the workspace alone
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// As they were at an event or a time
    #[arg(long, value_name = "SEQ|TIME", requires = "out")]
    at: Option<String>,
    /// Change nothing; exit 1 if the stored state or a file differs from the replay
    #[arg(long, conflicts_with = "out")]
    check: bool,
}

/// Differences are an error, so this has none.
#[derive(Serialize)]
struct AgreementView {
    ok: bool,
    differences: [String; 0],
}

impl View for AgreementView {
    fn text(&self) -> String {
        "the stored state and every file agree with the events".into()
    }
}

#[derive(Serialize)]
struct RenderedView {
    written: Vec<String>,
    seq: Option<Seq>,
    #[serde(skip)]
    folder: PathBuf,
}

impl View for RenderedView {
    fn text(&self) -> String {
        let when = self.seq.map(|seq| format!(" as of event {seq}")).unwrap_or_default();
        format!("wrote {} to {}{when}", count(self.written.len(), "file"), self.folder.display())
    }
}

fn check(workspace: &Workspace) -> Result<AgreementView> {
    let differences = sync::check(workspace)?;
    if differences.is_empty() {
        return Ok(AgreementView { ok: true, differences: [] });
    }
    let lines: Vec<String> = (differences.iter())
        .map(|difference| match difference {
            Difference::State(key) => format!("the stored state differs at {key:?}"),
            Difference::Missing(path) => format!("{path} is missing"),
            Difference::Changed(path) => format!("{path} differs"),
        })
        .collect();
    let more = lines.len().checked_sub(NAMED + 1).map(|more| format!("\nand {} more", more + 1)).unwrap_or_default();
    let message = lines[..lines.len().min(NAMED)].join("\n") + &more;
    let hint = "`daicho rebuild` imports any edits, then restores state and files";
    Err(CommandError::failed("differs", message, hint).with_detail("differences", &lines))
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let workspace = context.workspace()?;
    if args.check {
        return context.print(&check(&workspace)?);
    }
    let Some(out) = args.out else {
        workspace.engine.refold()?;
        return context.print(&SyncView::announce(Files::new(&workspace, workspace.team()?).rebuild())?);
    };
    let place = out.canonicalize().or_else(|_| std::path::absolute(&out))?;
    if place == workspace.root || place.starts_with(workspace.root.join("queue")) {
        return Err(CommandError::input(
            "usage",
            "`--out` names the workspace itself or its queue",
            "name another folder, or leave `--out` off",
        ));
    }
    let at = args.at.map(|at| moments::locate(&workspace, &at)).transpose()?;
    let written = sync::render_into(&workspace, &out, at)?.into_iter().collect();
    context.print(&RenderedView { written, seq: at, folder: out })
}
