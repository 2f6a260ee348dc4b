//! The places that show the state. A dialect decides which of them are files.

use daicho_journal::unknown_word;
use daicho_journal::{AgentId, Fact, SlotKind};
use serde::{Deserialize, Serialize};
use std::fmt;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// Plans and results wait in separate lines.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Lane {
    Plan,
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Shelf {
    Task,
    Run,
    Result,
    Persona,
    Snapshot,
    Example,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    /// The roster, which decides what other slots there are.
    Team,
    /// Every text, when some have been masked.
    Texts,
    Runs,
    Request(Lane),
    Verdict(Lane),
    Task(AgentId),
    Report(AgentId),
    Inbox(AgentId),
    /// One of a kind that has no end, such as a task with a file of its own: the kind, and its id.
    Item(Shelf, String),
    /// The overview of all work.
    Board,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Slot::Team => write!(f, "team"),
            Slot::Texts => write!(f, "texts"),
            Slot::Runs => write!(f, "runs"),
            Slot::Request(lane) => write!(f, "request {lane}"),
            Slot::Verdict(lane) => write!(f, "verdict {lane}"),
            Slot::Task(agent) => write!(f, "task {agent}"),
            Slot::Report(agent) => write!(f, "report {agent}"),
            Slot::Inbox(agent) => write!(f, "inbox {agent}"),
            Slot::Item(shelf, id) => write!(f, "{shelf} {id}"),
            Slot::Board => write!(f, "board"),
        }
    }
}

impl Slot {
    /// The slot that a `slot.cleared` event empties.
    pub(crate) fn cleared_by(fact: &Fact) -> Option<Slot> {
        let Fact::SlotCleared { slot, agent } = fact else { return None };
        Some(match slot {
            SlotKind::Task => Slot::Task(agent.clone()?),
            SlotKind::Report => Slot::Report(agent.clone()?),
            SlotKind::PlanRequest => Slot::Request(Lane::Plan),
            SlotKind::PlanVerdict => Slot::Verdict(Lane::Plan),
            SlotKind::ResultRequest => Slot::Request(Lane::Result),
            SlotKind::ResultVerdict => Slot::Verdict(Lane::Result),
        })
    }

    /// The event that empties it, if it holds one thing at a time.
    pub(crate) fn clearing(&self) -> Option<Fact> {
        let (slot, agent) = match self {
            Slot::Task(agent) => (SlotKind::Task, Some(agent.clone())),
            Slot::Report(agent) => (SlotKind::Report, Some(agent.clone())),
            Slot::Request(Lane::Plan) => (SlotKind::PlanRequest, None),
            Slot::Verdict(Lane::Plan) => (SlotKind::PlanVerdict, None),
            Slot::Request(Lane::Result) => (SlotKind::ResultRequest, None),
            Slot::Verdict(Lane::Result) => (SlotKind::ResultVerdict, None),
            Slot::Team | Slot::Texts | Slot::Runs | Slot::Inbox(_) | Slot::Item(..) | Slot::Board => return None,
        };
        Some(Fact::SlotCleared { slot, agent })
    }
}
