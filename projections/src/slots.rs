//! The places that show the state, and when each last changed. A dialect decides which of them are files.

use crate::reviews::Lane;
use crate::state::Stored;
use crate::{DecisionContext, Origin, Stamp, State};
use daicho_journal::{AgentId, Content, Event, Fact, Seq, SlotKind};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, fmt};

daicho_journal::words! {
    Shelf { Task = "task", Run = "run", Result = "result", Persona = "persona", Snapshot = "snapshot", Example = "example" }
}

/// Changed items are listed for stretches of this many events, and this many stretches are kept. A reader that is
/// further behind looks at all items.
const STRETCH: u64 = 64;
const STRETCHES: u64 = 256;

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

/// An event that changed a slot, and the capture it came from.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SlotChange(pub Seq, Option<Seq>);

impl SlotChange {
    /// Whether the file captured at `capture` cannot have known of this change.
    pub fn outdates(self, capture: Seq) -> bool {
        self.0 > capture && self.1 != Some(capture)
    }
}

/// Adopted history touches nothing, so adopted files stay as they were found.
#[derive(Clone, Serialize, Deserialize)]
pub struct Touch {
    pub slot: Slot,
    pub changed: SlotChange,
    /// When the slot last got another occupant.
    pub filled: SlotChange,
}

impl Stored for Touch {
    const TABLE: &str = "touch";
}

pub fn touched(state: &State<'_>, slot: &Slot) -> Option<Touch> {
    if matches!(slot, Slot::Item(..)) { state.get(slot).map(|ItemTouch(touch)| touch) } else { state.get(slot) }
}

/// The touch of an item, kept apart so that a look at the other slots does not grow with history.
#[derive(Clone, Serialize, Deserialize)]
struct ItemTouch(Touch);

impl Stored for ItemTouch {
    const TABLE: &str = "item";
}

/// The items that changed in one stretch of events.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Recent {
    stretch: u64,
    items: BTreeSet<Slot>,
}

impl Stored for Recent {
    const TABLE: &str = "recent";
}

/// The slots that have changed after `seq`, and whether there may be items besides.
pub fn touched_since(state: &State<'_>, seq: Seq) -> (Vec<Touch>, bool) {
    let mut found: Vec<Touch> = state.scan("");
    found.retain(|touch| touch.changed.0 > seq);
    // Whatever changes an item changes the board too.
    let Some(latest) = found.iter().find(|touch| touch.slot == Slot::Board).map(|touch| touch.changed.0) else {
        return (found, false);
    };
    let (first, last) = (seq.0 / STRETCH, latest.0 / STRETCH);
    if last - first >= STRETCHES {
        return (found, true);
    }
    let listed = |stretch: u64| state.get::<Recent>(stretch % STRETCHES).filter(|recent| recent.stretch == stretch);
    let items: BTreeSet<Slot> = (first..=last).filter_map(listed).flat_map(|recent| recent.items).collect();
    found.extend(items.iter().filter_map(|slot| touched(state, slot)).filter(|touch| touch.changed.0 > seq));
    (found, false)
}

fn note(state: &mut State<'_>, event: &Event, slot: Slot, fills: bool) {
    if Stamp::of(event).origin != Origin::Import {
        let changed = SlotChange(event.seq, event.source);
        let filled = if fills { changed } else { touched(state, &slot).map(|touch| touch.filled).unwrap_or_default() };
        if !matches!(slot, Slot::Item(..)) {
            return state.put(slot.to_string(), &Touch { slot, changed, filled });
        }
        let stretch = event.seq.0 / STRETCH;
        state.upsert(stretch % STRETCHES, |recent: &mut Recent| {
            if recent.stretch != stretch {
                *recent = Recent { stretch, items: BTreeSet::new() };
            }
            recent.items.insert(slot.clone());
        });
        state.put(slot.to_string(), &ItemTouch(Touch { slot, changed, filled }));
        touch(state, event, Slot::Board);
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

pub(crate) fn clear(ctx: &mut DecisionContext<'_>, slot: &Slot) {
    let (slot, agent) = match slot {
        Slot::Task(agent) => (SlotKind::Task, Some(agent.clone())),
        Slot::Report(agent) => (SlotKind::Report, Some(agent.clone())),
        Slot::Request(Lane::Plan) => (SlotKind::PlanRequest, None),
        Slot::Verdict(Lane::Plan) => (SlotKind::PlanVerdict, None),
        Slot::Request(Lane::Result) => (SlotKind::ResultRequest, None),
        Slot::Verdict(Lane::Result) => (SlotKind::ResultVerdict, None),
        Slot::Team | Slot::Texts | Slot::Runs | Slot::Inbox(_) | Slot::Item(..) | Slot::Board => return,
    };
    ctx.emit(Fact::SlotCleared { slot, agent }, Content::NONE);
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    if let Some(slot) = cleared(&event.fact) {
        fill(state, event, slot);
    }
    if matches!(event.fact, Fact::ContentRedacted { .. }) {
        touch(state, event, Slot::Texts);
    }
    let noun = event.fact.kind().split('.').next();
    if matches!(noun, Some("team" | "run" | "plan" | "task" | "result" | "review" | "verdict" | "warning")) {
        touch(state, event, Slot::Board);
    }
}
