//! How `alert_command` has fared: for each item, and the last time that it ran.

use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use daicho_journal::{Event, Fact, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Attempts {
    pub count: u32,
    pub latest: Timestamp,
    pub succeeded: bool,
}

impl Stored for Attempts {
    const TABLE: &str = "alert";
}

/// The latest failure, unless the command has succeeded or the configuration has changed since.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LastFailure(Stamp);

impl Stored for LastFailure {
    const TABLE: &str = "alert-failure";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::AlertStarted { item } => {
            state.upsert(item, |it: &mut Attempts| (it.count, it.latest) = (it.count + 1, event.at));
        }
        Fact::AlertEnded { ok: false, .. } => state.put("", &LastFailure(Stamp::of(event))),
        Fact::AlertEnded { item, ok: true } => {
            state.change(item, |it: &mut Attempts| it.succeeded = true);
            state.remove::<LastFailure>("");
        }
        Fact::TeamConfigured { .. } => state.remove::<LastFailure>(""),
        _ => {}
    }
}

pub(super) fn of(state: &State<'_>, item: &str) -> Attempts {
    state.get(item).unwrap_or_default()
}

pub(super) fn failure(state: &State<'_>) -> Option<Stamp> {
    state.get("").map(|LastFailure(stamp)| stamp)
}
