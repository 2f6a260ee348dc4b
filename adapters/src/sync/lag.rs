//! A file that was saved before its host had rendered another host's change is an old copy, whatever its baseline says.

use super::{Files, baseline};
use crate::Result;
use crate::dialects::Kind;
use daicho_projections::Slot;
use daicho_projections::intake::{Age, Claim, Save};
use daicho_projections::queries::changes;

impl Files<'_> {
    /// The slot that a file goes by, if another host has put something there that this one has not rendered yet.
    fn lagging(&self, kind: &Kind) -> Result<Option<Slot>> {
        let engine = &self.workspace.engine;
        let (Kind::Slot(slot), true) = (kind, engine.is_shared()) else { return Ok(None) };
        // A verdict answers whatever its request's file shows.
        let shown = if let Slot::Verdict(lane) = slot { Slot::Request(*lane) } else { slot.clone() };
        let holds_texts = matches!(shown, Slot::Runs | Slot::Task(_) | Slot::Item(..));
        let touch = engine.read(|state, _| changes::touched(state, &shown))?;
        let last = touch.map(|touch| if holds_texts { touch.changed.0 } else { touch.filled.0 });
        let last = last.filter(|last| self.pass.events.iter().all(|own| own.seq != *last));
        Ok((last > Some(baseline::mark(&self.folder).seq)).then_some(shown))
    }

    pub(super) fn allow_for_lag(&self, kind: &Kind, save: &mut Save) -> Result<()> {
        if let Some(lagging) = self.lagging(kind)? {
            save.age = if save.age == Age::Fresh { Age::Stale } else { save.age };
            // It answers what this host showed, and stands for the request's slot as it was then.
            let verdicts = save.claims.iter_mut().filter(|(_, claim)| matches!(claim, Claim::Verdict(_)));
            verdicts
                .filter(|_| matches!(lagging, Slot::Request(_)))
                .for_each(|(_, claim)| *claim = Claim::Vacant(lagging.clone()));
        }
        Ok(())
    }
}
