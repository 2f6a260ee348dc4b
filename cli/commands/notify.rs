//! `notify`: runs the notifier, here or in the background.

use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::notifier::{self, Ending, Presence};
use daicho_journal::Timestamp;
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// Start it in the background, with its log in .daicho/notifier.log
    #[arg(long)]
    detach: bool,
    #[arg(long, hide = true, conflicts_with = "detach")]
    leave_terminal: bool,
}

#[derive(Serialize)]
struct DetachedView {
    started: bool,
    pid: Option<u32>,
}

impl View for DetachedView {
    fn text(&self) -> String {
        let text = if self.started { "started the notifier" } else { "a notifier is running already" };
        self.pid.map_or(text.into(), |pid| format!("{text} (process {pid})"))
    }
}

#[derive(Serialize)]
struct EndedView {
    ending: Ending,
}

impl View for EndedView {
    fn text(&self) -> String {
        String::from(match self.ending {
            Ending::AlreadyRunning => "a notifier is running already",
            Ending::WorkspaceGone => "the workspace is gone, so the notifier stops",
            Ending::ServerGone => "the tmux server is gone, so the notifier stops",
        })
    }
}

fn detach(context: &mut Context<'_>, workspace: &Workspace) -> Result<()> {
    let presence = notifier::ensure_running(workspace);
    if let Presence::Unavailable(cause) = presence {
        let hint = "start the team with `daicho up`, or run this where its tmux server can be reached";
        return Err(CommandError::failed("no_notifier", format!("the notifier was not started: {cause}"), hint));
    }
    let pid = notifier::running(workspace).map(|(pid, _)| pid);
    context.print(&DetachedView { started: presence == Presence::Started, pid })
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
    let ending = notifier::run(workspace, data::CATALOG, report)?;
    context.print(&EndedView { ending })
}
