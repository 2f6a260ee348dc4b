//! TANEBI's files as a family: which of them a team keeps, where they are, and the order of their import.

use super::{CONFIG, FOLDERS, File, HISTORY, WORK, render};
use crate::Result;
use crate::dialects::check::{CheckedFile, Remarks};
use crate::dialects::{FileFamily, Kind, Rank, Reading, View};
use crate::sys::listing::{files_in, names_in};
use daicho_journal::Team;
use daicho_projections::intake::{Claim, PersonaClaim};
use daicho_projections::personas::evolution;
use daicho_projections::queries::read_ahead;
use daicho_projections::work::runs;
use daicho_projections::{Shelf, State};
use std::path::Path;

pub(in crate::dialects) struct Tanebi {
    /// Whether it has `work/` and `config.yaml` too.
    pub(super) keeps_runs: bool,
}

/// Personas, their snapshots and their few-shots, which other dialects keep too.
pub(in crate::dialects) const PERSONAS: Tanebi = Tanebi { keeps_runs: false };
pub(in crate::dialects) const EVERYTHING: Tanebi = Tanebi { keeps_runs: true };

impl Tanebi {
    pub(super) fn file(&self, path: &str) -> Option<File> {
        let is_about_personas = |file: &File| matches!(file, File::Persona(_) | File::Snapshot(..) | File::Example(..));
        File::parse(path).filter(|file| self.keeps_runs || is_about_personas(file))
    }

    /// With a `state`, it leaves out what only piles up: known snapshots, and the runs that have ended and evolved.
    fn on_disk(&self, root: &Path, state: Option<&State<'_>>, with_snapshots: bool) -> Vec<String> {
        let is_history = |state: &State<'_>, name: &str| {
            let run = name.parse().ok().and_then(|id| runs::get(state, &id));
            run.is_some_and(|run| run.status.has_ended() && evolution::of_run(state, &run.id).is_some())
        };
        let folders = FOLDERS.iter().filter(|(folder, _)| with_snapshots || *folder != HISTORY);
        let mut paths: Vec<String> = folders.flat_map(|(folder, endings)| files_in(root, folder, endings)).collect();
        if self.keeps_runs {
            let names = names_in(&root.join(WORK));
            state.inspect(|state| read_ahead::run_names(state, &names));
            for name in names.iter().filter(|name| !state.is_some_and(|state| is_history(state, name))) {
                paths.extend(files_in(root, &format!("{WORK}/{name}"), &[".md"]));
            }
            paths.extend(root.join(CONFIG).is_file().then(|| CONFIG.into()));
        }
        paths.retain(|path| match (self.file(path), state) {
            (Some(File::Snapshot(id, generation)), Some(state)) => generation >= evolution::next_generation(state, &id),
            (file, _) => file.is_some(),
        });
        paths
    }
}

impl FileFamily for Tanebi {
    fn folder(&self) -> &'static str {
        "personas"
    }

    fn kind(&self, _: &Team, path: &str) -> Option<Kind> {
        self.file(path).map(|_| Kind::Other)
    }

    fn all_files(&self, root: &Path) -> Vec<String> {
        self.on_disk(root, None, true)
    }

    fn read(&self, _: &Team, path: &str, bytes: &[u8], reading: &mut Reading) {
        if let Some(file) = self.file(path) {
            super::read(&file, bytes, reading);
        }
    }

    fn project(&self, view: &View<'_>, path: &str) -> Option<Vec<u8>> {
        render::project(view.state, view.team, &self.file(path)?, path)
    }

    fn projected_paths(&self, state: &State<'_>, _: &Team) -> Vec<String> {
        render::projected_paths(state, self)
    }

    fn check(&self, file: &CheckedFile<'_>, remarks: &mut Remarks) -> Result<bool> {
        let findings = self.keeps_runs.then(|| super::check(&file.path.to_string_lossy(), file.bytes)).flatten();
        let Some(findings) = findings else { return Ok(false) };
        findings.into_iter().for_each(|finding| remarks.finding(finding));
        Ok(true)
    }

    fn is_found_in(&self, root: &Path) -> bool {
        self.keeps_runs && ["personas/active", "personas/library"].iter().any(|path| root.join(path).exists())
    }

    fn item_paths(&self, _: &State<'_>, shelf: Shelf, id: &str) -> Vec<String> {
        super::paths(shelf, id).into_iter().filter(|path| self.file(path).is_some()).collect()
    }

    fn open_work_files(&self, root: &Path, state: &State<'_>, with_history: bool) -> Vec<String> {
        self.on_disk(root, Some(state), with_history)
    }

    /// What a file refers to comes before it.
    fn import_rank(&self, path: &str) -> Option<Rank> {
        let (group, owner, name) = match self.file(path)? {
            File::Config => (0, String::new(), String::new()),
            File::Persona(id) => (1, id.to_string(), String::new()),
            File::Snapshot(id, generation) => (2, id.to_string(), format!("{generation:010}")),
            File::Example(domain, name) => (3, domain, name),
            File::Request(run) => (4, run.to_string(), String::new()),
            File::Plan(run) => (5, run.to_string(), String::new()),
            File::Result(run, name) => (6, run.to_string(), name),
            File::Report(run) => (7, run.to_string(), String::new()),
        };
        Some(Rank { group, owner, name })
    }

    fn is_withdrawn(&self, state: &State<'_>, path: &str) -> bool {
        render::is_withdrawn(state, path)
    }

    fn settings_file(&self) -> Option<&'static str> {
        self.keeps_runs.then_some(CONFIG)
    }

    fn history_folder(&self) -> Option<&'static str> {
        Some(HISTORY)
    }

    fn run_folder(&self) -> Option<&'static str> {
        self.keeps_runs.then_some(WORK)
    }

    fn works_through_personas(&self) -> bool {
        self.keeps_runs
    }

    /// TANEBI's `persona_ops.sh restore` copies a snapshot over the persona's file.
    fn claim_by_origin(&self, root: &Path, path: &str, bytes: &[u8]) -> Option<Claim> {
        let File::Persona(persona) = self.file(path)? else { return None };
        let is_origin = |path: &String| {
            matches!(File::parse(path), Some(File::Snapshot(id, _)) if id == persona)
                && root.join(path).metadata().is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64)
                && std::fs::read(root.join(path)).is_ok_and(|snapshot| snapshot == bytes)
        };
        let snapshot = files_in(root, HISTORY, &[".yaml"]).into_iter().find(is_origin)?;
        Some(Claim::Persona(PersonaClaim::Restored { persona, snapshot }))
    }
}
