//! Which agent a command's own pane belongs to. A sandbox may have no sockets, so the answer is also kept in a file.

use super::{Panes, Tmux};
use crate::Workspace;
use std::{env, fs, path::Path};

const FILE: &str = "panes";

/// Writes one line of server, pane and agent for each pane, unless the file says so already.
pub(crate) fn remember(private: &Path, panes: &Panes) {
    let lines: String = panes.iter().map(|pane| format!("{},{}\t{}\n", pane.server, pane.id, pane.agent)).collect();
    let (path, draft) = (private.join(FILE), private.join(format!("{FILE}.{}", std::process::id())));
    if fs::read_to_string(&path).ok().as_ref() != Some(&lines) {
        // Without the file, a sandboxed command asks who it is.
        let _ = fs::write(&draft, lines).and_then(|()| fs::rename(&draft, &path));
    }
}

/// The agent that `$TMUX_PANE` is tagged as. The active pane is never asked, as it may be anybody's.
pub fn agent_of_this_pane(workspace: &Workspace) -> Option<String> {
    let id = env::var("TMUX_PANE").ok().filter(|id| !id.is_empty())?;
    match Tmux::default().panes(&workspace.root) {
        Ok(panes) => panes.iter().find(|pane| pane.id == id).map(|pane| pane.agent.clone()),
        Err(_) => {
            // Pane ids recur on another server, or after a restart.
            let server = env::var("TMUX").ok()?.rsplit_once(',')?.0.to_owned();
            let lines = fs::read_to_string(workspace.private().join(FILE)).ok()?;
            lines.lines().find_map(|line| line.strip_prefix(&format!("{server},{id}\t"))).map(String::from)
        }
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
