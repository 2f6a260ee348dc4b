//! `pane`: how agents' screens read.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::view::View;
use crate::output::terminal;
use daicho_adapters::agents::{Profiles, Screen, doctor};
use daicho_adapters::sys::text;
use daicho_adapters::workspace::setup;
use daicho_journal::{AgentId, Team};
use daicho_projections::delivery::Reading;
use serde::Serialize;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Print idle, draft, busy, dialog, exited or unknown for a `tmux capture-pane -e -p` file
    Classify {
        /// The CLI profile to use, including any changes in daicho.yaml that are not applied yet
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

#[derive(Serialize)]
struct ScreenView {
    state: Reading,
    composer: Option<String>,
}

impl View for ScreenView {
    fn text(&self) -> String {
        self.state.to_string()
    }
}

#[derive(Serialize)]
struct PaneView {
    agent: AgentId,
    pane: Option<String>,
    cli: String,
    state: Reading,
    /// Why a delivery is waiting.
    held: Option<String>,
}

#[derive(Serialize)]
struct PaneList(Vec<PaneView>);

impl View for PaneList {
    fn text(&self) -> String {
        let rows = self.0.iter().map(|PaneView { agent, pane, cli, state, held }| {
            [agent.as_str(), pane.as_deref().unwrap_or("-"), cli, state.into_str(), held.as_deref().unwrap_or("-")]
        });
        let rows = [["AGENT", "PANE", "CLI", "STATE", "HELD"]].into_iter().chain(rows);
        terminal::table(&rows.map(|row| row.map(String::from)).collect::<Vec<_>>())
    }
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
    let capture = &text::decode_lossy(&bytes);
    let screen =
        Screen { capture, cursor_row: cursor, cursor_hidden, title: title.as_deref(), command: command.as_deref() };
    let classification = profile.classify(screen);
    context.print(&ScreenView { state: classification.reading, composer: classification.composer })
}

fn list(context: &mut Context<'_>) -> Result<()> {
    let workspace = context.workspace()?;
    let inspections = doctor::inspect_panes(&workspace, &Profiles::of(data::CATALOG, &workspace.team()?)?)?;
    let panes = inspections.into_iter().map(|(inputs, inspection)| PaneView {
        held: inputs.held().map(String::from),
        agent: inputs.agent,
        pane: inspection.pane.map(|pane| pane.id),
        cli: inspection.cli,
        state: inspection.observation.reading,
    });
    context.print(&PaneList(panes.collect()))
}
