//! When a dialect's history folder last gained or lost a file. It only grows, so it is listed only after that.

use crate::dialects::{Dialect, FileFamily};
use daicho_journal::Team;
use std::{fs, os::unix::fs::MetadataExt, path::Path};

const FILE: &str = "snapshots-listed";

pub(super) struct HistoryStamp(Vec<u8>);

pub(super) fn history_folder(team: &Team) -> Option<&'static str> {
    Dialect::of(team).families().find_map(FileFamily::history_folder)
}

impl HistoryStamp {
    pub fn now(root: &Path, team: &Team) -> HistoryStamp {
        let found = history_folder(team).and_then(|folder| fs::metadata(root.join(folder)).ok());
        let stamp = found.map(|found| format!("{} {} {}", found.ino(), found.mtime(), found.mtime_nsec()));
        HistoryStamp(stamp.unwrap_or_default().into_bytes())
    }

    pub fn is_saved(&self, folder: &Path) -> bool {
        self.0.is_empty() || fs::read(folder.join(FILE)).is_ok_and(|saved| saved == self.0)
    }

    /// If this fails, the history folder is only listed again.
    pub fn save(&self, folder: &Path) {
        let _ = fs::write(folder.join(FILE), &self.0);
    }
}
