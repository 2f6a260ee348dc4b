//! The recorded team, and what follows from an agent's place on it.

use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::state::{State, Stored};
use crate::kernel::text::closest;
use daicho_journal::{Actor, AgentId, Event, Fact, Role, Seq, Team};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Configured {
    seq: Seq,
    team: Team,
    /// The active personas, as any of which the team's host may act.
    personas: Vec<AgentId>,
}

impl Stored for Configured {
    const TABLE: &str = "team";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::TeamConfigured { team } => {
            let personas = state.get::<Configured>("").map(|before| before.personas).unwrap_or_default();
            state.put("", &Configured { seq: event.seq, team: Team::clone(team), personas });
        }
        Fact::PersonaDefined { persona, .. } | Fact::PersonaRetired { persona } => {
            state.change("", |configured: &mut Configured| {
                configured.personas.retain(|other| other != persona);
                configured.personas.extend(matches!(event.fact, Fact::PersonaDefined { .. }).then(|| persona.clone()));
            });
        }
        _ => {}
    }
}

pub fn team(state: &State<'_>) -> Team {
    let Some(Configured { mut team, mut personas, .. }) = state.get("") else { return Team::default() };
    personas.retain(|persona| team.host_of(persona).is_none());
    if let Some(host) = team.agents.iter_mut().find(|agent| Some(&agent.name) == team.host.as_ref()) {
        host.acts_as.extend(personas);
    }
    team
}

/// The text that the recorded configuration was read from.
pub fn configuration_text(state: &State<'_>) -> Option<String> {
    state.content(state.get::<Configured>("")?.seq).text
}

/// The team as it was recorded, without the personas that its host has gained.
pub fn recorded(state: &State<'_>) -> Option<Team> {
    state.get::<Configured>("").map(|configured| configured.team)
}

/// Whether an agent or a persona may have this name: it is not daicho's own, and can be a file's.
pub fn may_be_named(name: &AgentId) -> bool {
    !name.is_operator() && !name.is_system() && !name.as_str().contains('/')
}

/// Every agent and every persona.
pub(crate) fn names(team: &Team) -> impl Iterator<Item = &AgentId> {
    team.agents.iter().flat_map(|agent| [&agent.name].into_iter().chain(&agent.acts_as))
}

/// An agent, a persona or the operator, by name.
pub fn find(team: &Team, typed: &str) -> Decided<AgentId> {
    let operator = AgentId::operator();
    let names: Vec<&AgentId> = names(team).chain([&operator]).collect();
    if let Some(&name) = names.iter().find(|name| name.as_str() == typed) {
        return Ok(name.clone());
    }
    let names: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
    let hint = match closest(typed, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("use one of {}, or add it to daicho.yaml and run `daicho config apply`", names.join(", ")),
    };
    Err(Rejection::invalid(ErrorCode::UnknownAgent, format!("there is no agent named {typed:?}"), hint))
}

/// Whether `name` can still be reached: it is the operator, or on the team.
pub(crate) fn is_present(team: &Team, name: &AgentId) -> bool {
    name.is_operator() || team.host_of(name).is_some()
}

/// Whether `name` directs the work, as opposed to doing or checking it.
pub fn directs(team: &Team, name: &AgentId) -> bool {
    name.is_operator() || team.agent(name).is_some_and(|agent| matches!(agent.role, Role::Lead | Role::Manager))
}

/// Whether the actor has one of `roles`, by its own name or else through its host. The operator has them all.
pub(crate) fn has_role(team: &Team, actor: &Actor, roles: &[Role]) -> bool {
    let agent = team.agent(&actor.name).or_else(|| team.agent(actor.process()));
    actor.name.is_operator() || agent.is_some_and(|agent| roles.contains(&agent.role))
}

/// The roles that create, assign and end work.
pub(crate) const DIRECTORS: &[Role] = &[Role::Lead, Role::Manager];

/// The agent whose process speaks for `name`; the name itself if it is not on the team.
pub(crate) fn process_of<'a>(team: &'a Team, name: &'a AgentId) -> &'a AgentId {
    team.host_of(name).map_or(name, |agent| &agent.name)
}

/// Whether a name fits a pattern: `team/role`, `team/*`, or for an agent of the roster just `role`.
pub fn fits(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => {
            name == pattern
                || [(pattern, name), (name, pattern)]
                    .iter()
                    .any(|(long, short)| long.split_once('/').is_some_and(|(_, role)| role == *short))
        }
    }
}
