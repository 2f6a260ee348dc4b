//! From the files to the journal: finding what was edited, and importing it.

use super::baseline::{self, Baseline};
use super::displaced::Sweep;
use super::history_stamp::HistoryStamp;
use super::snapshot::Wait;
use super::{Files, Scope, Snapshot, displaced, save};
use crate::Result;
use crate::dialects::{self, Dialect, Kind, ReadMode};
use crate::error::At;
use daicho_journal::{Actor, AgentId, Role, Seq, Via};
use daicho_projections::intake::{self, Claim, captures};
use daicho_projections::queries::changes;
use daicho_projections::work::warnings;
use daicho_projections::{Lane, Slot};
use std::fs;

/// How a saved version relates to the one that this host last saw at its path.
#[derive(Clone, Copy, PartialEq)]
enum Recency {
    /// It was saved over that one, and has not been seen before.
    NewVersion,
    /// It was saved over that one, and is an earlier version again.
    EarlierVersion,
    /// It is the first at its path, or was written to a file that had been replaced already.
    Unknown,
}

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
            Scope::Work => reports(None),
            Scope::Everything => Vec::new(),
        };
        let mut paths: Vec<String> = slots.iter().filter_map(|slot| dialects::path(team, slot)).collect();
        others.retain(|path| !paths.contains(path) && !baseline::exists(&self.folder, path));
        paths.extend(others);
        paths
    }

    /// Imports the edits in `scope` into the journal, in the order in which they were saved.
    pub fn import_edits(&mut self, scope: Scope<'_>) {
        let recovered = self.recover();
        self.or_note(recovered);
        self.bring_back_queue();
        let (root, team) = (&self.workspace.root, &self.team);
        let history = matches!(scope, Scope::Work).then(|| HistoryStamp::now(root, team));
        let new_history = history.filter(|stamp| !stamp.is_saved(&self.folder));
        let others = match scope {
            Scope::WrittenBy(_) => Ok(Vec::new()),
            Scope::Work => self.workspace.engine.read(|state, _| {
                let families = Dialect::of(team).families();
                families.flat_map(|family| family.open_work_files(root, state, new_history.is_some())).collect()
            }),
            Scope::Everything => Ok(dialects::all_files(root, team)),
        };
        let (mut paths, mut others) = (self.slot_paths(&scope), self.or_note(others.map_err(Into::into)));
        others.retain(|path| !paths.contains(path));
        paths.extend(others);
        self.import_paths(paths);
        if let Some(stamp) = new_history.filter(|_| self.pass.failures.is_empty()) {
            stamp.save(&self.folder);
        }
        let swept = self.sweep(if matches!(scope, Scope::WrittenBy(_)) { Sweep::OnceASecond } else { Sweep::Now });
        self.or_note(swept);
    }

    fn import_paths(&mut self, paths: Vec<String>) {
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
        let recency = match (baseline.is_known(), baseline.has_been(seen.fingerprint)) {
            (false, _) => Recency::Unknown,
            (true, true) => Recency::EarlierVersion,
            (true, false) => Recency::NewVersion,
        };
        if self.import_version(path, &seen.bytes, recency)? {
            baseline.settle(seen.fingerprint, Seq::default())?;
        }
        Ok(Some(seen))
    }

    /// Imports one version of a file into the journal. False if it is no edit, being empty or cut short.
    fn import_version(&mut self, path: &str, bytes: &[u8], recency: Recency) -> Result<bool> {
        let (projected, _) = self.project(path)?;
        let cut_short = projected
            .as_ref()
            .is_some_and(|whole| whole.starts_with(bytes) && whole.len() > bytes.len() + 1 && !bytes.ends_with(b"\n"));
        if projected.as_deref() == Some(bytes) {
            return Ok(true);
        }
        if bytes.trim_ascii().is_empty() || cut_short {
            return Ok(false);
        }
        let kind = Kind::of(&self.team, path);
        if let (Kind::Slot(slot), Some(family)) = (&kind, dialects::family_of(&self.team, path)) {
            // What was archived since the last look must not be put back.
            let archives = family.archives(&self.workspace.root, slot, &|path| !baseline::exists(&self.folder, path));
            self.import_paths(archives);
        }
        let mut save = save(&self.team, path, bytes, ReadMode::Edit);
        // A placeholder is the same every time it is written.
        let clears = |claim: &Claim| matches!(claim, Claim::Vacant(_)) || *claim == Claim::RunList(Vec::new());
        let is_placeholder = save.claims.iter().all(|(_, claim)| clears(claim));
        let is_current = recency == Recency::NewVersion || (is_placeholder && recency == Recency::EarlierVersion);
        save.fresh = save.readable && kind.is_live() && is_current;
        self.allow_for_lag(&kind, &mut save)?;
        let actor = Actor::new(save.author.clone(), Via::File);
        let (_, events) = self.workspace.engine.transact(actor, |ctx| intake::take(ctx, save))?;
        self.pass.events.extend(events);
        Ok(true)
    }

    /// Imports what was written to a file after it was last looked at. The caller holds the lock of its path.
    pub(super) fn take_late_write(&mut self, displaced: &displaced::Displaced) -> Result<bool> {
        let Some(late) = displaced.late_write()? else { return Ok(false) };
        if Kind::of(&self.team, &displaced.path) == Kind::Slot(Slot::Board) {
            let file = self.workspace.root.join(&displaced.path);
            fs::write(&file, &late.bytes).at(&file)?;
        } else {
            self.import_version(&displaced.path, &late.bytes, Recency::Unknown)?;
        }
        displaced.note_seen(late.fingerprint)?;
        Ok(true)
    }

    /// Looks at the files that were replaced lately, and removes the old ones.
    fn sweep(&mut self, when: Sweep) -> Result<()> {
        for displaced in displaced::due(&self.folder, when)? {
            if displaced.may_have_changed() {
                let _lock = Baseline::lock(&self.folder, &displaced.path)?;
                if self.take_late_write(&displaced)? {
                    self.revisit.insert(displaced.path);
                }
            } else {
                displaced.expire();
            }
        }
        Ok(())
    }

    /// Forgets a broken file that was deleted or has been replaced, and an extra file that was taken out of
    /// a folder that is still there.
    pub(super) fn forget_removed(&mut self) -> Result<()> {
        let (root, engine) = (&self.workspace.root, &self.workspace.engine);
        let gone = engine.read(|state, _| {
            let warned = |path: &str| warnings::open(state).iter().any(|warning| warning.path.as_deref() == Some(path));
            let mut files = captures::all(state);
            files.retain(|file| {
                let place = root.join(&file.path);
                // A file that this host has never had is another host's.
                let is_own = !engine.is_shared() || baseline::exists(&self.folder, &file.path);
                let deleted = is_own && !place.exists() && place.parent().is_some_and(|folder| folder.exists());
                let kind = Kind::of(&self.team, &file.path);
                let Kind::Slot(slot) = kind else { return deleted && (!kind.is_live() || file.broken.is_some()) };
                let filled = changes::touched(state, &slot).map(|touch| touch.filled).unwrap_or_default();
                file.broken.is_some_and(|broken| deleted || (filled.outdates(broken.seq) && warned(&file.path)))
            });
            files
        })?;
        if !gone.is_empty() {
            let ((), events) =
                engine.transact(Actor::system(), |ctx| gone.iter().for_each(|file| intake::remove(ctx, &file.path)))?;
            self.pass.events.extend(events);
            self.revisit.extend(gone.into_iter().map(|file| file.path));
        }
        Ok(())
    }
}
