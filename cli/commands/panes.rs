//! `notify`, `pane` and `agent`: the notifier, and what it sees and does in one pane.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::agents::{Profiles, Screen, doctor};
use daicho_adapters::notifier::{self, Ending, Presence};
use daicho_adapters::sync::Scope;
use daicho_adapters::workspace::setup;
use daicho_journal::{Team, Timestamp};
use daicho_projections::{resets, roster};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Notify {
    /// Start it in the background, with its log in .daicho/notifier.log
    #[arg(long)]
    detach: bool,
    #[arg(long, hide = true, conflicts_with = "detach")]
    leave_terminal: bool,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum PaneAction {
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

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum AgentAction {
    /// Clear an agent's context once it is idle, then give it a prompt
    Reset {
        /// An agent that runs in a pane
        agent: String,
        /// The first prompt of the new context [default: who it is and what it owes]
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: Option<String>,
    },
    /// Switch an agent to another model, leaving your saved default alone
    Model {
        /// An agent that runs in a pane
        agent: String,
        /// The model, as its CLI names it
        model: String,
    },
    /// Quit an agent's CLI once it is idle, and launch it again
    Restart {
        /// An agent that runs in a pane
        agent: String,
        /// Launch this CLI in its place
        #[arg(long, value_name = "NAME")]
        cli: Option<String>,
        /// Launch it with this model
        #[arg(long)]
        model: Option<String>,
    },
}

fn cursor_row(text: &str) -> std::result::Result<usize, &'static str> {
    let numbers = text.split_once(',').and_then(|(x, y)| x.trim().parse::<usize>().ok().zip(y.trim().parse().ok()));
    numbers.map(|(_, row)| row).ok_or("give the column and the row from 0, such as 2,37")
}

pub fn profiles(team: &Team) -> Result<Profiles> {
    Ok(Profiles::of(data::CATALOG, team)?)
}

fn detach(context: &mut Context<'_>, workspace: &Workspace) -> Result<()> {
    let presence = notifier::ensure_running(workspace);
    if let Presence::Unavailable(cause) = presence {
        let hint = "start the team with `daicho up`, or run this where its tmux server can be reached";
        return Err(CommandError::new(1, "no_notifier", format!("the notifier was not started: {cause}"), hint));
    }
    let (pid, started) = (notifier::running(workspace).map(|(pid, _)| pid), presence == Presence::Started);
    let text = if started { "started the notifier" } else { "a notifier is running already" };
    let process = pid.map(|pid| format!(" (process {pid})")).unwrap_or_default();
    context.reply(&format!("{text}{process}"), json!({"started": started, "pid": pid}))
}

pub fn notify(context: &mut Context<'_>, args: Notify) -> Result<()> {
    let workspace = context.workspace()?;
    if args.detach {
        return detach(context, &workspace);
    }
    if args.leave_terminal {
        notifier::leave_terminal();
    }
    let report = |line: &str| terminal::remark(&format!("{} {line}", Timestamp::now()));
    let (text, ending) = match notifier::run(workspace, data::CATALOG, report)? {
        Ending::AlreadyRunning => ("a notifier is running already", "already_running"),
        Ending::WorkspaceGone => ("the workspace is gone, so the notifier stops", "workspace_gone"),
        Ending::ServerGone => ("the tmux server is gone, so the notifier stops", "server_gone"),
    };
    context.reply(text, json!({"ending": ending}))
}

/// The team as `daicho.yaml` has it, so that a marker can be tried before it is applied.
fn team_on_disk(context: &Context<'_>) -> Result<Team> {
    let root = context.workspace().map_or(context.start().to_owned(), |workspace| workspace.root);
    let team = setup::configuration_file(&root)?.map(|text| data::CATALOG.resolve(&text, "UTC"));
    Ok(team.transpose()?.unwrap_or_default())
}

pub fn pane(context: &mut Context<'_>, action: PaneAction) -> Result<()> {
    let PaneAction::Classify { cli, file, cursor, cursor_hidden, title, command } = action else {
        return list(context);
    };
    let profiles = profiles(&team_on_disk(context)?)?;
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
    for (case, look) in doctor::looks(&workspace, &profiles(&workspace.team()?)?)? {
        let (pane, state) = (look.pane.as_ref().map(|pane| pane.id.as_str()), look.sight.reading);
        rows.push(
            [case.agent.as_str(), pane.unwrap_or("-"), &look.cli, state.as_str(), case.held().unwrap_or("-")]
                .map(String::from),
        );
        entries.push(json!({"agent": case.agent, "pane": pane, "cli": look.cli, "state": state, "held": case.held()}));
    }
    context.reply(&terminal::table(&rows), entries.into())
}

pub fn agent(context: &mut Context<'_>, mut action: AgentAction) -> Result<()> {
    if let AgentAction::Reset { prompt, .. } = &mut action {
        *prompt = context.optional_text(prompt.take())?;
    }
    let seat = context.seat(Anonymous::Operator)?;
    let profiles = profiles(&seat.team)?;
    let (AgentAction::Reset { agent, .. } | AgentAction::Model { agent, .. } | AgentAction::Restart { agent, .. }) =
        &action;
    let agent = roster::find(&seat.team, agent)?;
    if let AgentAction::Restart { cli: Some(cli), .. } = &action
        && let Some(program) = profiles.get(cli)?.missing_program(&seat.workspace.root)
    {
        let message = format!("`{program}` is not on PATH, so {agent} was left running");
        return Err(CommandError::input(
            "cli_not_installed",
            message,
            format!("install it, or set `clis.{cli}.launch` in daicho.yaml"),
        ));
    }
    context.perform(&seat, Scope::Work, |ctx| {
        resets::require_authority(ctx, &agent);
        let asked = match &action {
            AgentAction::Reset { prompt, .. } => resets::request(ctx, &agent, prompt.as_deref()),
            AgentAction::Model { model, .. } => resets::switch_model(ctx, &agent, model),
            AgentAction::Restart { cli, model, .. } => {
                resets::restart(ctx, &agent, cli.as_deref(), model.as_deref(), &profiles.names())
            }
        };
        asked.map(drop)
    })?;
    if let Presence::Unavailable(cause) = notifier::ensure_running(&seat.workspace) {
        terminal::remark(&format!("note: it stays queued until a notifier runs ({cause})"));
    }
    Ok(())
}
