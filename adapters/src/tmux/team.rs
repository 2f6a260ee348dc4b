//! Finding a team again, from a terminal of another server or after its folder was renamed. Both go by the saved panes,
//! which move with the folder.

use super::{Binding, Pane, Panes, Tmux, TmuxError, bindings};
use crate::Workspace;
use std::path::{Path, PathBuf};

fn is_saved(pane: &Pane, saved: &[Binding]) -> bool {
    saved.iter().any(|it| it.server == pane.server && it.id == pane.id)
}

/// Gives `root` the panes that it has saved and whose own workspace is gone, and returns their ids. A copy of a folder
/// gets none, as the original is still there.
pub(super) fn adopt_moved(panes: &mut [Pane], root: &Path) -> Vec<String> {
    let is_orphan = |pane: &&mut Pane| {
        let made_for = Path::new(&pane.workspace);
        made_for.is_absolute() && made_for != root && !Workspace::exists(made_for)
    };
    let mut saved = None;
    let mut moved = Vec::new();
    for pane in panes.iter_mut().filter(is_orphan) {
        if is_saved(pane, saved.get_or_insert_with(|| bindings::read(root))) {
            pane.workspace = root.to_string_lossy().into();
            moved.push(pane.id.clone());
        }
    }
    moved
}

impl Tmux {
    /// The server that has the panes of the workspace at `root`, or else the default one.
    pub fn of_team(root: &Path) -> Tmux {
        let saved = bindings::read(root);
        let Some(tmux) = saved.first().and_then(Binding::socket).map(Tmux::at) else { return Tmux::default() };
        match tmux.panes(root) {
            Ok(panes) if panes.iter().any(|pane| is_saved(pane, &saved)) => tmux,
            Ok(_) | Err(TmuxError::NoServer) => Tmux::default(),
            // A server that does not answer may still have the team.
            Err(_) => tmux,
        }
    }

    /// Asks the server where its socket is.
    pub(crate) fn socket_path(&self) -> Result<PathBuf, TmuxError> {
        Ok(super::unescaped(self.run(&[&["display-message", "-p", "#{socket_path}"]])?.trim()).into())
    }

    /// Its socket, if a plain `tmux` would not reach it from here.
    pub fn socket_unless_default(&self) -> Option<PathBuf> {
        self.socket.clone().filter(|socket| Tmux::default().socket_path().ok().as_ref() != Some(socket))
    }

    /// Notes the folder's new name on its panes, so that a later workspace under the old name does not get them.
    pub(crate) fn retag_moved(&self, panes: &Panes, root: &Path) -> Result<(), TmuxError> {
        let root = root.to_string_lossy();
        let retag = |id: &String| self.run(&[&["set-option", "-p", "-t", id, "@daicho_workspace", &root]]).map(drop);
        panes.moved.iter().try_for_each(retag)
    }
}
