//! Who is on the team, who may speak for whom, and who may do what.

use crate::rules::{IDENTITY, Rule};
use crate::slots::{self, Slot};
use crate::state::Stored;
use crate::{Decided, DecisionContext, Origin, Rejection, State, Violation, stewardship};
use daicho_journal::{Actor, AgentId, Content, Event, Fact, Role, Seq, Team, Via};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Serialize, Deserialize)]
struct Configured {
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
            slots::touch(state, event, Slot::Team);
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

pub fn configure(ctx: &mut DecisionContext<'_>, team: Team, text: &str) -> Decided<()> {
    let unchanged = ctx.state.get::<Configured>("").is_some_and(|configured| configured.team == team);
    if unchanged && configuration_text(&ctx.state).as_deref() == Some(text) {
        return Ok(());
    }
    if !ctx.team.agents.is_empty() && !ctx.actor.name.is_system() {
        stewardship::check_change(ctx, &team);
    }
    ctx.emit(Fact::TeamConfigured { team: Box::new(team) }, Content::text(text));
    ctx.team = Rc::new(self::team(&ctx.state));
    Ok(())
}

/// Whether an agent or a persona may have this name: it is not daicho's own, and can be a file's.
pub fn may_be_named(name: &AgentId) -> bool {
    !name.is_operator() && !name.is_system() && !name.as_str().contains('/')
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::damerau_levenshtein(&typed, &name.to_lowercase()), name));
    scored.filter(|(distance, name)| *distance <= (name.len() / 3).max(1)).min_by_key(|(d, _)| *d).map(|(_, n)| n)
}

/// An agent, a persona or the operator, by name.
pub fn find(team: &Team, typed: &str) -> Decided<AgentId> {
    let operator = AgentId::operator();
    let agents = team.agents.iter().flat_map(|agent| [&agent.name].into_iter().chain(&agent.acts_as));
    let names: Vec<&AgentId> = agents.chain([&operator]).collect();
    if let Some(&name) = names.iter().find(|name| name.as_str() == typed) {
        return Ok(name.clone());
    }
    let names: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
    let hint = match closest(typed, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("use one of {}, or add it to daicho.yaml and run `daicho config apply`", names.join(", ")),
    };
    Err(Rejection::invalid("unknown_agent", format!("there is no agent named {typed:?}"), hint))
}

/// Whom a command speaks for: `flag` if given, else whom the process is `known` to be, else the team's host.
/// A flag that contradicts them gives the real actor together with the refusal to record.
pub fn identify(
    team: &Team,
    known: Option<(&str, Via)>,
    flag: Option<&str>,
) -> Decided<Option<(Actor, Option<Rejection>)>> {
    let flag = flag.map(|name| find(team, name)).transpose()?;
    let own = match known {
        Some((name, via)) => Some(Actor::new(find(team, name)?, via)),
        // With nothing to say that this is the host's process, the human is free to speak as anyone.
        None if flag.as_ref().is_some_and(|name| !team.is_persona(name)) => None,
        None => team.host.clone().map(|host| Actor::new(host, Via::System)),
    };
    Ok(match (own, flag) {
        (own, None) => own.map(|actor| (actor, None)),
        (None, Some(name)) => {
            let host = team.host_of(&name).map(|agent| agent.name.clone()).filter(|host| *host != name);
            Some((Actor { name, host, via: Via::Flag }, None))
        }
        (Some(own), Some(name)) if own.name == name => Some((own, None)),
        (Some(own), Some(name)) if team.agent(&own.name).is_some_and(|agent| agent.acts_as.contains(&name)) => {
            Some((Actor { name, host: Some(own.name), via: Via::Flag }, None))
        }
        (Some(own), Some(name)) => {
            let message = format!("you are {}, who may not act as {name}", own.name);
            let violation = Violation::new(IDENTITY, message, format!("drop `--as`, or ask {name} to run the command"));
            Some((own, Some(Rejection::Refused(vec![violation]))))
        }
    })
}

/// The role that the actor has, by its own name or else through its host.
pub(crate) fn has_role(ctx: &DecisionContext<'_>, roles: &[Role]) -> bool {
    let agent = ctx.team.agent(&ctx.actor.name).or_else(|| ctx.team.agent(ctx.actor.process()));
    ctx.actor.name.is_operator() || agent.is_some_and(|agent| roles.contains(&agent.role))
}

/// Steps read from a file are credited to the role that writes it, so only commands are checked.
pub(crate) fn require_role(
    ctx: &mut DecisionContext<'_>,
    roles: &[Role],
    deed: &str,
    about: impl FnOnce(Violation) -> Violation,
) {
    if ctx.origin() == Origin::Command && !has_role(ctx, roles) {
        let (me, other) = (ctx.me(), roles.first().map_or_else(AgentId::operator, |role| ctx.team.first(*role)));
        let hint = format!("ask {other}: daicho send {other} \"TEXT\"");
        ctx.violation(Rule::Authority, |rule| about(Violation::new(rule, format!("{me} may not {deed}"), hint)));
    }
}

/// The same, but a persona does not borrow the role of its host.
pub(crate) fn require_own_role(
    ctx: &mut DecisionContext<'_>,
    roles: &[Role],
    deed: &str,
    about: impl FnOnce(Violation) -> Violation,
) {
    let host = ctx.actor.host.take();
    require_role(ctx, roles, deed, about);
    ctx.actor.host = host;
}

/// For what no setting of a rule leaves to an agent.
pub fn require_operator(actor: &Actor, deed: &str) -> Decided<()> {
    if actor.name.is_operator() {
        return Ok(());
    }
    let (message, hint) = (format!("only the operator may {deed}"), "ask the human: daicho send operator \"TEXT\"");
    Err(Rejection::Refused(vec![Violation::new(Rule::Authority.as_str(), message, hint)]))
}

/// Whether `name` directs the work, as opposed to doing or checking it.
pub fn directs(team: &Team, name: &AgentId) -> bool {
    name.is_operator() || team.agent(name).is_some_and(|agent| matches!(agent.role, Role::Lead | Role::Manager))
}

pub(crate) fn check_route(ctx: &mut DecisionContext<'_>, to: &AgentId) {
    let team = Rc::clone(&ctx.team);
    let Some(sender) = team.host_of(&ctx.actor.name) else { return };
    let Some(allowed) = &sender.may_message else { return };
    let Some(recipient) = team.host_of(to) else { return };
    let names = [to.as_str(), recipient.name.as_str(), recipient.role.as_str()];
    if recipient.name != sender.name && !allowed.iter().any(|entry| names.contains(&entry.as_str())) {
        let hint = format!("write to one of: {}", [allowed.as_slice(), &["operator".into()]].concat().join(", "));
        ctx.violation(Rule::Routing, |rule| {
            Violation::new(rule, format!("{} may not message {to}", sender.name), hint)
        });
    }
}
