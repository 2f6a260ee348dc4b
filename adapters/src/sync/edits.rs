//! From the files to the journal: finding what was edited, and taking it in.

use super::baseline::{self, Baseline};
use super::personas::{self, Shelved};
use super::{Files, Scope, Snapshot, displaced, order, queue_files, save, snapshot};
use crate::Result;
use crate::dialects::{self, Kind};
use crate::error::At;
use daicho_journal::{Actor, AgentId, Role, Seq, Via};
use daicho_projections::intake::{self, Claim};
use daicho_projections::reviews::Lane;
use daicho_projections::slots::{self, Slot};
use daicho_projections::{captures, warnings};
use std::fs;

impl Files<'_> {
    fn paths(&self, scope: &Scope<'_>) -> Vec<String> {
        let team = &self.team;
        let mut slots = dialects::slots(team);
        let mut others = Vec::new();
        let has_queue = slots.iter().any(|slot| dialects::path(team, slot).is_some());
        // A dialect without slots has a file for each item, and any of them may matter.
        let scope = if has_queue || matches!(scope, Scope::WrittenBy(_)) { scope } else { &Scope::Everything };
        let reports = || if has_queue { queue_files(&self.workspace.root, "queue/reports") } else { Vec::new() };
        match scope {
            Scope::WrittenBy(agent) => {
                let role = team.agent(agent).map(|agent| agent.role);
                slots.retain(|slot| match slot {
                    Slot::Inbox(owner) | Slot::Report(owner) => owner == *agent,
                    Slot::Task(owner) => owner == *agent || role == Some(Role::Lead),
                    Slot::Runs => matches!(role, Some(Role::Lead | Role::Manager)),
                    Slot::Request(Lane::Plan | Lane::Result) => role == Some(Role::Lead),
                    _ => role == Some(Role::Reviewer),
                });
                if matches!(role, Some(Role::Worker | Role::Reviewer)) {
                    others
                        .extend(reports().into_iter().filter(|path| dialects::agent_in(path).as_ref() == Some(agent)));
                }
            }
            Scope::Work => others.extend(reports()),
            Scope::Everything => others.extend(snapshot::in_folders(&self.workspace.root, team)),
        }
        // Such files pile up, so short of a full pass only new ones are looked at.
        others.retain(|path| matches!(scope, Scope::Everything) || !baseline::exists(&self.folder, path));
        let mut paths: Vec<String> = slots.iter().filter_map(|slot| dialects::path(team, slot)).collect();
        others.retain(|path| !paths.contains(path));
        paths.extend(others);
        paths
    }

    /// Takes the edits in `scope` into the journal, in the order in which they were saved.
    pub fn take_in(&mut self, scope: Scope<'_>) {
        let recovered = self.recover();
        self.or_note(recovered);
        self.bring_back_queue();
        let (root, team) = (&self.workspace.root, &self.team);
        let shelved = matches!(scope, Scope::Work).then(|| Shelved::now(root)).filter(|it| !it.is_noted(&self.folder));
        let of_personas = match scope {
            Scope::WrittenBy(_) => Ok(Vec::new()),
            Scope::Work => {
                self.workspace.engine.read(|state, _| personas::on_disk(root, team, Some(state), shelved.is_some()))
            }
            Scope::Everything => Ok(personas::on_disk(root, team, None, true)),
        };
        let of_personas = self.or_note(of_personas.map_err(Into::into));
        self.take_in_paths([of_personas, self.paths(&scope)].concat());
        shelved.filter(|_| self.pass.failures.is_empty()).inspect(|shelved| shelved.note(&self.folder));
        let swept = self.sweep(!matches!(scope, Scope::WrittenBy(_)));
        self.or_note(swept);
    }

    fn take_in_paths(&mut self, paths: Vec<String>) {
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
        edited.sort_by_cached_key(|(modified, path)| (order(&self.team, path), *modified, !closing.contains(path)));
        for (_, path) in edited {
            let taken =
                Baseline::lock(&self.folder, &path).and_then(|mut baseline| self.look(&path, &mut baseline, true));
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
            Some((dialects::read(&self.team, &path, &seen.bytes, false).claims, path))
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

    /// Reads a file under its lock and takes it in if it was edited. `patient` waits a moment for a save under way.
    pub(super) fn look(&mut self, path: &str, baseline: &mut Baseline, patient: bool) -> Result<Option<Snapshot>> {
        let file = self.workspace.root.join(path);
        let Some(mut seen) = Snapshot::of(&file)? else { return Ok(None) };
        if baseline.is(seen.fingerprint) || Kind::of(&self.team, path) == Kind::Slot(Slot::Board) {
            return Ok(Some(seen));
        }
        seen = match Snapshot::settled(&file, patient)? {
            Some(seen) if !seen.in_flight => seen,
            unfinished => return Ok(unfinished),
        };
        let fresh = baseline.is_known();
        if self.absorb(path, &seen.bytes, fresh, fresh && !baseline.has_been(seen.fingerprint))? {
            baseline.settle(seen.fingerprint, Seq::default())?;
        }
        Ok(Some(seen))
    }

    /// Takes one version of a file into the journal. False if it is no edit, being empty or cut short.
    /// `follows` says that it was saved over the version last seen, and `new` that it is not an earlier one again.
    fn absorb(&mut self, path: &str, bytes: &[u8], follows: bool, new: bool) -> Result<bool> {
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
        if matches!(kind, Kind::Slot(Slot::Inbox(_) | Slot::Runs)) {
            // What was archived since the last look must not be put back.
            let mut archives = queue_files(&self.workspace.root, dialects::ARCHIVE);
            archives.retain(|path| !baseline::exists(&self.folder, path));
            archives.extend((kind == Kind::Slot(Slot::Runs)).then(|| dialects::RUN_ARCHIVE.into()));
            self.take_in_paths(archives);
        }
        let mut save = save(&self.team, path, bytes, false);
        // A placeholder is the same every time it is written.
        let clears = |claim: &Claim| matches!(claim, Claim::Vacant(_)) || *claim == Claim::RunList(Vec::new());
        let is_placeholder = save.claims.iter().all(|(_, claim)| clears(claim));
        save.fresh = save.readable && kind.is_live() && if is_placeholder { follows } else { new };
        self.allow_for_lag(&kind, &mut save)?;
        let actor = Actor::new(save.author.clone(), Via::File);
        let (_, events) = self.workspace.engine.transact(actor, |ctx| intake::take(ctx, save))?;
        self.pass.events.extend(events);
        Ok(true)
    }

    /// Takes in what was written to a file after it was last looked at. The caller holds the lock of its path.
    pub(super) fn take_late_write(&mut self, displaced: &displaced::Displaced) -> Result<bool> {
        let Some(late) = displaced.late_write()? else { return Ok(false) };
        if Kind::of(&self.team, &displaced.path) == Kind::Slot(Slot::Board) {
            let file = self.workspace.root.join(&displaced.path);
            fs::write(&file, &late.bytes).at(&file)?;
        } else {
            self.absorb(&displaced.path, &late.bytes, false, false)?;
        }
        displaced.note_seen(late.fingerprint)?;
        Ok(true)
    }

    /// Looks at the files that were replaced lately, and removes the old ones. Unless `thorough`, once a second.
    fn sweep(&mut self, thorough: bool) -> Result<()> {
        for displaced in displaced::due(&self.folder, thorough)? {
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

    /// Lets go of a broken file that was deleted or has been replaced, and of an extra file that was taken out of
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
                let filled = slots::touched(state, &slot).map(|touch| touch.filled).unwrap_or_default();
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
