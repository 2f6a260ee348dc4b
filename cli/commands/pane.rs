//! `pane`: how agents' screens read.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::output::terminal;
use daicho_adapters::agents::{Profiles, Screen, doctor};
use daicho_adapters::workspace::setup;
use daicho_journal::Team;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Print idle, draft, busy, dialog, exited or unknown for a `tmux capture-pane -e -p` file
    Classify {
        /// The profile to read it with; the daicho.yaml of a workspace counts, applied or not
        #[arg(long, value_name = "NAME")]
        cli: String,
        /// The captured screen
        file: PathBuf,
        /// tmux's cursor_x and cursor_y
        #[arg(long, value_name = "X,Y", value_parser = cursor_row)]
        cursor: Option<usize>,
        /// tmux's cursor_flag was 0
        #[arg(long)]
        cursor_hidden: bool,
        /// tmux's pane_title
        #[arg(long, value_name = "T", allow_hyphen_values = true)]
        title: Option<String>,
        /// tmux's pane_current_command
        #[arg(long, value_name = "C", allow_hyphen_values = true)]
        command: Option<String>,
    },
    /// Show each agent's pane, and how its screen reads now
    List,
}

fn cursor_row(text: &str) -> std::result::Result<usize, &'static str> {
    let numbers = text.split_once(',').and_then(|(x, y)| x.trim().parse::<usize>().ok().zip(y.trim().parse().ok()));
    numbers.map(|(_, row)| row).ok_or("give the column and the row from 0, such as 2,37")
}

/// The team as `daicho.yaml` has it, so that a marker can be tried before it is applied.
fn team_on_disk(context: &Context<'_>) -> Result<Team> {
    let root = context.workspace().map_or(context.start().to_owned(), |workspace| workspace.root);
    let team = setup::configuration_file(&root)?.map(|text| data::CATALOG.resolve(&text, "UTC"));
    Ok(team.transpose()?.unwrap_or_default())
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    let Action::Classify { cli, file, cursor, cursor_hidden, title, command } = action else {
        return list(context);
    };
    let profiles = Profiles::of(data::CATALOG, &team_on_disk(context)?)?;
    let (profile, bytes) = (profiles.get(&cli)?, context.read_bytes(&file)?);
    let capture = &String::from_utf8_lossy(&bytes);
    let screen =
        Screen { capture, cursor_row: cursor, cursor_hidden, title: title.as_deref(), command: command.as_deref() };
    let verdict = profile.classify(screen);
    context.reply(verdict.reading.as_str(), json!({"state": verdict.reading, "composer": verdict.composer}))
}

fn list(context: &mut Context<'_>) -> Result<()> {
    let workspace = context.workspace()?;
    let mut rows = vec![["AGENT", "PANE", "CLI", "STATE", "HELD"].map(String::from)];
    let mut entries = Vec::new();
    for (case, look) in doctor::looks(&workspace, &Profiles::of(data::CATALOG, &workspace.team()?)?)? {
        let (pane, state) = (look.pane.as_ref().map(|pane| pane.id.as_str()), look.sight.reading);
        rows.push(
            [case.agent.as_str(), pane.unwrap_or("-"), &look.cli, state.as_str(), case.held().unwrap_or("-")]
                .map(String::from),
        );
        entries.push(json!({"agent": case.agent, "pane": pane, "cli": look.cli, "state": state, "held": case.held()}));
    }
    context.reply(&terminal::table(&rows), entries.into())
}
