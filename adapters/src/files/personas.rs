//! Finds the files of personas and runs on disk, and the order in which they are taken in.

use super::snapshot::files_in;
use crate::dialects::Dialect;
use crate::dialects::tanebi::{self, File};
use daicho_journal::Team;
use daicho_projections::personas::evolution;
use daicho_projections::{State, runs};
use std::{fs, path::Path};

/// The names in `work/`, whether or not they hold anything yet.
pub fn run_folders(root: &Path, team: &Team) -> Vec<String> {
    let entries = (Dialect::of(team) == Dialect::Tanebi).then(|| fs::read_dir(root.join(tanebi::WORK)).ok()).flatten();
    entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// With a `state`, only what open work depends on: known snapshots and the runs that have evolved and ended pile up.
pub(super) fn on_disk(root: &Path, team: &Team, state: Option<&State<'_>>) -> Vec<String> {
    let is_history = |state: &State<'_>, name: &str| {
        let run = name.parse().ok().and_then(|id| runs::get(state, &id));
        run.is_some_and(|run| run.status.has_ended() && evolution::of_run(state, &run.id).is_some())
    };
    let mut paths: Vec<String> =
        tanebi::FOLDERS.iter().flat_map(|(folder, endings)| files_in(root, folder, endings)).collect();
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
