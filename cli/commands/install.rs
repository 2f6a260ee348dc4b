//! `install`.

use super::wiring;
use crate::context::Context;
use crate::failure::Result;
use crate::identity::Anonymous;
use crate::{data, terminal};
use daicho_adapters::agents::wiring::Part;
use daicho_adapters::install::instructions::{self, Choice};
use daicho_adapters::install::{self, Change, shims};
use daicho_journal::Content;
use daicho_projections::stewardship;
use serde_json::json;

#[derive(clap::Subcommand)]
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
        #[arg(long, alias = "lang")]
        language: Option<String>,
        /// Remove the blocks
        #[arg(long)]
        undo: bool,
    },
    /// Add the start, prompt and stop hooks to the settings of the team's CLIs
    Hooks(wiring::Wire),
    /// Add daicho's MCP server to the settings of the team's CLIs
    Mcp(wiring::Wire),
}

fn report(context: &mut Context<'_>, changes: &[Change]) -> Result<()> {
    let rows: Vec<_> = changes.iter().map(|change| [change.action.to_string(), change.path.clone()]).collect();
    let text = if rows.is_empty() { "nothing to do".into() } else { terminal::table(&rows) };
    context.reply(&text, json!(changes))
}

/// The update is recorded, and so checked, before any file changes.
fn update_instructions(context: &Context<'_>, choice: &Choice) -> Result<Vec<Change>> {
    let seat = context.seat(Anonymous::OperatorOverHost)?;
    let due = instructions::preview(&seat.workspace, data::CATALOG, choice)?;
    let paths: Vec<String> = due
        .into_iter()
        .filter(|change| change.action != install::Action::Unchanged)
        .map(|change| change.path)
        .collect();
    if !paths.is_empty() {
        context.execute(&seat, |turn| {
            stewardship::update_instructions(turn, Vec::from_iter(choice.role.clone()), paths, Content::NONE)
        })?;
    }
    Ok(instructions::install(&seat.workspace, data::CATALOG, choice)?)
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    let changes = match action {
        Action::Hooks(args) => return wiring::install(context, Part::Hooks, args),
        Action::Mcp(args) => return wiring::install(context, Part::Mcp, args),
        Action::Shims { undo: true } => shims::undo(&context.workspace()?.root)?,
        Action::Shims { undo: false } => shims::install(&context.workspace()?, &std::env::current_exe()?)?,
        Action::Instructions { role, language, undo } => {
            update_instructions(context, &Choice { role, language, undo })?
        }
    };
    report(context, &changes)
}
