//! What a journal says about events that it has lost. It is read with the chain, so it needs no stored state.

use crate::{AgentId, Head, Header};
use serde::Deserialize;
use std::collections::BTreeSet;

/// The code of the warning that daicho raises when it notices a loss.
pub const EVENTS_LOST: &str = "JOURNAL_EVENTS_LOST";

#[derive(Clone, Debug, Default)]
pub struct Losses {
    /// The warnings of a loss that are not resolved.
    pub open: BTreeSet<String>,
    accepted: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    warning: String,
    code: String,
    heads: Vec<Head>,
}

impl Losses {
    pub(crate) fn note(&mut self, header: &Header<'_>) {
        let data = || serde_json::from_str::<Data>(header.data.get()).unwrap_or_default();
        match &*header.kind {
            "warning.raised" if header.actor == AgentId::system().as_str() => {
                self.open.extend(Some(data()).filter(|data| data.code == EVENTS_LOST).map(|data| data.warning));
            }
            "warning.resolved" if !self.open.is_empty() => drop(self.open.remove(&data().warning)),
            "loss.accepted" => self.accepted.extend(data().heads.into_iter().map(|head| head.hash)),
            _ => {}
        }
    }

    /// Whether the operator has given up that head.
    pub fn has_accepted(&self, head: &Head) -> bool {
        self.accepted.contains(&head.hash)
    }
}
