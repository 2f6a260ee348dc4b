//! What somebody owes.

use crate::app::caller::Caller;
use crate::app::identity;
use crate::app::wording::Wording;
use daicho_journal::{AgentId, Seq, Timestamp};
use daicho_projections::queries::obligations::{Duty, Matter, Obligation};
use serde::Serialize;
use std::io::IsTerminal;

/// Who reads an answer. The text for an agent leaves out the operator's commands.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    Operator,
    Agent,
}

impl Reader {
    pub fn of(caller: &Caller) -> Reader {
        let is_agent = if caller.actor.name.is_system() {
            // A command that only reads has not identified its caller. A host agent has no pane to be known by.
            let may_be_host = caller.team.host.is_some() && !std::io::stdin().is_terminal();
            may_be_host || identity::known_agent(&caller.workspace, &caller.team).is_some()
        } else {
            !caller.actor.name.is_operator()
        };
        if is_agent { Reader::Agent } else { Reader::Operator }
    }

    /// Whether to show this reader a command that is for `agent` to run.
    pub fn sees_command_of(self, agent: &AgentId) -> bool {
        self == Reader::Operator || !agent.is_operator()
    }
}

#[derive(Serialize)]
pub struct ObligationView {
    pub agent: AgentId,
    pub duty: Duty,
    pub subject: String,
    pub to: AgentId,
    pub since: Timestamp,
    pub seq: Seq,
    pub command: String,
    /// The thing to do, such as `review plan_001.r1`.
    #[serde(skip)]
    pub description: String,
}

impl ObligationView {
    pub fn of(owed: &Obligation) -> ObligationView {
        ObligationView {
            agent: owed.agent.clone(),
            duty: owed.duty,
            subject: owed.subject.to_string(),
            to: owed.to.clone(),
            since: owed.since.at,
            seq: owed.since.seq,
            command: owed.call.to_string(),
            description: describe(owed, Wording::ENGLISH),
        }
    }

    /// The thing to do, with its command if the reader is to see that.
    pub fn line(&self, reader: Reader) -> String {
        if reader.sees_command_of(&self.agent) {
            format!("{}: {}", self.description, self.command)
        } else {
            self.description.clone()
        }
    }
}

pub fn describe(owed: &Obligation, wording: Wording<'_>) -> String {
    let is_run = matches!(owed.subject, Matter::Run(_));
    let phrase = if owed.duty == Duty::Assign && is_run { "do-create".into() } else { format!("do-{}", owed.duty) };
    wording.say(&phrase, &[("subject", &owed.subject)])
}
