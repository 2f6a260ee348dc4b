//! Which pane is whose, kept in a file so that a command can tell without asking tmux, as in a sandbox.

use super::{Panes, Tmux};
use crate::Workspace;
use crate::sys::atomic_write;
use crate::workspace::PRIVATE;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Binding {
    /// The socket and the server's process id, as `$TMUX` begins.
    pub server: String,
    pub id: String,
    /// Of the pane's first process.
    pub pid: u32,
    pub agent: String,
    pub made_by_up: bool,
    pub allowed_by_name: bool,
}

impl Binding {
    pub fn socket(&self) -> Option<PathBuf> {
        Some(self.server.rsplit_once(',')?.0.into())
    }

    pub fn server_pid(&self) -> Option<u32> {
        self.server.rsplit_once(',')?.1.parse().ok()
    }
}

fn file(root: &Path) -> PathBuf {
    root.join(PRIVATE).join("panes")
}

pub(crate) fn of(panes: &Panes) -> Vec<Binding> {
    let bindings = panes.iter().map(|pane| Binding {
        server: pane.server.clone(),
        id: pane.id.clone(),
        pid: pane.pid,
        agent: pane.agent.clone(),
        made_by_up: !pane.up.is_empty(),
        allowed_by_name: pane.allowed_by_name,
    });
    bindings.collect()
}

pub(crate) fn read(root: &Path) -> Vec<Binding> {
    fs::read(file(root)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Best effort: without the file, a command goes by its environment or asks tmux.
pub(crate) fn save(root: &Path, panes: &Panes) {
    let bindings = of(panes);
    // A workspace that is being deleted must not get its folder back.
    if bindings != read(root) && Workspace::exists(root) {
        let _ = atomic_write::write(&file(root), &serde_json::to_vec(&bindings).unwrap_or_default(), None);
    }
}

/// The agent that a tmux target, such as `%3` or `team:0.2`, is tagged as.
pub fn agent_of_pane(workspace: &Workspace, target: &str) -> Option<String> {
    let tmux = Tmux::default();
    // `display-message` alone answers for the active pane when the target does not exist.
    let id =
        tmux.run(&[&["has-session", "-t", target], &["display-message", "-p", "-t", target, "#{pane_id}"]]).ok()?;
    let panes = tmux.panes(&workspace.root).ok()?;
    panes.iter().find(|pane| pane.id == id.trim()).map(|pane| pane.agent.clone())
}
