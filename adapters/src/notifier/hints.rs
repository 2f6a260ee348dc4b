//! File events, which make the notifier quick. Its polls do not depend on them.

use crate::dialects::QUEUE;
use crate::sync::Glimpses;
use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use std::{path::Path, sync::Arc};
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub(super) struct Hints {
    pub journal: Arc<Notify>,
    pub files: Arc<Notify>,
    pub glimpses: Glimpses,
}

impl Hints {
    /// Signals each change to the journal or the queue files, for as long as the result is kept.
    pub fn watch(&self, root: &Path, private: &Path) -> Option<RecommendedWatcher> {
        // Only the log is watched: where a watch opens the file, closing it would drop SQLite's locks on the database.
        let (hints, log, top) = (self.clone(), private.join("journal.db-wal"), root.to_owned());
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // The notifier's own reading must not wake it.
            let is_read =
                |kind| matches!(kind, EventKind::Access(access) if access != AccessKind::Close(AccessMode::Write));
            let Some(event) = event.ok().filter(|event| !is_read(event.kind)) else { return };
            event.paths.iter().for_each(|file| hints.glimpses.take(&top, file));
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
