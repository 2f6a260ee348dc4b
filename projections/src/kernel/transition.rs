//! An event at the moment before it is folded, which is what rules and reactions look at.

use super::stamp::Origin;
use super::state::State;
use super::violation::Violation;
use daicho_journal::{Actor, AgentId, Event, Fact, Team};

/// What a decision saw in its request that the event does not keep. A replay has none of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Circumstance {
    /// The verdict was given under this id, which does not name one revision.
    InexactId(String),
    /// These phases of the playbook are not done.
    UnfinishedPhases(Vec<String>),
    /// Nothing says whether this item of the playbook is code.
    UnclassedItem(u32),
    /// A subtask of the playbook says that it is code work.
    CodeSubtask,
    /// An objection sends this subtask back.
    Reopened { subtask: String, executor: Option<String>, reason: String, fix: String },
    /// Digests of the playbook's goal and of the work tree, as they are now.
    PresentRevision { goal: String, tree: String },
}

pub struct Transition<'a> {
    /// The state before the event.
    pub state: &'a State<'a>,
    pub team: &'a Team,
    pub event: &'a Event,
    pub circumstances: &'a [Circumstance],
}

impl Transition<'_> {
    pub fn fact(&self) -> &Fact {
        &self.event.fact
    }

    pub fn actor(&self) -> &Actor {
        &self.event.actor
    }

    pub fn me(&self) -> &AgentId {
        &self.event.actor.name
    }

    pub fn origin(&self) -> Origin {
        Origin::of(self.event.actor.via, self.event.source)
    }
}

/// What the rule table makes of a transition, under the team's settings.
#[derive(Debug, Default)]
pub struct Ruling {
    pub refusals: Vec<Violation>,
    pub warnings: Vec<Violation>,
    /// It has to wait its turn. That holds a reaction back, and fails no command.
    pub waits: bool,
}

/// Follow-ups run in this order, and within one phase in the order of their events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Moves the work itself.
    Advance,
    /// Tells those whom it concerns.
    Notify,
    /// Hands out what waits in line, once nothing else is left to move.
    Dispatch,
}
