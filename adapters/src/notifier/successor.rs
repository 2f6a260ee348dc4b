//! Waiting for a repair: the journal is put aside, and restored in its place.

use crate::Workspace;
use crate::workspace::config::Catalog;
use std::path::Path;
use std::time::{Duration, Instant};

/// A restore that has begun by then is waited for, and a later one starts a notifier itself.
const PATIENCE: Duration = Duration::from_secs(4);
const PAUSE: Duration = Duration::from_millis(200);

/// The workspace at `root`, once it holds the journal that began with `origin` again.
pub(super) fn wait_for(root: &Path, origin: &str, catalog: Catalog) -> Option<Workspace> {
    let began = Instant::now();
    while root.is_dir() && began.elapsed() < PATIENCE {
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
