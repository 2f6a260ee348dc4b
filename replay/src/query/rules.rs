//! Runs the rule table over the past.

use crate::engine::sources::Backing;
use crate::{Engine, Result};
use daicho_journal::{Access, AgentId, Kind, Seq, Team, Transaction};
use daicho_projections::team::roster;
use daicho_projections::{Violation, rules};

/// A stored event that a rule would have refused.
pub struct PastViolation {
    pub seq: Seq,
    pub actor: AgentId,
    pub violation: Violation,
}

impl Engine {
    /// The events up to `until` or the head that the rules of `present` would refuse. Each is judged against the state
    /// and the roster of its time. As in a refusal, what one command breaks at several steps is named once.
    pub fn past_violations(&self, present: &Team, until: Option<Seq>) -> Result<Vec<PastViolation>> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let (mut found, mut team) = (Vec::<PastViolation>::new(), None);
        // The last event of the command that was last found at fault, and where its findings start.
        let mut command = (Seq::default(), 0);
        let backing = Backing::scratch(self.store());
        backing.fold_showing(None, until.unwrap_or(self.head()?), |state, record, event| {
            let then = team.get_or_insert_with(|| rules::under_rules_of(present, roster::team(state)));
            for violation in rules::refusals(state, then, event) {
                if event.seq > command.0 {
                    command = (record.header()?.end, found.len());
                }
                if found[command.1..].iter().all(|known| known.violation != violation) {
                    found.push(PastViolation { seq: event.seq, actor: event.actor.name.clone(), violation });
                }
            }
            team.take_if(|_| {
                matches!(event.fact.tag(), Kind::TeamConfigured | Kind::PersonaDefined | Kind::PersonaRetired)
            });
            Ok(())
        })?;
        Ok(found)
    }
}
