//! `status`: who is doing what and waiting on whom, with what needs the human first.

use crate::app::caller::{Caller, meet_deadlines, warn_about};
use crate::app::config;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::follow::follow;
use crate::app::moments;
use crate::app::view::View;
use crate::app::views::obligation::Reader;
use crate::app::views::status::StatusView;
use crate::output::colour::Styler;
use crate::output::terminal;
use daicho_adapters::sync::{Files, Scope};
use daicho_adapters::{Workspace, notifier};
use daicho_journal::Team;

const WATCH_PAUSE: std::time::Duration = std::time::Duration::from_millis(400);

#[derive(clap::Args)]
pub struct Args {
    /// As it was at an event or a time
    #[arg(long, value_name = "SEQ|TIME", conflicts_with = "watch")]
    at: Option<String>,
    /// Keep it up to date, as in a tmux pane
    #[arg(long)]
    watch: bool,
}

/// On a terminal, as much of the top as fits, drawn over the last without wrapping.
fn screenful(text: &str) -> Option<String> {
    let rows = usize::from(rustix::termios::tcgetwinsize(std::io::stdout()).ok()?.ws_row);
    let lines: Vec<&str> = text.lines().take(rows.checked_sub(1).unwrap_or(usize::MAX)).collect();
    Some(format!("\x1b[H\x1b[2J\x1b[?7l{}\x1b[0m\x1b[?7h", lines.join("\n")))
}

fn current(workspace: &Workspace, team: Team, reader: Reader) -> Result<StatusView> {
    let engine = &workspace.engine;
    let drift = config::drift(workspace, &team);
    let mut files = Files::new(workspace, team);
    files.import_edits(Scope::Work);
    meet_deadlines(workspace);
    warn_about(&files.publish());
    let hosts = engine.machines()?;
    let mut view = engine.read(|state, head| StatusView::current(state, head, reader, drift, &hosts))?;
    view.lacks_notifier = !notifier::is_running(workspace);
    Ok(view)
}

fn watch(context: &mut Context<'_>, caller: &Caller, reader: Reader) -> Result<()> {
    let mut last = String::new();
    follow(&caller.workspace, || {
        let view = current(&caller.workspace, caller.workspace.team()?, reader)?;
        let text = view.styled(Styler::for_stdout());
        let text = screenful(&text).unwrap_or(text);
        if text != last {
            let shown = if context.globals.json { view.json() } else { text.clone() };
            context.write_raw(format!("{shown}\n").as_bytes())?;
            last = text;
        }
        std::thread::sleep(WATCH_PAUSE);
        Ok(false)
    })
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.read_only()?;
    let (workspace, reader) = (&caller.workspace, Reader::of(&caller));
    if let Some(at) = args.at {
        let moment = moments::moment(workspace, &at)?;
        let (engine, rewinder) = caller.workspace.engine.rewindable();
        rewinder.go_to(&engine, moment)?;
        return context.print(&engine.read(|state, seq| StatusView::past(state, seq, reader))?);
    }
    if args.watch {
        return watch(context, &caller, reader);
    }
    let view = current(workspace, caller.team.clone(), reader)?;
    view.notifier_problem(workspace).inspect(|alarm| terminal::warn(&alarm.text));
    context.print(&view)
}
