//! The personas that there are, and who works as which.

use super::{settings, trust};
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::state::{State, Stored};
use crate::kernel::text::closest;
use crate::team::roster;
use daicho_journal::{AgentId, Decimal, Event, Fact, PersonaProfile, Seq, Team};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Persona {
    pub id: AgentId,
    pub profile: PersonaProfile,
    /// The event that holds its document.
    pub defined: Seq,
    /// Its latest evolution.
    pub evolved: Option<Seq>,
    /// The latest evolutions that hold anti-patterns which the document does not show.
    lessons: Vec<Seq>,
    /// Whether its figures have moved on from those in the document.
    pub outgrown: bool,
    /// Whether its trust was set after the document was written.
    pub trust_set: bool,
    /// It stands for a worker that was given no persona. It has figures, and no file, snapshot or few-shot.
    pub implied: bool,
}

impl Stored for Persona {
    const TABLE: &str = "persona";
}

impl Persona {
    pub fn name(&self, state: &State<'_>) -> String {
        state.content(self.defined).title.unwrap_or_else(|| self.id.to_string())
    }

    pub fn anti_patterns(&self, state: &State<'_>) -> Vec<String> {
        let mut patterns = state.content(self.defined).comments;
        for pattern in self.lessons.iter().flat_map(|seq| state.content(*seq).comments) {
            if !patterns.contains(&pattern) {
                patterns.push(pattern);
            }
        }
        patterns
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Retired(AgentId);

impl Stored for Retired {
    const TABLE: &str = "retired";
}

/// The figures that a worker starts with under its own name.
pub(super) fn untried() -> PersonaProfile {
    PersonaProfile {
        domains: Vec::new(),
        risk_tolerance: Decimal::rounded(0.5, 1),
        trust: trust::INITIAL,
        total_tasks: 0,
        successes: 0,
        fitness: None,
        last_run: None,
    }
}

fn define(state: &mut State<'_>, event: &Event, id: &AgentId, profile: PersonaProfile) {
    let persona = Persona {
        id: id.clone(),
        profile,
        defined: event.seq,
        evolved: get(state, id).and_then(|known| known.evolved),
        lessons: Vec::new(),
        outgrown: matches!(event.fact, Fact::PersonaDefined { outdated: true, .. }),
        trust_set: false,
        implied: matches!(event.fact, Fact::PersonaImplied { .. }),
    };
    state.put(id, &persona);
    state.remove::<Retired>(id);
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::PersonaDefined { persona: id, profile, .. } => define(state, event, id, profile.clone()),
        Fact::PersonaImplied { persona: id } => define(state, event, id, untried()),
        Fact::PersonaAttached { agent, .. } => state.remove::<Persona>(agent),
        Fact::PersonaEvolved { persona: id, profile, anti_patterns, .. } => {
            // By the setting that was recorded at the time, so that changing it leaves earlier snapshots as they are.
            let kept = (*anti_patterns > 0)
                .then(|| settings::EvolutionSettings::of(state, &roster::team(state)).anti_pattern_runs);
            state.change(id, |persona: &mut Persona| {
                (persona.profile, persona.evolved, persona.outgrown) = (profile.clone(), Some(event.seq), true);
                persona.lessons.extend((*anti_patterns > 0).then_some(event.seq));
                if let Some(kept @ 1..) = kept {
                    persona.lessons.drain(..persona.lessons.len().saturating_sub(kept as usize));
                }
            });
        }
        Fact::TrustChanged { persona: id, trust } => {
            state.change(id, |persona: &mut Persona| (persona.profile.trust, persona.trust_set) = (*trust, true));
        }
        Fact::PersonaRetired { persona: id } => {
            state.remove::<Persona>(id);
            state.put(id, &Retired(id.clone()));
        }
        _ => {}
    }
}

pub fn get(state: &State<'_>, id: &AgentId) -> Option<Persona> {
    state.get(id)
}

/// The active personas, by id.
pub fn all(state: &State<'_>) -> Vec<Persona> {
    state.scan("")
}

pub fn retired(state: &State<'_>) -> Vec<AgentId> {
    state.scan("").into_iter().map(|Retired(id)| id).collect()
}

/// A persona by its id, or by a display name that only it has.
pub fn named(state: &State<'_>, name: &str) -> Option<Persona> {
    state.get(name).or_else(|| {
        let mut namesakes = all(state);
        namesakes.retain(|persona| persona.id.as_str().eq_ignore_ascii_case(name) || persona.name(state) == name);
        namesakes.pop().filter(|_| namesakes.is_empty())
    })
}

pub fn find(state: &State<'_>, typed: &str) -> Decided<Persona> {
    named(state, typed).ok_or_else(|| {
        let known = all(state);
        let hint = match closest(typed, known.iter().map(|persona| persona.id.as_str())) {
            Some(id) => format!("did you mean `{id}`? `daicho persona list` shows them all"),
            None => "`daicho persona list` shows the personas, and `daicho persona add` adds one".into(),
        };
        Rejection::invalid(ErrorCode::UnknownPersona, format!("there is no persona {typed:?}"), hint)
    })
}

/// The persona that works under a name: the one configured for that agent, or the one of that id.
pub fn worn_by(state: &State<'_>, team: &Team, name: &AgentId) -> Option<AgentId> {
    let configured = team.agent(name).and_then(|agent| agent.persona.as_deref()?.parse().ok());
    configured.or_else(|| get(state, name).map(|persona| persona.id))
}

/// The names under which a persona can work: the agents that have it, else itself if some agent acts as it.
pub fn wearers(team: &Team, persona: &AgentId) -> Vec<AgentId> {
    let agents = team.agents.iter().filter(|agent| agent.persona.as_deref() == Some(persona.as_str()));
    let mut names: Vec<AgentId> = agents.map(|agent| agent.name.clone()).collect();
    if names.is_empty() && team.host_of(persona).is_some() {
        names.push(persona.clone());
    }
    names
}
