//! Old bytes order nothing. This tells them from an edit: by the versions that a path has held, by git, and by time.

use super::baseline::{Baseline, Fate};
use super::{Files, Snapshot};
use crate::dialects::{self, Kind, yaml};
use crate::{Result, git};
use daicho_journal::Seq;
use daicho_projections::Slot;
use daicho_projections::intake::{Age, Claim, Save};
use daicho_projections::queries::changes;
use std::time::{Duration, SystemTime};

/// A file that is this much older than daicho's last look was put back with its time, as by `cp -p` or `mv`. A smaller
/// gap may be a slow save, or another clock.
const BACKDATED: Duration = Duration::from_secs(60);
/// A launcher writes all its placeholders within this time.
const LAUNCH: Duration = Duration::from_secs(30);

/// How a version came to be seen.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sighting {
    AtItsPath,
    /// It was written to a file that had been replaced already, or has itself been replaced since.
    Displaced,
}

impl Files<'_> {
    /// Bytes from before this moment cannot be news: when the slot last changed, or else when the journal began.
    fn news_since(&self, kind: &Kind) -> Result<SystemTime> {
        let at = self.workspace.engine.read(|state, _| {
            let touch = match kind {
                Kind::Slot(slot) if !matches!(slot, Slot::Inbox(_) | Slot::Runs) => changes::touched(state, slot),
                _ => None,
            };
            state.event(touch.map_or(Seq(1), |touch| touch.changed.0)).map(|event| event.at)
        })?;
        Ok(at.unwrap_or_default().utc().into())
    }

    /// When the team's launcher began to write a placeholder into every worker's task and report, if it just has.
    fn launched_at(&self, saved: SystemTime) -> Option<SystemTime> {
        let slots = self
            .team
            .with_role(daicho_journal::Role::Worker)
            .flat_map(|name| [Slot::Task(name.clone()), Slot::Report(name.clone())]);
        let written = |slot: Slot| {
            let path = dialects::path(&self.team, &slot)?;
            let seen = Snapshot::of(&self.workspace.root.join(&path)).ok()??;
            let gap = seen.modified.duration_since(saved).unwrap_or_else(|earlier| earlier.duration());
            let claims = dialects::read(&self.team, &path, &seen.bytes, dialects::ReadMode::Edit).claims;
            (gap < LAUNCH && matches!(claims[..], [(_, Claim::Vacant(_))])).then_some(seen.modified)
        };
        slots.map(written).collect::<Option<Vec<SystemTime>>>()?.into_iter().min()
    }

    /// The age of what git wrote. `None` if git did not write it, or only gave back an edit that daicho has not seen.
    fn age_by_git(&self, save: &Save, seen: &Snapshot, baseline: &Baseline, kind: &Kind) -> Result<Option<Age>> {
        let is_recreated = seen.created.is_some_and(|created| Some(created) > baseline.last_look());
        // Every `send` looks at its sender's inbox, which is mostly saved in place.
        if matches!(kind, Kind::Slot(Slot::Inbox(_))) && !is_recreated {
            return Ok(None);
        }
        let (root, path) = (&self.workspace.root, &save.path);
        let file = git::SavedFile { root, path, bytes: &seen.bytes, modified: seen.modified, is_recreated };
        // Both sides of such a conflict are renderings, and git keeps them.
        if matches!(kind, Kind::Slot(_)) && yaml::has_conflict(&seen.bytes) && file.is_unmerged() {
            return Ok(Some(Age::Old));
        }
        let write = match file.git_write() {
            Ok(Some(write)) => write,
            Ok(None) => return Ok(None),
            // git gave no answer in time, so it may have written the file.
            Err(_) if save.is_blank() || baseline.fate_of(seen)?.is_some() => return Ok(Some(Age::Old)),
            Err(_) => return Ok(Some(Age::Stale)),
        };
        // Where hosts share a journal, what comes by git is another host's rendering.
        let is_old = save.is_blank()
            || baseline.fate_of(seen)?.is_some()
            || write.held_since <= self.news_since(kind)?
            || (write.is_checked_out && kind.is_live() && self.workspace.engine.is_shared());
        Ok(if is_old { Some(Age::Old) } else { write.is_checked_out.then_some(Age::Pulled) })
    }

    /// Sets the age of a save, and adds the claim of a fresh start if it is a launcher's.
    pub(super) fn date(&self, save: &mut Save, seen: &Snapshot, baseline: &Baseline, sighting: Sighting) -> Result<()> {
        let kind = Kind::of(&self.team, &save.path);
        let is_known = baseline.fate_of(seen)? == Some(Fate::Accepted);
        let is_backdated = baseline.last_look().is_some_and(|look| seen.modified + BACKDATED < look);
        // A file that orders nothing is only kept, in whatever version it has.
        let is_only_kept = !kind.is_live() && save.claims.iter().all(|(_, claim)| claim.is_setting());
        save.age = if is_only_kept {
            Age::Stale
        } else if sighting == Sighting::Displaced {
            if is_known { Age::Old } else { Age::Stale }
        } else if let Some(age) = self.age_by_git(save, seen, baseline, &kind)? {
            age
        } else if is_backdated && (is_known || save.is_blank()) {
            Age::Old
        } else if save.clears && save.is_blank() && baseline.is_known() {
            let launched = self.launched_at(seen.modified);
            if let (Some(at), Kind::Slot(slot)) = (launched, &kind) {
                save.claims.push((1, Claim::FreshStart { slot: slot.clone(), at: chrono::DateTime::from(at).into() }));
            }
            // A placeholder is the same each time that it is written.
            Age::Fresh
        } else if is_known || (is_backdated && kind.is_live() && seen.modified <= self.news_since(&kind)?) {
            Age::Repeated
        } else if kind.is_live() && baseline.is_known() {
            Age::Fresh
        } else {
            Age::Stale
        };
        Ok(())
    }
}
