//! The places that show the state, and when each last changed. A dialect decides which of them are files.

use crate::reviews::Lane;
use crate::state::Stored;
use crate::{Origin, Stamp, State, Turn};
use daicho_journal::{AgentId, Content, Event, Fact, Seq, SlotKind};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    /// The roster, which decides what other slots there are.
    Team,
    Runs,
    Request(Lane),
    Verdict(Lane),
    Task(AgentId),
    Report(AgentId),
    Inbox(AgentId),
    /// The overview of all work.
    Board,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Slot::Team => write!(f, "team"),
            Slot::Runs => write!(f, "runs"),
            Slot::Request(lane) => write!(f, "request {lane}"),
            Slot::Verdict(lane) => write!(f, "verdict {lane}"),
            Slot::Task(agent) => write!(f, "task {agent}"),
            Slot::Report(agent) => write!(f, "report {agent}"),
            Slot::Inbox(agent) => write!(f, "inbox {agent}"),
            Slot::Board => write!(f, "board"),
        }
    }
}

/// An event that changed a slot, and the capture it came from.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Change(pub Seq, Option<Seq>);

impl Change {
    /// Whether the file captured at `capture` cannot have known of this change.
    pub fn outdates(self, capture: Seq) -> bool {
        self.0 > capture && self.1 != Some(capture)
    }
}

/// Adopted history touches nothing, so adopted files stay as they were found.
#[derive(Serialize, Deserialize)]
pub struct Touch {
    pub slot: Slot,
    pub changed: Change,
    /// When the slot last got another occupant.
    pub filled: Change,
}

impl Stored for Touch {
    const TABLE: &str = "touch";
}

pub fn touched(state: &State<'_>, slot: &Slot) -> Option<Touch> {
    state.get(slot)
}

pub fn all_touched(state: &State<'_>) -> Vec<Touch> {
    state.scan("")
}

fn note(state: &mut State<'_>, event: &Event, slot: Slot, fills: bool) {
    if Stamp::of(event).origin != Origin::Import {
        let changed = Change(event.seq, event.source);
        let filled = if fills { changed } else { touched(state, &slot).map(|touch| touch.filled).unwrap_or_default() };
        state.put(slot.to_string(), &Touch { slot, changed, filled });
    }
}

pub(crate) fn touch(state: &mut State<'_>, event: &Event, slot: Slot) {
    note(state, event, slot, false);
}

pub(crate) fn fill(state: &mut State<'_>, event: &Event, slot: Slot) {
    note(state, event, slot, true);
}

/// The slot that a `slot.cleared` event empties.
pub(crate) fn cleared(fact: &Fact) -> Option<Slot> {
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

pub(crate) fn clear(turn: &mut Turn<'_>, slot: &Slot) {
    let (slot, agent) = match slot {
        Slot::Task(agent) => (SlotKind::Task, Some(agent.clone())),
        Slot::Report(agent) => (SlotKind::Report, Some(agent.clone())),
        Slot::Request(Lane::Plan) => (SlotKind::PlanRequest, None),
        Slot::Verdict(Lane::Plan) => (SlotKind::PlanVerdict, None),
        Slot::Request(Lane::Result) => (SlotKind::ResultRequest, None),
        Slot::Verdict(Lane::Result) => (SlotKind::ResultVerdict, None),
        Slot::Team | Slot::Runs | Slot::Inbox(_) | Slot::Board => return,
    };
    turn.emit(Fact::SlotCleared { slot, agent }, Content::NONE);
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    if let Some(slot) = cleared(&event.fact) {
        fill(state, event, slot);
    }
    let noun = event.fact.kind().split('.').next();
    if matches!(noun, Some("team" | "run" | "plan" | "task" | "result" | "review" | "verdict" | "warning")) {
        touch(state, event, Slot::Board);
    }
}
