//! Who is running the command.

use super::context::Context;
use super::error::{CommandError, Result};
use daicho_adapters::{Workspace, tmux};
use daicho_journal::{Actor, AgentId, Team, Via};
use daicho_projections::roster;
use daicho_replay::Command;

/// What a command does when nothing says who is running it.
#[derive(Clone, Copy, PartialEq)]
pub enum Anonymous {
    /// It speaks for an agent, so it asks who.
    Ask,
    Operator,
    /// It is the human's to run, even where one host agent runs everything else.
    OperatorOverHost,
}

/// The agent that this process belongs to, and how that is known.
pub fn known_agent(workspace: &Workspace, team: &Team) -> Option<(String, Via)> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let of_pane = || tmux::agent_of_this_pane(workspace).filter(|name| roster::find(team, name).is_ok());
    let named = variable("DAICHO_AGENT").or_else(|| variable("AGENT_ROLE"));
    named.map(|name| (name, Via::Env)).or_else(|| of_pane().map(|name| (name, Via::Pane)))
}

impl Context<'_> {
    /// Notes that the actor spoke through a tool call, if it did.
    pub fn credit(&self, actor: Actor) -> Actor {
        if self.tool_input.is_some() { Actor { via: Via::Mcp, ..actor } } else { actor }
    }

    pub fn actor(&self, workspace: &Workspace, team: &Team, anonymous: Anonymous) -> Result<Actor> {
        let known = known_agent(workspace, team);
        let operator = Actor::new(AgentId::operator(), Via::System);
        if anonymous == Anonymous::OperatorOverHost && known.is_none() && self.globals.actor.is_none() {
            return Ok(operator);
        }
        let known = known.as_ref().map(|(name, via)| (name.as_str(), *via));
        match roster::identify(team, known, self.globals.actor.as_deref())? {
            Some((actor, None)) => Ok(actor),
            Some((actor, Some(refusal))) => {
                let command = Command { name: &self.spelling.name, actor: self.credit(actor), key: None };
                Err(workspace
                    .engine
                    .execute(command, |_| Err(refusal.clone()))
                    .err()
                    .map_or(refusal.into(), CommandError::from))
            }
            None if anonymous == Anonymous::Ask => {
                let names: Vec<&str> = team.agents.iter().map(|agent| agent.name.as_str()).collect();
                let hint = format!(
                    "add `--as AGENT` or set DAICHO_AGENT: one of {}, or operator for the human",
                    names.join(", ")
                );
                Err(CommandError::input("who", format!("who is running `{}`?", self.spelling.name), hint))
            }
            None => Ok(operator),
        }
    }
}
