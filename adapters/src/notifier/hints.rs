//! File events, which make the notifier quick. Its polls do not depend on them.

use crate::dialects::QUEUE;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use std::{path::Path, sync::Arc};
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub(super) struct Hints {
    pub journal: Arc<Notify>,
    pub files: Arc<Notify>,
}

impl Hints {
    /// Signals each change to the journal or the queue files, for as long as the result is kept.
    pub fn watch(&self, root: &Path, private: &Path) -> Option<RecommendedWatcher> {
        // Only the log is watched: where a watch opens the file, closing it would drop SQLite's locks on the database.
        let (hints, log) = (self.clone(), private.join("journal.db-wal"));
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // The notifier's own reading must not wake it.
            let Some(event) = event.ok().filter(|event| !matches!(event.kind, EventKind::Access(_))) else { return };
            hints.journal.notify_one();
            if !event.paths.iter().all(|path| path.ends_with("journal.db-wal")) {
                hints.files.notify_one();
            }
        })
        .ok()?;
        let _ = watcher.watch(&log, RecursiveMode::NonRecursive);
        let _ = watcher.watch(&root.join(QUEUE), RecursiveMode::Recursive);
        Some(watcher)
    }
}
