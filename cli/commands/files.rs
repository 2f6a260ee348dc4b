//! `sync` and `rebuild`.

use crate::app::context::{Context, remark_on};
use crate::app::error::{CommandError, Result};
use crate::output::terminal::count;
use crate::output::times;
use daicho_adapters::Workspace;
use daicho_adapters::sync::{self, Difference, Files, Pass};
use daicho_journal::Fact;
use serde_json::json;
use std::path::PathBuf;

/// How many differences are named in text. JSON has them all.
const NAMED: usize = 20;

#[derive(clap::Args)]
pub struct Rebuild {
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

fn conclude(context: &mut Context<'_>, mut pass: Pass) -> Result<()> {
    let failures = std::mem::take(&mut pass.failures);
    remark_on(&pass);
    if !failures.is_empty() {
        let causes: Vec<String> = failures.iter().map(ToString::to_string).collect();
        return Err(CommandError::failed(
            "io",
            causes.join("\n"),
            "the other files are up to date; mend that, then run `daicho sync`",
        ));
    }
    let captured: Vec<&String> = (pass.events.iter())
        .filter_map(|event| if let Fact::FileCaptured { path, .. } = &event.fact { Some(path) } else { None })
        .collect();
    let text = format!(
        "took in {} ({}) and wrote {}",
        count(captured.len(), "edited file"),
        count(pass.events.len(), "event"),
        count(pass.written.len(), "file")
    );
    context.reply(&text, json!({"captured": captured, "events": pass.events.len(), "written": pass.written}))
}

pub fn sync(context: &mut Context<'_>) -> Result<()> {
    let workspace = context.workspace()?;
    conclude(context, Files::new(&workspace, workspace.team()?).sync())
}

fn check(context: &mut Context<'_>, workspace: &Workspace) -> Result<()> {
    let differences = sync::check(workspace)?;
    if differences.is_empty() {
        return context
            .reply("the stored state and every file agree with the events", json!({"ok": true, "differences": []}));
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
    let failure =
        CommandError::failed("differs", message, "`daicho rebuild` takes in any edits, then restores state and files");
    Err(CommandError { details: vec![("differences", json!(lines))], ..failure })
}

pub fn rebuild(context: &mut Context<'_>, args: Rebuild) -> Result<()> {
    let workspace = context.workspace()?;
    if args.check {
        return check(context, &workspace);
    }
    let Some(out) = args.out else {
        workspace.engine.refold()?;
        return conclude(context, Files::new(&workspace, workspace.team()?).rebuild());
    };
    let place = out.canonicalize().or_else(|_| std::path::absolute(&out))?;
    if place == workspace.root || place.starts_with(workspace.root.join("queue")) {
        return Err(CommandError::input(
            "usage",
            "`--out` names the workspace itself or its queue",
            "name another folder, or leave `--out` off",
        ));
    }
    let at = args.at.map(|at| times::locate(&workspace, &at)).transpose()?;
    let written = sync::render_into(&workspace, &out, at)?;
    let when = at.map(|seq| format!(" as of event {seq}")).unwrap_or_default();
    context.reply(
        &format!("wrote {} to {}{when}", count(written.len(), "file"), out.display()),
        json!({"written": written, "seq": at}),
    )
}
