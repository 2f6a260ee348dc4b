//! `down`: ends what `up` started.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::output::terminal::count;
use daicho_adapters::Workspace;
use daicho_adapters::tmux::{Tmux, session};
use serde_json::json;

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let root = Workspace::locate(context.folder()?)?;
    let workspace = Workspace::open(&root, crate::app::data::PHRASES).ok();
    let (notifier, agents) = session::down(&Tmux::default(), &root, workspace.as_ref())?;
    let text = match (agents.len(), notifier) {
        (0, false) => "nothing that `daicho up` started is running".into(),
        (panes, false) => format!("closed {}", count(panes, "pane")),
        (panes, true) => format!("closed {} and stopped the notifier", count(panes, "pane")),
    };
    context.reply(&text, json!({"closed": agents, "notifier_stopped": notifier}))
}
