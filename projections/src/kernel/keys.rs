//! Idempotency keys.

use super::state::{State, Stored};
use daicho_journal::{AgentId, Event, Seq};
use serde::{Deserialize, Serialize};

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

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    if let Some(key) = &event.key {
        let used = UsedKey { seq: event.seq, args: key.args.clone() };
        state.put(format_args!("{} {}", event.actor.name, key.key), &used);
    }
}
