//! Importing files as history: what they show has happened, so no rule can refuse it. That is for a new journal, and
//! for one that has lost events which its files still show.

use super::baseline::{self, Baseline, Fate};
use super::{Files, Snapshot, save};
use crate::anchors::latest;
use crate::dialects::{self, Kind, ReadMode};
use crate::{Result, Workspace};
use daicho_journal::{Actor, AgentId, Seq, Team, Via};
use daicho_projections::work;
use daicho_projections::{DecisionContext, Slot, intake};
use std::path::Path;

/// Files with their bytes: history first, then the slots in the order in which work passes through them.
pub(crate) struct Found(Vec<(String, Snapshot)>);

impl Found {
    pub fn below(root: &Path, team: &Team) -> Result<Found> {
        let (mut paths, slots) = (dialects::all_files(root, team), dialects::slots(team));
        let first_report = slots.iter().position(|slot| matches!(slot, Slot::Report(_)));
        paths.sort_by_cached_key(|path| match Kind::of(team, path) {
            Kind::Slot(slot) => (slots.iter().position(|known| *known == slot), 1),
            Kind::ExtraReport(_) => (first_report, 0),
            _ => (None, 0),
        });
        paths.sort_by_cached_key(|path| dialects::import_order(team, path));
        let read = |path: String| Snapshot::of(&root.join(&path)).map(|seen| Some((path, seen?))).transpose();
        paths.into_iter().filter_map(read).collect::<Result<_>>().map(Found)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The context's actor must come by [`Via::Import`].
    pub fn take(&self, ctx: &mut DecisionContext<'_>, team: &Team) {
        for (path, seen) in &self.0 {
            intake::take(ctx, save(team, path, &seen.bytes, ReadMode::Adopting));
        }
        intake::conclude_adoption(ctx);
    }

    /// Notes that each file is, as found, what the journal holds.
    pub fn settle(&self, files: &Files<'_>) -> Result<()> {
        let settle = |(path, seen): &(String, Snapshot)| {
            let mut baseline = Baseline::lock(&files.folder, path)?;
            baseline.remember_save(seen, Fate::Accepted)?;
            baseline.settle(seen.fingerprint, Seq::default())
        };
        self.0.iter().try_for_each(settle)
    }
}

/// Says so if this host has rendered files from an event that the journal no longer holds. SQLite drops a damaged
/// write-ahead log without a word, and an older copy may have been put in the journal's place.
pub fn lost_events(workspace: &Workspace) -> Result<Option<String>> {
    // A replica that lags is behind the files too.
    if workspace.engine.is_shared() {
        return Ok(None);
    }
    let mark = baseline::mark(&super::folder(workspace));
    let is_held = mark.seq == Seq::default() || workspace.engine.hash_of(mark.seq)?.is_some_and(|it| mark.fits(&it));
    Ok((!is_held)
        .then(|| format!("the journal has lost its last events: its files were written from event {}", mark.seq)))
}

impl Files<'_> {
    /// Imports, as history, those of the files that `are_history` and that differ from what the journal gives.
    fn adopt(&mut self, are_history: impl Fn(&str, &Snapshot) -> bool) -> Result<()> {
        let (mut found, mut ahead) = (Found(Vec::new()), Found(Vec::new()));
        for (path, seen) in Found::below(&self.workspace.root, &self.team)?.0 {
            if are_history(&path, &seen) && Kind::of(&self.team, &path) != Kind::Slot(Slot::Board) {
                let is_known = self.project(&path)?.0.is_some_and(|known| known == seen.bytes);
                if is_known { &mut found } else { &mut ahead }.0.push((path, seen));
            }
        }
        if !ahead.is_empty() {
            let actor = Actor::new(AgentId::operator(), Via::Import);
            let ((), events) = self.workspace.engine.transact(actor, |ctx| ahead.take(ctx, &self.team))?;
            self.pass.events.extend(events);
        }
        found.settle(self).and(ahead.settle(self))
    }

    /// For a journal that is known to end before its files.
    pub(crate) fn adopt_all(&mut self) -> Result<()> {
        self.adopt(|_, _| true)
    }

    /// If events are lost, imports what daicho had written from them, before that is written over.
    pub(super) fn recover(&mut self) -> Result<()> {
        let workspace = self.workspace;
        // A replica may lag, so on a shared store it is left to `verify`.
        let checkpoint = || if workspace.engine.is_shared() { Ok(None) } else { latest::loss(workspace) };
        if !self.is_recovered && (lost_events(workspace)?.is_some() || checkpoint()?.is_some()) {
            // Another process may have recovered them meanwhile.
            let _alone = workspace.take_turn("recovery")?;
            if let Some(cause) = lost_events(workspace)? {
                let folder = self.folder.clone();
                // Anything else is an edit, which the rules still judge.
                self.adopt(|path, seen| baseline::matches(&folder, path, seen.fingerprint))?;
                self.warn_of_loss(&cause)?;
            } else if let Some(loss) = checkpoint()? {
                // The baselines have gone back with the journal, so they cannot tell an edit from what was written.
                self.adopt_all()?;
                self.warn_of_loss(&loss.cause)?;
            }
        }
        self.is_recovered = true;
        Ok(())
    }

    /// From here on the warning stands for the loss, and the files and the checkpoint follow the journal as it is.
    pub(crate) fn warn_of_loss(&mut self, cause: &str) -> Result<()> {
        let (folder, summary) = (self.folder.clone(), format!("{cause}. What the files still show is imported again"));
        let (raised, events) =
            self.workspace.engine.transact(Actor::system(), |ctx| work::warn_of_loss(ctx, summary))?;
        raised?;
        self.pass.events.extend(events);
        for path in self.projected_paths()? {
            if baseline::exists(&folder, &path) {
                Baseline::lock(&folder, &path)?.forget_rendering()?;
            }
            self.revisit.insert(path);
        }
        latest::reset(self.workspace)?;
        baseline::set_mark(&folder, Seq::default(), None)
    }
}
