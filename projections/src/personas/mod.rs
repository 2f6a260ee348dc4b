//! Personas: who a worker is, what it has done, and how that changes it.

pub mod adoption;
pub mod choice;
pub mod evolution;
pub mod examples;
pub mod fitness;
pub mod grades;
pub mod hindsight;
mod old_copies;
pub mod settings;
pub mod trust;
pub mod waves;

use crate::slots::{self, Shelf, Slot};
use crate::state::Stored;
use crate::{Decided, DecisionContext, Rejection, State, roster};
use daicho_journal::{AgentId, Content, Event, Fact, PersonaProfile, Role, Seq, Team};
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
}

impl Stored for Persona {
    const TABLE: &str = "persona";
}

#[derive(Clone, Serialize, Deserialize)]
struct Retired(AgentId);

impl Stored for Retired {
    const TABLE: &str = "retired";
}

/// A persona as a document describes it. `content` has its name as `title` and its anti-patterns as `comments`.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub id: AgentId,
    pub profile: PersonaProfile,
    pub content: Content,
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    old_copies::fold(state, event);
    grades::fold(state, event);
    waves::fold(state, event);
    settings::fold(state, event);
    examples::fold(state, event);
    evolution::fold(state, event);
    let id = match &event.fact {
        Fact::PersonaDefined { persona: id, profile, outdated } => {
            let persona = Persona {
                id: id.clone(),
                profile: profile.clone(),
                defined: event.seq,
                evolved: get(state, id).and_then(|known| known.evolved),
                lessons: Vec::new(),
                outgrown: *outdated,
                trust_set: false,
            };
            state.put(id, &persona);
            state.remove::<Retired>(id);
            id
        }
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
            id
        }
        Fact::TrustChanged { persona: id, trust } => {
            state.change(id, |persona: &mut Persona| (persona.profile.trust, persona.trust_set) = (*trust, true));
            id
        }
        Fact::PersonaRetired { persona: id } => {
            state.remove::<Persona>(id);
            state.put(id, &Retired(id.clone()));
            id
        }
        _ => return,
    };
    slots::touch(state, event, Slot::Item(Shelf::Persona, id.to_string()));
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
        let hint = match roster::closest(typed, known.iter().map(|persona| persona.id.as_str())) {
            Some(id) => format!("did you mean `{id}`? `daicho persona list` shows them all"),
            None => "`daicho persona list` shows the personas, and `daicho persona add` adds one".into(),
        };
        Rejection::invalid("unknown_persona", format!("there is no persona {typed:?}"), hint)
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

/// Adds a persona or replaces its document. A copy from before its latest evolution does not take that back.
pub fn define(ctx: &mut DecisionContext<'_>, definition: Definition) -> Decided<()> {
    let Definition { id, mut profile, mut content } = definition;
    if !roster::may_be_named(&id) {
        return Err(Rejection::invalid("bad_id", format!("a persona cannot be named `{id}`"), "choose another id"));
    }
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "add personas", |violation| violation);
    let newer = get(&ctx.state, &id).filter(|Persona { profile: known, .. }| {
        known.last_run.is_some() && known.last_run != profile.last_run && known.total_tasks > profile.total_tasks
    });
    if let Some(persona) = &newer {
        let mut learnt = persona.anti_patterns(&ctx.state);
        learnt.retain(|pattern| !content.comments.contains(pattern));
        content.comments.extend(learnt);
        profile = old_copies::merge(&ctx.state, persona, profile);
    }
    ctx.emit(Fact::PersonaDefined { persona: id, profile, outdated: newer.is_some() }, content);
    ctx.team = roster::team(&ctx.state).into();
    Ok(())
}

/// Adds a persona that does not exist yet. `file` is where one that does can be edited.
pub fn add(ctx: &mut DecisionContext<'_>, definition: Definition, file: &str) -> Decided<()> {
    if get(&ctx.state, &definition.id).is_some() {
        let hint = format!("give another `--id`, or edit {file}");
        return Err(Rejection::invalid("persona_exists", format!("persona {} exists", definition.id), hint));
    }
    define(ctx, definition)
}

/// Takes a persona out of selection and evolution. Its results and snapshots stay.
pub fn retire(ctx: &mut DecisionContext<'_>, persona: &Persona) {
    roster::require_role(ctx, &[Role::Lead, Role::Manager], "retire personas", |violation| violation);
    ctx.emit(Fact::PersonaRetired { persona: persona.id.clone() }, Content::NONE);
}
