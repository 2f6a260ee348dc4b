//! Telling what a person changed in a copy of a persona from what has evolved since that copy was made.

use super::registry::{self, Persona};
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Expertise, Fact, PersonaProfile};
use serde::{Deserialize, Serialize};

const KEPT: usize = 16;

/// The profiles that a persona had before its current one, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Former(Vec<PersonaProfile>);

impl Stored for Former {
    const TABLE: &str = "former-profiles";
}

/// Must run before the event changes the persona.
pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    if let Fact::PersonaDefined { persona: id, .. }
    | Fact::PersonaEvolved { persona: id, .. }
    | Fact::TrustChanged { persona: id, .. } = &event.fact
        && let Some(persona) = registry::get(state, id)
    {
        state.upsert(id, |Former(profiles)| {
            profiles.push(persona.profile);
            profiles.drain(..profiles.len().saturating_sub(KEPT));
        });
    }
}

/// The persona's current figures, with the copy's list of domains, and with each setting of the copy that the persona
/// never had at the time of that copy.
pub(super) fn merge(state: &State<'_>, persona: &Persona, copy: PersonaProfile) -> PersonaProfile {
    let (now, Former(mut then)) = (&persona.profile, state.get(&persona.id).unwrap_or_default());
    then.retain(|former| former.last_run == copy.last_run);
    let is_edit = |same: &dyn Fn(&PersonaProfile) -> bool| !then.is_empty() && !then.iter().any(same);
    let domain = |listed: &Expertise| {
        let Some(mut current) = now.domains.iter().find(|it| it.name == listed.name).cloned() else {
            return listed.clone();
        };
        let is_same = |it: &Expertise| it.name == listed.name && it.proficiency == listed.proficiency;
        if is_edit(&|former| former.domains.iter().any(is_same)) {
            current.proficiency = listed.proficiency;
        }
        current
    };
    let mut merged = PersonaProfile { domains: copy.domains.iter().map(domain).collect(), ..now.clone() };
    if is_edit(&|former| former.risk_tolerance == copy.risk_tolerance) {
        merged.risk_tolerance = copy.risk_tolerance;
    }
    if is_edit(&|former| former.trust == copy.trust) {
        merged.trust = copy.trust;
    }
    merged
}
