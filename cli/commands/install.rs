//! `install`.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::app::view::View;
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::agents::Profiles;
use daicho_adapters::agents::install::instructions::{self, Choice};
use daicho_adapters::agents::install::{self, FileUpdate, shims};
use daicho_adapters::agents::wiring::{self, Part};
use daicho_journal::Content;
use daicho_projections::{delivery, team};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Put wrappers in place of a BANK, shogun or TANEBI team's scripts, keeping the originals
    Shims {
        /// Put the originals back
        #[arg(long)]
        undo: bool,
    },
    /// Write a short block for each role into the instruction file that its CLI reads
    Instructions {
        /// Only this role's block: manager, lead, reviewer or worker, or an agent's name
        #[arg(long)]
        role: Option<String>,
        /// en or ja [default: the team's]
        #[arg(long)]
        language: Option<String>,
        /// Remove the blocks
        #[arg(long)]
        undo: bool,
    },
    /// Add the start, prompt and stop hooks to the settings of the team's CLIs
    Hooks(Wire),
    /// Add daicho's MCP server to the settings of the team's CLIs
    Mcp(Wire),
}

#[derive(clap::Args)]
pub struct Wire {
    /// Only for this CLI [default: each that the team uses]
    #[arg(long, value_name = "NAME")]
    cli: Option<String>,
}

#[derive(Serialize)]
struct UpdateList(Vec<FileUpdate>);

impl View for UpdateList {
    fn text(&self) -> String {
        let rows: Vec<_> = self.0.iter().map(|update| [update.action.to_string(), update.path.clone()]).collect();
        if rows.is_empty() { "nothing to do".into() } else { terminal::table(&rows) }
    }
}

#[derive(Serialize)]
struct SettingsFileView {
    path: String,
    changed: bool,
}

#[derive(Serialize)]
struct SettingsFileList(Vec<SettingsFileView>);

impl View for SettingsFileList {
    fn text(&self) -> String {
        let line =
            |file: &SettingsFileView| format!("{} {}", if file.changed { "wrote" } else { "already in" }, file.path);
        let mut lines: Vec<String> = self.0.iter().map(line).collect();
        if lines.is_empty() {
            lines.push("no CLI of this team has such settings".into());
        } else if self.0.iter().any(|file| file.changed) {
            lines.push("a CLI reads this when it starts, and may ask you once whether to trust it".into());
        }
        lines.join("\n")
    }
}

fn refresh_worktrees(workspace: &Workspace) -> Result<()> {
    daicho_adapters::code::refresh_overlays(workspace, data::CATALOG)?.iter().for_each(terminal::warn);
    Ok(())
}

/// The update is recorded, and so checked, before any file changes.
fn update_instructions(context: &Context<'_>, choice: &Choice) -> Result<Vec<FileUpdate>> {
    let caller = context.caller(Anonymous::OperatorOverHost)?;
    let due = instructions::preview(&caller.workspace, data::CATALOG, choice)?;
    let paths: Vec<String> = due
        .into_iter()
        .filter(|change| change.action != install::Action::Unchanged)
        .map(|change| change.path)
        .collect();
    if !paths.is_empty() {
        context.execute(&caller, |ctx| {
            team::update_instructions(ctx, Vec::from_iter(choice.role.clone()), paths, Content::NONE)
        })?;
    }
    let updates = instructions::install(&caller.workspace, data::CATALOG, choice)?;
    refresh_worktrees(&caller.workspace)?;
    Ok(updates)
}

/// Adds `part` to the settings of the team's CLIs, and gives each file with whether it had to change.
fn wire(workspace: &Workspace, part: Part, only: Option<&str>) -> Result<BTreeMap<PathBuf, bool>> {
    let team = workspace.team()?;
    let profiles = Profiles::of(data::CATALOG, &team)?;
    let in_use = workspace.engine.read(|state, _| {
        team.agents
            .iter()
            .filter_map(|agent| delivery::running_cli(state, agent))
            .map(|running| running.cli)
            .collect::<BTreeSet<_>>()
    })?;
    let clis = only.map_or(in_use, |cli| BTreeSet::from([cli.to_owned()]));
    let plan = |cli: &str| wiring::plan(&workspace.root, cli, profiles.get(cli)?, part);
    let (mut files, mut faults) = (BTreeMap::new(), Vec::new());
    for cli in &clis {
        match plan(cli).and_then(|plan| plan.map(|plan| plan.apply().map(|()| plan)).transpose()) {
            Ok(Some(plan)) => *files.entry(plan.path().clone()).or_default() |= plan.is_needed(),
            Ok(None) => {}
            Err(fault) => faults.push((cli, CommandError::from(fault))),
        }
    }
    let messages: Vec<&str> = faults.iter().map(|(_, fault)| fault.message.as_str()).collect();
    let message = messages.join("\n");
    match faults.into_iter().next() {
        None => Ok(files),
        Some((_, fault)) if only.is_some() => Err(fault),
        Some((cli, first)) => {
            let hint = format!("{} with `--cli {cli}`; the other CLIs are set up", first.hint);
            Err(CommandError { message, hint, ..first })
        }
    }
}

fn register(context: &mut Context<'_>, part: Part, args: Wire) -> Result<()> {
    let workspace = context.workspace()?;
    let files = wire(&workspace, part, args.cli.as_deref());
    refresh_worktrees(&workspace)?;
    let files = files?.into_iter().map(|(path, changed)| SettingsFileView {
        path: path.strip_prefix(&workspace.root).unwrap_or(&path).display().to_string(),
        changed,
    });
    context.print(&SettingsFileList(files.collect()))
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    let changes = match action {
        Action::Hooks(args) => return register(context, Part::Hooks, args),
        Action::Mcp(args) => return register(context, Part::Mcp, args),
        Action::Shims { undo: true } => shims::undo(&context.workspace()?.root)?,
        Action::Shims { undo: false } => shims::install(&context.workspace()?, &std::env::current_exe()?)?,
        Action::Instructions { role, language, undo } => {
            update_instructions(context, &Choice { role, language, undo })?
        }
    };
    context.print(&UpdateList(changes))
}
