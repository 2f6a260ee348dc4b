//! From the files to the journal: finding what was edited.

use super::age::Sighting;
use super::baseline::{self, Baseline};
use super::displaced::Sweep;
use super::snapshot::Wait;
use super::{Files, Scope, Snapshot, displaced};
use crate::Result;
use crate::dialects::{self, Dialect, Kind, ReadMode};
use crate::error::At;
use daicho_journal::{AgentId, Role, RunId, Seq};
use daicho_projections::intake::Claim;
use daicho_projections::work::tasks;
use daicho_projections::{Lane, Shelf, Slot};
use std::collections::BTreeSet;
use std::io::Write;
use std::iter;

impl Files<'_> {
    /// The slots' files that `scope` covers, and the new reports beside them.
    fn slot_paths(&self, scope: &Scope<'_>) -> Vec<String> {
        let (team, root) = (&self.team, &self.workspace.root);
        let reports = |author| Dialect::of(team).families().flat_map(|family| family.reports(root, author)).collect();
        let mut slots = dialects::slots(team);
        let mut others: Vec<String> = match scope {
            Scope::WrittenBy(agent) => {
                let role = team.agent(agent).map(|agent| agent.role);
                slots.retain(|slot| match slot {
                    Slot::Inbox(owner) | Slot::Report(owner) => owner == *agent,
                    Slot::Task(owner) => owner == *agent || role == Some(Role::Lead),
                    Slot::Runs => matches!(role, Some(Role::Lead | Role::Manager)),
                    Slot::Request(Lane::Plan | Lane::Result) => role == Some(Role::Lead),
                    _ => role == Some(Role::Reviewer),
                });
                if matches!(role, Some(Role::Worker | Role::Reviewer)) { reports(Some(*agent)) } else { Vec::new() }
            }
            Scope::Work | Scope::Run(_) | Scope::Naming(_) => reports(None),
            Scope::Everything => Vec::new(),
        };
        let mut paths: Vec<String> = slots.iter().filter_map(|slot| dialects::path(team, slot)).collect();
        others.retain(|path| {
            !paths.contains(path) && dialects::family_of(team, path).is_some() && !baseline::exists(&self.folder, path)
        });
        paths.extend(others);
        paths
    }

    /// The other files that open work, or `run`, may depend on.
    fn work_paths(&self, run: Option<&RunId>) -> Result<Vec<String>> {
        let (root, families) = (&self.workspace.root, || Dialect::of(&self.team).families());
        let mut paths: BTreeSet<String> = self.workspace.engine.read(|state, _| {
            let open = families().flat_map(|family| family.open_work_files(root, state));
            open.chain(self.unfinished_files(state)).collect()
        })?;
        paths.extend(run.iter().flat_map(|run| families().flat_map(|family| family.run_files(root, run))));
        Ok(paths.into_iter().filter(|path| dialects::family_of(&self.team, path).is_some()).collect())
    }

    /// Those of open work, and of the tasks, reviews and runs that `words` name.
    fn named_paths(&self, words: &[String]) -> Result<Vec<String>> {
        let (mut paths, root) = (self.work_paths(None)?, &self.workspace.root);
        let families = || Dialect::of(&self.team).families().filter(|family| family.keeps_finished_work());
        if families().next().is_none() {
            return Ok(paths);
        }
        let named = self.workspace.engine.read(|state, _| {
            let mut found = BTreeSet::new();
            for word in words {
                let task = iter::once(word.as_str())
                    .chain(word.rsplit_once(".r").map(|(subject, _)| subject))
                    .find_map(|name| {
                        name.parse().map_or_else(|_| tasks::named(state, name).pop(), |id| tasks::get(state, &id))
                    });
                let run = task.as_ref().map(|task| task.id.run()).or(word.parse().ok());
                for family in families() {
                    found.extend(task.iter().flat_map(|task| family.item_paths(state, Shelf::Task, task.id.as_str())));
                    found.extend(run.iter().flat_map(|run| family.run_files(root, run)));
                }
            }
            found
        })?;
        let known = BTreeSet::from_iter(paths.clone());
        paths.extend(named.difference(&known).filter(|path| dialects::family_of(&self.team, path).is_some()).cloned());
        Ok(paths)
    }

    /// Imports the edits in `scope` into the journal, in the order in which they were saved.
    pub fn import_edits(&mut self, scope: Scope<'_>) {
        let recovered = self.recover();
        self.or_note(recovered);
        self.bring_back_queue();
        if !matches!(scope, Scope::WrittenBy(_)) {
            // The repository may be younger than the journal. A sandbox cannot write there.
            let _ = crate::git::shelter(&self.workspace.private());
        }
        let others = match scope {
            Scope::WrittenBy(_) => Ok(Vec::new()),
            Scope::Work => self.work_paths(None),
            Scope::Run(run) => self.work_paths(Some(run)),
            Scope::Naming(words) => self.named_paths(words),
            Scope::Everything => Ok(dialects::all_files(&self.workspace.root, &self.team)),
        };
        let (mut paths, mut others) = (self.slot_paths(&scope), self.or_note(others));
        others.retain(|path| !paths.contains(path));
        paths.extend(others);
        self.import_paths(paths);
        let swept = self.sweep(if matches!(scope, Scope::WrittenBy(_)) { Sweep::OnceASecond } else { Sweep::Now });
        self.or_note(swept);
    }

    pub(super) fn import_paths(&mut self, paths: Vec<String>) {
        let mut edited = Vec::new();
        for path in paths {
            let seen = Snapshot::of(&self.workspace.root.join(&path));
            let is_edit = |seen: &Snapshot| !baseline::matches(&self.folder, &path, seen.fingerprint);
            if let Some(seen) = seen.map(|seen| seen.filter(is_edit)).transpose() {
                edited.extend(self.or_note(seen.map(|seen| Some((seen.modified, path)))));
            }
        }
        // Saves that come in quick succession can have the same time.
        let closing = if edited.len() > 1 { self.closing_reports(&edited) } else { Vec::new() };
        edited.sort_by_cached_key(|(modified, path)| {
            (dialects::import_order(&self.team, path), *modified, !closing.contains(path))
        });
        for (_, path) in edited {
            let taken = Baseline::lock(&self.folder, &path)
                .and_then(|mut baseline| self.look(&path, &mut baseline, Wait::ForSave));
            self.or_note(taken);
            self.revisit.insert(path);
        }
    }

    /// The edited reports that end a task whose slot has been rewritten too, and so must have come first.
    fn closing_reports<T>(&self, edited: &[(T, String)]) -> Vec<String> {
        let claims = |slot: Slot| {
            let path =
                dialects::path(&self.team, &slot).filter(|path| edited.iter().any(|(_, other)| other == path))?;
            let seen = Snapshot::of(&self.workspace.root.join(&path)).ok()??;
            Some((dialects::read(&self.team, &path, &seen.bytes, ReadMode::Edit).claims, path))
        };
        let closing = |agent: &AgentId| {
            let ((reported, path), (assigned, _)) =
                (claims(Slot::Report(agent.clone()))?, claims(Slot::Task(agent.clone()))?);
            let comes_first = self.workspace.engine.read(|state, _| {
                let names_shown =
                    |claims: &[(u32, Claim)]| claims.iter().any(|(_, claim)| claim.is_about_slot_of(state, agent));
                names_shown(&reported) && !names_shown(&assigned)
            });
            comes_first.ok()?.then_some(path)
        };
        self.team.agents.iter().filter_map(|agent| closing(&agent.name)).collect()
    }

    /// Reads a file under its lock, and imports it if it was edited.
    pub(super) fn look(&mut self, path: &str, baseline: &mut Baseline, wait: Wait) -> Result<Option<Snapshot>> {
        let file = self.workspace.root.join(path);
        let Some(mut seen) = Snapshot::of(&file)? else { return Ok(None) };
        if baseline.is(seen.fingerprint) || Kind::of(&self.team, path) == Kind::Slot(Slot::Board) {
            return Ok(Some(seen));
        }
        seen = match Snapshot::settled(&file, wait)? {
            Some(seen) if !seen.in_flight => seen,
            unfinished => return Ok(unfinished),
        };
        if self.import_version(path, &seen, baseline, Sighting::AtItsPath)? {
            baseline.settle(seen.fingerprint, Seq::default())?;
        }
        Ok(Some(seen))
    }

    /// Imports what was written to a file after it was last looked at.
    pub(super) fn take_late_write(
        &mut self,
        displaced: &displaced::Displaced,
        baseline: &mut Baseline,
    ) -> Result<bool> {
        let Some(late) = displaced.late_write()? else { return Ok(false) };
        if Kind::of(&self.team, &displaced.path) == Kind::Slot(Slot::Board) {
            let file = self.workspace.root.join(&displaced.path);
            self.workspace.privacy().create_file(&file)?.write_all(&late.bytes).at(&file)?;
        } else {
            self.import_version(&displaced.path, &late, baseline, Sighting::Displaced)?;
        }
        displaced.note_seen(late.fingerprint)?;
        Ok(true)
    }

    /// Looks at the files that were replaced lately, and removes the old ones.
    fn sweep(&mut self, when: Sweep) -> Result<()> {
        for displaced in displaced::due(&self.folder, when)? {
            if displaced.may_have_changed() {
                let mut baseline = Baseline::lock(&self.folder, &displaced.path)?;
                if self.take_late_write(&displaced, &mut baseline)? {
                    self.revisit.insert(displaced.path);
                }
            } else {
                displaced.expire();
            }
        }
        Ok(())
    }

    /// Imports a version that was at a path for a moment, and has been replaced since.
    pub(super) fn take_glimpse(&mut self, path: &str, glimpse: &Snapshot) -> Result<()> {
        let mut baseline = Baseline::lock(&self.folder, path)?;
        let is_still_there =
            Snapshot::of(&self.workspace.root.join(path))?.is_some_and(|now| now.fingerprint == glimpse.fingerprint);
        if !is_still_there && !baseline.is(glimpse.fingerprint) && baseline.fate(glimpse.fingerprint)?.is_none() {
            self.import_version(path, glimpse, &mut baseline, Sighting::Displaced)?;
            self.revisit.insert(path.into());
        }
        Ok(())
    }
}
