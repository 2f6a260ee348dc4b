//! The one fold: every event goes to every concept, which takes what concerns it.

use crate::state::Stored;
use crate::{
    State, assignment, captures, delivery, dossiers, inbox, personas, playbooks, reviews, roster, runs, slots,
    stewardship, tasks, warnings,
};
use daicho_journal::{AgentId, Event, Seq};
use serde::{Deserialize, Serialize};

/// Raise it with any change to a fold or a record: stored state of an older version is rebuilt.
pub const STATE_VERSION: u32 = 3;

pub fn fold(state: &mut State<'_>, event: &Event) {
    if let Some(key) = &event.key {
        let used = UsedKey { seq: event.seq, args: key.args.clone() };
        state.put(format_args!("{} {}", event.actor.name, key.key), &used);
    }
    roster::fold(state, event);
    inbox::fold(state, event);
    runs::fold(state, event);
    // Desks come before tasks, as they need to see whom a task is leaving.
    assignment::fold(state, event);
    tasks::fold(state, event);
    reviews::fold(state, event);
    dossiers::fold(state, event);
    playbooks::fold(state, event);
    stewardship::fold(state, event);
    personas::fold(state, event);
    warnings::fold(state, event);
    captures::fold(state, event);
    delivery::fold(state, event);
    slots::fold(state, event);
}

/// An idempotency key that an actor has used, and the first event of that command.
#[derive(Clone, Serialize, Deserialize)]
pub struct UsedKey {
    pub seq: Seq,
    pub args: String,
}

impl Stored for UsedKey {
    const TABLE: &str = "key";
}

impl UsedKey {
    pub fn find(state: &State<'_>, actor: &AgentId, key: &str) -> Option<UsedKey> {
        state.get(format_args!("{actor} {key}"))
    }
}
