//! Waiting for a repair: the journal is put aside, and restored in its place.

use crate::Workspace;
use crate::tmux::{Tmux, TmuxError};
use crate::workspace::config::Catalog;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// How long the notifier waits after `.daicho/` was put aside, and after it was deleted.
const IF_KEPT: Duration = Duration::from_secs(600);
const IF_DELETED: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(200);

/// The workspace at `root`, once it holds the journal that began with `origin` again. `former` is its old `.daicho/`.
pub(super) fn wait_for(root: &Path, origin: &str, former: &File, catalog: Catalog) -> Option<Workspace> {
    let began = Instant::now();
    let patience = || if former.metadata().is_ok_and(|folder| folder.nlink() > 0) { IF_KEPT } else { IF_DELETED };
    let has_server =
        || !matches!(Tmux::default().run(&[&["display-message", "-p", "#{pid}"]]), Err(TmuxError::NoServer));
    while root.is_dir() && began.elapsed() < patience() && has_server() {
        // A copy that is put back is not whole at once.
        std::thread::sleep(PAUSE);
        if Workspace::exists(root)
            && let Ok(workspace) = Workspace::open(root, catalog)
            && let Ok(found) = workspace.engine.origin()
        {
            return (found.as_deref() == Some(origin)).then_some(workspace);
        }
    }
    None
}
