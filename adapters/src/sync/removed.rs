//! Forgetting files that are gone, and the warnings about what they held.

use super::{Files, baseline};
use crate::Result;
use crate::dialects::{self, Dialect, Kind, ReadMode};
use daicho_journal::Actor;
use daicho_projections::State;
use daicho_projections::intake::{self, captures};
use daicho_projections::queries::changes;
use daicho_projections::work::resolve_file_warning;
use daicho_projections::work::warnings::{self, Warning};

impl Files<'_> {
    /// The broken files that were deleted or have been replaced, and the extra files that were taken out of a folder
    /// that is still there.
    fn removed(&self, state: &State<'_>, open: &[Warning]) -> Vec<String> {
        let is_gone = |file: &captures::Captured| {
            let place = self.workspace.root.join(&file.path);
            // A file that this host has never had is another host's.
            let is_own = !self.workspace.engine.is_shared() || baseline::exists(&self.folder, &file.path);
            let deleted = is_own && !place.exists() && place.parent().is_some_and(|folder| folder.exists());
            let kind = Kind::of(&self.team, &file.path);
            let Kind::Slot(slot) = kind else { return deleted && (!kind.is_live() || file.broken.is_some()) };
            let filled = changes::touched(state, &slot).map(|touch| touch.filled).unwrap_or_default();
            let is_warned_of = open.iter().any(|warning| warning.path.as_ref() == Some(&file.path));
            file.broken.is_some_and(|broken| deleted || (filled.outdates(broken.seq) && is_warned_of))
        };
        captures::all(state).into_iter().filter(is_gone).map(|file| file.path).collect()
    }

    /// Whether a warning is about a version of a slot's file that a later occupant has replaced.
    fn is_overtaken(&self, state: &State<'_>, warning: &Warning) -> Option<bool> {
        let path = warning.path.as_ref()?;
        let Kind::Slot(slot) = Kind::of(&self.team, path) else { return None };
        let capture = captures::get(state, path).filter(|file| file.broken.is_none())?.accepted?;
        changes::touched(state, &slot).filter(|touch| touch.filled.outdates(capture.seq))?;
        let bytes = dialects::project(state, &self.team, self.workspace.engine.phrases(), path)?;
        let cause = state.content(warning.raised.seq).text?;
        Some(dialects::read(&self.team, path, &bytes, ReadMode::Edit).findings.iter().all(|found| found.cause != cause))
    }

    pub(super) fn forget_removed(&mut self) -> Result<()> {
        let (gone, overtaken) = self.workspace.engine.read(|state, _| {
            let mut open = warnings::open(state);
            let gone = self.removed(state, &open);
            open.retain(|warning| self.is_overtaken(state, warning) == Some(true));
            (gone, open)
        })?;
        if !gone.is_empty() || !overtaken.is_empty() {
            let ((), events) = self.workspace.engine.transact(Actor::system(), |ctx| {
                overtaken.iter().for_each(|warning| resolve_file_warning(ctx, &warning.id));
                for path in &gone {
                    let is_settings = Dialect::of(&self.team).settings_file() == Some(path);
                    if is_settings { intake::remove_settings(ctx, path) } else { intake::remove(ctx, path) }
                }
            })?;
            self.pass.events.extend(events);
            self.revisit.extend(gone);
        }
        Ok(())
    }
}
