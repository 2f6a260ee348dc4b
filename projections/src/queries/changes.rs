//! When each slot last changed, so that only those are rendered again.

use crate::kernel::slot::{Shelf, Slot};
use crate::kernel::stamp::{Origin, Stamp};
use crate::kernel::state::{State, Stored};
use crate::personas::{self, grades};
use crate::review::{lanes, rounds};
use crate::work::{events, metadata, prerequisites, queues, tasks};
use daicho_journal::{Event, Fact, Kind, ReviewId, Seq, TaskId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Changed items are listed for stretches of this many events, and this many stretches are kept. A reader that is
/// further behind looks at all items.
const STRETCH: u64 = 64;

const STRETCHES: u64 = 256;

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
pub(super) struct ItemTouch(Touch);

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
    state.read_ahead(|reads| (first..=last).for_each(|stretch| reads.get::<Recent>(stretch % STRETCHES)));
    let listed = |stretch: u64| state.get::<Recent>(stretch % STRETCHES).filter(|recent| recent.stretch == stretch);
    let items: BTreeSet<Slot> = (first..=last).filter_map(listed).flat_map(|recent| recent.items).collect();
    found.extend(state.get_all(items).into_iter().map(|ItemTouch(touch)| touch).filter(|touch| touch.changed.0 > seq));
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

fn fill(state: &mut State<'_>, event: &Event, slot: Slot) {
    note(state, event, slot, true);
}

/// Runs after every other fold, and reads what they have made of the event.
pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let item = |shelf: Shelf, id: &dyn std::fmt::Display| Slot::Item(shelf, id.to_string());
    let (mut touched, mut filled) = (Vec::new(), Vec::from_iter(Slot::cleared_by(&event.fact)));
    match &event.fact {
        Fact::TeamConfigured { .. } => touched.extend([Slot::Team, Slot::Board]),
        Fact::ContentRedacted { .. } => touched.push(Slot::Texts),
        Fact::MessageSent { to: agent, .. } | Fact::MessageRead { agent, .. } | Fact::MessageArchived { agent, .. } => {
            touched.push(Slot::Inbox(agent.clone()));
            touched.extend(agent.is_operator().then_some(Slot::Board));
        }
        Fact::RunOpened { run, .. } => touched.extend([Slot::Runs, item(Shelf::Run, run)]),
        Fact::RunAmended { run } => touched.extend([Slot::Runs, item(Shelf::Run, run)]),
        Fact::RunEdited { .. }
        | Fact::RunQueued { .. }
        | Fact::RunReleased { .. }
        | Fact::RunStarted { .. }
        | Fact::RunPaused { .. }
        | Fact::RunClosed { .. }
        | Fact::RunCancelled { .. } => {
            touched.extend([Slot::Runs, Slot::Board]);
        }
        Fact::RunEvolved { run, .. } | Fact::RunRecounted { run, .. } => touched.push(item(Shelf::Run, run)),
        Fact::ResultReported { .. } => filled.push(Slot::Report(event.actor.name.clone())),
        Fact::ReviewRequested { review, .. }
        | Fact::ReviewStarted { review, .. }
        | Fact::ReviewWithdrawn { review, .. }
        | Fact::VerdictGiven { review, .. } => of_round(state, event, review, &mut touched, &mut filled),
        Fact::PersonaDefined { persona, .. }
        | Fact::PersonaEvolved { persona, .. }
        | Fact::TrustChanged { persona, .. }
        | Fact::PersonaRetired { persona } => touched.push(item(Shelf::Persona, persona)),
        // One that was found as a file is that file.
        Fact::SnapshotTaken { persona, generation }
            if event.source.is_none() && personas::get(state, persona).is_some() =>
        {
            touched.push(item(Shelf::Snapshot, &format_args!("{persona}/{generation}")));
        }
        Fact::ExampleAdded { domain, name, .. } | Fact::ExampleDropped { domain, name } => {
            touched.push(item(Shelf::Example, &format_args!("{domain}/{name}")));
        }
        Fact::RunImplied { .. }
        | Fact::PlanSubmitted { .. }
        | Fact::TaskPlaced { .. }
        | Fact::ReviewEscalated { .. }
        | Fact::CodeHeld { .. }
        | Fact::QuestionAsked { .. }
        | Fact::QuestionAnswered { .. }
        | Fact::QuestionAssumed { .. }
        | Fact::QuestionWithdrawn { .. }
        | Fact::WarningRaised { .. }
        | Fact::WarningTriaged { .. }
        | Fact::WarningResolved { .. } => touched.push(Slot::Board),
        _ => {}
    }
    for task in events::moved_task(&event.fact).into_iter().chain(events::redone_task(&event.fact)) {
        of_task(state, event, task, &mut touched, &mut filled);
    }
    for task in events::task_of(&event.fact).into_iter().chain(events::redone_task(&event.fact)) {
        let has_changed = metadata::get(state, task).changed.is_some_and(|changed| changed.seq == event.seq);
        touched.extend(has_changed.then(|| item(Shelf::Task, task)));
    }
    let graded = grades::subject(&event.fact).filter(|task| grades::get(state, task).is_some());
    touched.extend(graded.map(|task| item(Shelf::Result, task)));
    touched.into_iter().for_each(|slot| touch(state, event, slot));
    filled.into_iter().for_each(|slot| fill(state, event, slot));
}

fn of_task(state: &State<'_>, event: &Event, id: &TaskId, touched: &mut Vec<Slot>, filled: &mut Vec<Slot>) {
    let Some(task) = tasks::get(state, id) else { return touched.push(Slot::Board) };
    if task.has_crossed_done() {
        // Their files list what they still wait for.
        touched.extend(queues::holders(state, &prerequisites::needing(state, id)).into_iter().map(Slot::Task));
    }
    touched.extend(task.previous_assignee.filter(|before| Some(before) != task.assignee.as_ref()).map(Slot::Task));
    let own = if event.fact.tag() == Kind::TaskReleased { filled } else { touched };
    own.extend(task.assignee.map(Slot::Task));
}

fn of_round(state: &State<'_>, event: &Event, id: &ReviewId, touched: &mut Vec<Slot>, filled: &mut Vec<Slot>) {
    touched.push(Slot::Board);
    if let Fact::VerdictGiven { task: Some(task), .. } = &event.fact {
        // The task's file shows the reviewer's remarks.
        touched.extend(tasks::get(state, task).and_then(|task| task.assignee).map(Slot::Task));
    }
    let Some(lane) = rounds::get(state, id).and_then(|round| round.subject.lane()) else { return };
    let showing = lanes::showing(state, lane);
    filled.extend((showing.verdict_changed == event.seq).then_some(Slot::Verdict(lane)));
    match event.fact.tag() {
        _ if showing.request.as_ref() != Some(id) => {}
        Kind::ReviewStarted | Kind::ReviewWithdrawn => filled.push(Slot::Request(lane)),
        _ => touched.push(Slot::Request(lane)),
    }
}
