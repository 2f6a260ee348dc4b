//! Whom a command speaks for.

use super::roster;
use crate::kernel::action::Action;
use crate::kernel::rejection::{Decided, Rejection};
use crate::kernel::violation::{Rule, Violation};
use daicho_journal::{Actor, AgentId, Team, Via};

/// The name under which a contradicted `--as` is refused. It cannot be turned off.
const IDENTITY: &str = "identity";

/// Whom a command speaks for: `flag` if given, else whom the process is `known` to be, else the team's host.
/// A flag that contradicts them gives the real actor together with the refusal to record.
pub fn identify(
    team: &Team,
    known: Option<(&str, Via)>,
    flag: Option<&str>,
) -> Decided<Option<(Actor, Option<Rejection>)>> {
    let flag = flag.map(|name| roster::find(team, name)).transpose()?;
    let own = match known {
        Some((name, via)) => Some(Actor::new(roster::find(team, name)?, via)),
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

/// For a step that leaves no event for the rule table to judge, and that no setting leaves to an agent.
pub fn require_operator(actor: &Actor, deed: &str) -> Decided<()> {
    if actor.name.is_operator() { Ok(()) } else { Err(operator_only(deed).into()) }
}

pub(crate) fn operator_only(deed: &str) -> Violation {
    let hint = format!("ask operator: {}", Action::Send { to: AgentId::operator() });
    Violation::new(Rule::Authority, format!("only the operator may {deed}"), hint)
}
