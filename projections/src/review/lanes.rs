//! Which request and which verdict each lane shows. A team's files have room for one of each.

use super::rounds::{self, Progress, Round};
use crate::kernel::slot::{Lane, Slot};
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Fact, Kind, ReviewId, Seq};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Showing {
    pub request: Option<ReviewId>,
    verdict: Option<ReviewId>,
    /// The event that last put a verdict there, or took one away for a new request.
    pub verdict_changed: Seq,
}

impl Stored for Showing {
    const TABLE: &str = "lane";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    match (&event.fact, Slot::cleared_by(&event.fact)) {
        (
            Fact::ReviewRequested { review, .. }
            | Fact::ReviewStarted { review, .. }
            | Fact::VerdictGiven { review, .. },
            _,
        ) => {
            if let Some(round) = rounds::get(state, review) {
                fold_round(state, event, round);
            }
        }
        (_, Some(Slot::Request(lane))) => state.change(lane, |showing: &mut Showing| showing.request = None),
        (_, Some(Slot::Verdict(lane))) => state.change(lane, |showing: &mut Showing| showing.verdict = None),
        _ => {}
    }
}

fn fold_round(state: &mut State<'_>, event: &Event, round: Round) {
    let Some(lane) = round.subject.lane() else { return };
    // An old verdict must not look like the answer to a new request.
    let misleads = |old: Round| lane == Lane::Plan || old.subject == round.subject;
    let verdict = match event.fact.tag() {
        Kind::ReviewStarted => return state.upsert(lane, |showing: &mut Showing| showing.request = Some(round.id)),
        Kind::ReviewRequested if shown_verdict(state, lane).is_some_and(misleads) => None,
        Kind::VerdictGiven if round.is_latest(state) => Some(round.id),
        _ => return,
    };
    state.upsert(lane, |showing: &mut Showing| (showing.verdict, showing.verdict_changed) = (verdict, event.seq));
}

pub(crate) fn showing(state: &State<'_>, lane: Lane) -> Showing {
    state.get(lane).unwrap_or_default()
}

pub fn shown_request(state: &State<'_>, lane: Lane) -> Option<Round> {
    rounds::get(state, &showing(state, lane).request?).filter(|review| review.progress != Progress::Withdrawn)
}

pub fn shown_verdict(state: &State<'_>, lane: Lane) -> Option<Round> {
    rounds::get(state, &showing(state, lane).verdict?)
}
