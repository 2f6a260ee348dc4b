//! Importing one version of one file.

use super::age::Sighting;
use super::baseline::{self, Baseline, Fate};
use super::{Files, Snapshot, save};
use crate::Result;
use crate::dialects::{self, Kind, ReadMode, yaml};
use daicho_journal::{Actor, Verdict, Via};
use daicho_projections::Slot;
use daicho_projections::intake::{self, Age, Claim, Taken};
use std::collections::HashSet;

/// The lines of a save that are not in the file as daicho would write it.
fn typed(saved: &[u8], projected: &[u8]) -> String {
    let (saved, projected) = (yaml::text(saved), yaml::text(projected));
    let known: HashSet<&str> = projected.lines().collect();
    saved.lines().filter(|line| !known.contains(line) && !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
}

impl Files<'_> {
    /// False if it is no edit, being empty or cut short.
    pub(super) fn import_version(
        &mut self,
        path: &str,
        seen: &Snapshot,
        baseline: &mut Baseline,
        sighting: Sighting,
    ) -> Result<bool> {
        let (bytes, projected) = (&seen.bytes, self.project(path)?.0.unwrap_or_default());
        let cut_short = projected.starts_with(bytes) && projected.len() > bytes.len() + 1 && !bytes.ends_with(b"\n");
        if bytes.trim_ascii().is_empty() || cut_short {
            return Ok(false);
        }
        if projected == *bytes {
            return baseline.remember_save(seen, Fate::Accepted).map(|()| true);
        }
        let (root, kind) = (&self.workspace.root, Kind::of(&self.team, path));
        let mut save = save(&self.team, path, bytes, ReadMode::Edit);
        if let Some(family) = dialects::family_of(&self.team, path) {
            save.claims.extend(family.claim_by_origin(root, path, bytes).map(|claim| (1, claim)));
            if let Kind::Slot(slot) = &kind {
                // What was archived since the last look must not be put back.
                let is_new =
                    |path: &str| family.kind(&self.team, path).is_some() && !baseline::exists(&self.folder, path);
                self.import_paths(family.archives(root, slot, &is_new));
            }
        }
        save.typed = typed(bytes, &projected);
        self.date(&mut save, seen, baseline, sighting)?;
        self.allow_for_lag(&kind, &mut save)?;
        if let Kind::Slot(Slot::Verdict(lane)) = kind
            && self.workspace.engine.read(|state, _| dialects::is_request_unreadable(state, &self.team, lane))?
        {
            // It sends back a request that opened no round, so there is nothing to record but the file.
            save.claims
                .retain(|(_, claim)| !matches!(claim, Claim::Verdict(it) if it.answer.verdict == Verdict::Revise));
        }
        let is_new = !matches!(save.age, Age::Old | Age::Repeated);
        let actor = Actor::new(save.author.clone(), Via::File);
        let (taken, events) = self.workspace.engine.transact(actor, |ctx| intake::take(ctx, save))?;
        self.pass.events.extend(events);
        match taken {
            Taken::Whole if is_new => baseline.remember_save(seen, Fate::Accepted)?,
            Taken::Undone if is_new => baseline.remember_save(seen, Fate::Rejected)?,
            _ => {}
        }
        Ok(true)
    }
}
