//! Finds the files of personas and runs on disk, and the order in which they are taken in.

use super::snapshot::files_in;
use crate::dialects::Dialect;
use crate::dialects::tanebi::{self, File};
use daicho_journal::Team;
use daicho_projections::personas::evolution;
use daicho_projections::{State, runs};
use std::{fs, os::unix::fs::MetadataExt, path::Path};

/// The names in `work/`, whether or not they hold anything yet.
pub fn run_folders(root: &Path, team: &Team) -> Vec<String> {
    let entries = (Dialect::of(team) == Dialect::Tanebi).then(|| fs::read_dir(root.join(tanebi::WORK)).ok()).flatten();
    entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// When the folder of snapshots last got or lost a file. It grows with history, so it is listed only after that.
pub(super) struct Shelved(Vec<u8>);

const SHELVED: &str = "snapshots-listed";

impl Shelved {
    pub fn now(root: &Path) -> Shelved {
        let mark = |found: fs::Metadata| format!("{} {} {}", found.ino(), found.mtime(), found.mtime_nsec());
        Shelved(fs::metadata(root.join(tanebi::HISTORY)).map(mark).unwrap_or_default().into_bytes())
    }

    pub fn is_noted(&self, folder: &Path) -> bool {
        self.0.is_empty() || fs::read(folder.join(SHELVED)).is_ok_and(|noted| noted == self.0)
    }

    /// If this fails, the folder is only listed again.
    pub fn note(&self, folder: &Path) {
        let _ = fs::write(folder.join(SHELVED), &self.0);
    }
}

/// With a `state`, only what open work depends on: known snapshots and the runs that have evolved and ended pile up.
pub(super) fn on_disk(root: &Path, team: &Team, state: Option<&State<'_>>, with_snapshots: bool) -> Vec<String> {
    let is_history = |state: &State<'_>, name: &str| {
        let run = name.parse().ok().and_then(|id| runs::get(state, &id));
        run.is_some_and(|run| run.status.has_ended() && evolution::of_run(state, &run.id).is_some())
    };
    let folders = tanebi::FOLDERS.iter().filter(|(folder, _)| with_snapshots || *folder != tanebi::HISTORY);
    let mut paths: Vec<String> = folders.flat_map(|(folder, endings)| files_in(root, folder, endings)).collect();
    for name in run_folders(root, team).iter().filter(|name| !state.is_some_and(|state| is_history(state, name))) {
        paths.extend(files_in(root, &format!("{}/{name}", tanebi::WORK), &[".md"]));
    }
    paths.extend(root.join(tanebi::CONFIG).is_file().then(|| tanebi::CONFIG.into()));
    paths.retain(|path| match (File::of(team, path), state) {
        (Some(File::Snapshot(id, generation)), Some(state)) => generation >= evolution::next_generation(state, &id),
        (file, _) => file.is_some(),
    });
    paths
}

/// A key that puts these files before the queue's, and in an order that no file time changes.
pub(crate) fn order(team: &Team, path: &str) -> (bool, Option<File>) {
    let file = File::of(team, path);
    (file.is_none(), file)
}
