//! Gives a stored team the defaults of the running release, by an event that comes before its next write.

use super::sources::Backing;
use super::{Batch, Engine};
use crate::Result;
use daicho_journal::{Actor, Fact, Team, Timestamp};
use daicho_projections::queries::changes;
use daicho_projections::{DecisionContext, Slot, State, team};

/// With a digest of the defaults, the key of the `seq` of the configuration that was last compared with them.
/// It is outside the keys of the folded state.
const CHECKED: &str = "!defaults ";

/// What a release supplies for the settings that a configuration leaves out.
pub trait Defaults: Send {
    /// Differs between releases whose defaults may differ.
    fn digest(&self) -> String;

    /// The team that the text of a `recorded` configuration describes now. `None` if that cannot be told.
    fn resolve(&self, text: &str, recorded: &Team) -> Option<Team>;
}

impl Engine {
    pub fn with_defaults(self, defaults: impl Defaults + 'static) -> Engine {
        Engine { defaults: Some(Box::new(defaults)), ..self }
    }
}

impl Batch<'_> {
    /// Records the configuration again if its text now describes another team.
    pub(super) fn apply_defaults(&mut self, defaults: &dyn Defaults) -> Result<()> {
        let (store, key) = (self.engine.store(), format!("{CHECKED}{}", defaults.digest()));
        let backing = Backing::stored(store);
        let touch = changes::touched(&State::new(&backing), &Slot::Team);
        backing.check()?;
        let Some(mut seq) = touch.map(|touch| touch.changed.0) else { return Ok(()) };
        let checked = store.value(&key)?;
        if checked == Some(seq.to_string()) {
            return Ok(());
        }
        let Some(event) = store.record(seq)?.map(|record| record.event()).transpose()? else { return Ok(()) };
        // Two releases that share a journal each apply their defaults once, and do not take turns for ever.
        let is_from_another_release = checked.is_some() && event.actor.name.is_system();
        if let (Fact::TeamConfigured { team: recorded }, Some(text)) = (&event.fact, &event.content.text)
            && !is_from_another_release
            && let Some(team) = defaults.resolve(text, recorded).filter(|team| team != &**recorded)
        {
            let configure = |ctx: &mut DecisionContext<'_>| {
                team::configure(ctx, team, text);
                Ok(())
            };
            let ((), events) = self.try_command(Actor::system(), Timestamp::now(), configure)?;
            seq = events.first().map_or(seq, |event| event.seq);
        }
        Ok(store.set_value(&key, Some(&seq.to_string()))?)
    }
}
