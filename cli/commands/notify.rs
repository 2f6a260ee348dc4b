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
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// Start it in the background, with its log in .daicho/notifier.log
    #[arg(long)]
    detach: bool,
    /// Stop it, and the watchdog that would start it again
    #[arg(long, conflicts_with = "detach")]
    stop: bool,
    // The watchdog of an earlier build passes these three to a later one, so they must keep working.
    #[arg(long, hide = true, conflicts_with = "detach")]
    leave_terminal: bool,
    #[arg(long, hide = true, requires = "leave_terminal")]
    server: Option<PathBuf>,
    #[arg(long, hide = true, requires = "leave_terminal")]
    watchdog: bool,
}

#[derive(Serialize)]
struct StoppedView {
    stopped: bool,
}

impl View for StoppedView {
    fn text(&self) -> String {
        String::from(if self.stopped { "stopped the notifier" } else { "no notifier is running" })
    }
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
    if args.leave_terminal {
        notifier::leave_terminal();
    }
    let report = |line: &str| terminal::remark(&format!("{} {line}", Timestamp::now()));
    if args.watchdog {
        notifier::watch(data::CATALOG, report);
        return Ok(());
    }
    let workspace = context.workspace()?;
    if args.detach {
        return detach(context, &workspace);
    }
    if args.stop {
        context.require_operator(&workspace.root, "stop the notifier")?;
        return context.print(&StoppedView { stopped: notifier::stop(&workspace) });
    }
    let ending = notifier::run(workspace, data::CATALOG, args.server, report)?;
    context.print(&EndedView { ending })
}
