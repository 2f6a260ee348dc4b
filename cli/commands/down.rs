//! `down`: ends what `up` started.

use crate::app::caller::book_tokens;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::Result;
use crate::app::view::View;
use crate::output::terminal::count;
use daicho_adapters::Workspace;
use daicho_adapters::tmux::{Tmux, session};
use serde::Serialize;

#[derive(Serialize)]
struct DownView {
    /// The agents whose panes were closed.
    closed: Vec<String>,
    notifier_stopped: bool,
}

impl View for DownView {
    fn text(&self) -> String {
        match (self.closed.len(), self.notifier_stopped) {
            (0, false) => "nothing that `daicho up` started is running".into(),
            (panes, false) => format!("closed {}", count(panes, "pane")),
            (panes, true) => format!("closed {} and stopped the notifier", count(panes, "pane")),
        }
    }
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let root = context.root()?;
    context.require_operator(&root, "end the team")?;
    let workspace = Workspace::open(&root, data::CATALOG).ok();
    let (notifier_stopped, closed) = session::down(&Tmux::of_team(&root), &root, workspace.as_ref())?;
    workspace.iter().filter(|_| !closed.is_empty()).for_each(book_tokens);
    context.print(&DownView { closed, notifier_stopped })
}
