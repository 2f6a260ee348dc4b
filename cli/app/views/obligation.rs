//! What somebody owes.

use crate::app::caller::Caller;
use crate::app::identity;
use daicho_journal::{AgentId, Seq, Timestamp};
use daicho_projections::queries::obligations::{Duty, Obligation};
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
            description: describe(owed),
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

fn describe(owed: &Obligation) -> String {
    let subject = &owed.subject;
    match owed.duty {
        Duty::Read => format!("read {subject} unread"),
        Duty::Answer => format!("answer {subject}"),
        Duty::Plan => format!("plan {subject}"),
        Duty::RevisePlan => format!("revise the plan of {subject}"),
        Duty::Review => format!("review {subject}"),
        Duty::Assign if subject.task().is_some() => format!("assign {subject}"),
        Duty::Assign => format!("create and assign the tasks of {subject}"),
        Duty::Work => format!("do {subject}"),
        Duty::Rework => format!("rework {subject}"),
        Duty::RequestReview => format!("send {subject} for review"),
        Duty::Resolve => format!("deal with {subject}, which cannot go on"),
        Duty::HandOn => format!("do a part of {subject}, then hand it on"),
        Duty::PassGates => format!("take {subject} through its gates"),
        Duty::Triage => format!("triage {subject}"),
        Duty::Approve => format!("approve or reject the proposed {subject}"),
        Duty::Close => format!("close {subject}"),
        Duty::Decide => format!("decide {subject}, which reached the round limit"),
    }
}
