//! TANEBI's files as a family: which of them a team keeps, where they are, and the order of their import.

use super::{ACTIVE, BANK, CONFIG, File, HISTORY, WORK, render};
use crate::Result;
use crate::dialects::check::{CheckedFile, Remarks};
use crate::dialects::{FileFamily, Kind, Rank, Reading, View};
use crate::sys::listing::files_in;
use daicho_journal::{RunId, Team};
use daicho_projections::intake::{Claim, PersonaClaim};
use daicho_projections::work::{runs, tasks};
use daicho_projections::{Shelf, State};
use std::collections::BTreeSet;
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

    /// The files that do not pile up: personas, few-shots and the settings.
    fn standing_files(&self, root: &Path) -> Vec<String> {
        let mut paths = [files_in(root, ACTIVE, &[".yaml"]), files_in(root, BANK, &[".md"])].concat();
        paths.extend((self.keeps_runs && root.join(CONFIG).is_file()).then(|| CONFIG.into()));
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
        let grown = self.growing_folders().iter().flat_map(|(folder, endings)| files_in(root, folder, endings));
        self.standing_files(root).into_iter().chain(grown).filter(|path| self.file(path).is_some()).collect()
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

    fn open_work_files(&self, root: &Path, state: &State<'_>) -> Vec<String> {
        let mut paths = self.standing_files(root);
        if self.keeps_runs {
            let of_tasks = tasks::open(state).into_iter().map(|task| task.id.run());
            let open: BTreeSet<RunId> = runs::open(state).into_iter().map(|run| run.id).chain(of_tasks).collect();
            paths.extend(open.iter().flat_map(|run| self.run_files(root, run)));
        }
        paths
    }

    fn growing_folders(&self) -> &'static [(&'static str, &'static [&'static str])] {
        const SNAPSHOTS: (&str, &[&str]) = (HISTORY, &[".yaml"]);
        if self.keeps_runs { &[SNAPSHOTS, (WORK, &[".md"])] } else { &[SNAPSHOTS] }
    }

    fn keeps_finished_work(&self) -> bool {
        self.keeps_runs
    }

    /// A snapshot is never edited, and a run's folder is finished when the run has ended.
    fn is_finished(&self, state: &State<'_>, path: &str) -> bool {
        match path.split_once('/') {
            Some((WORK, name)) => {
                name.parse().ok().and_then(|id| runs::get(state, &id)).is_some_and(|run| run.status.has_ended())
            }
            _ => true,
        }
    }

    fn run_files(&self, root: &Path, run: &RunId) -> Vec<String> {
        self.run_folder().map(|folder| files_in(root, &format!("{folder}/{run}"), &[".md"])).unwrap_or_default()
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
