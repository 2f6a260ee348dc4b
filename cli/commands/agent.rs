//! `agent`: queues a reset, a model switch or a restart for the notifier to carry out.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use crate::output::terminal;
use daicho_adapters::agents::Profiles;
use daicho_adapters::notifier::{self, Presence};
use daicho_adapters::sync::Scope;
use daicho_projections::delivery::{resets, running_cli};
use daicho_projections::team::roster;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Clear an agent's context once it is idle, then give it a prompt
    Reset {
        /// An agent that runs in a pane
        agent: String,
        /// The first prompt of the new context [default: who it is and what it owes]
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        prompt: Option<String>,
    },
    /// Switch an agent to another model, in the same conversation if its CLI can, leaving your saved default alone
    Model {
        /// An agent that runs in a pane
        agent: String,
        /// The model, as its CLI names it
        model: String,
    },
    /// Quit an agent's CLI once it is idle, and launch it again in the same conversation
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

pub fn run(context: &mut Context<'_>, mut action: Action) -> Result<()> {
    if let Action::Reset { prompt, .. } = &mut action {
        *prompt = context.optional_text(prompt.take())?;
    }
    let caller = context.caller(Anonymous::Operator)?;
    let profiles = Profiles::of(data::CATALOG, &caller.team)?;
    let (Action::Reset { agent, .. } | Action::Model { agent, .. } | Action::Restart { agent, .. }) = &action;
    let agent = roster::find(&caller.team, agent)?;
    if let Action::Restart { cli: Some(cli), .. } = &action
        && let Some(program) = profiles.get(cli)?.missing_program(&caller.workspace.root)
    {
        let message = format!("`{program}` is not on PATH, so {agent} was left running");
        return Err(CommandError::input(
            "cli_not_installed",
            message,
            format!("install it, or set `clis.{cli}.launch` in daicho.yaml"),
        ));
    }
    let (cli, model) = match &action {
        Action::Reset { .. } => (None, None),
        Action::Model { model, .. } => (None, Some(model)),
        Action::Restart { cli, model, .. } => (cli.clone(), model.as_ref()),
    };
    let running = caller.read(|state| running_cli(state, caller.team.agent(&agent)?))?;
    if let (Some(cli), Some(model)) = (cli.or(running.map(|running| running.cli)), model) {
        profiles.get(&cli)?.check_model(model)?;
    }
    context.perform(&caller, Scope::Work, |ctx| {
        let asked = match &action {
            Action::Reset { prompt, .. } => resets::request(ctx, &agent, prompt.as_deref()),
            Action::Model { model, .. } => resets::switch_model(ctx, &agent, model),
            Action::Restart { cli, model, .. } => {
                resets::restart(ctx, &agent, cli.as_deref(), model.as_deref(), &profiles.names())
            }
        };
        asked.map(drop)
    })?;
    if let Presence::Unavailable(cause) = notifier::ensure_running(&caller.workspace) {
        terminal::remark(&format!("note: it stays queued until a notifier runs ({cause})"));
    }
    Ok(())
}
