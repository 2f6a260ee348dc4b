//! `notify`: runs the notifier, here or in the background.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::notifier::{self, Ending, Presence};
use daicho_journal::Timestamp;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// Start it in the background, with its log in .daicho/notifier.log
    #[arg(long)]
    detach: bool,
    #[arg(long, hide = true, conflicts_with = "detach")]
    leave_terminal: bool,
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

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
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
