//! When a record changed, who changed it, and by which path.

use daicho_journal::{AgentId, Event, Seq, Timestamp, Via};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Command,
    File,
    Import,
}

impl Origin {
    pub(crate) fn of(via: Via, source: Option<Seq>) -> Origin {
        match (via, source) {
            (Via::Import, _) => Origin::Import,
            (_, Some(_)) => Origin::File,
            (_, None) => Origin::Command,
        }
    }
}

/// When something last changed, and who changed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub seq: Seq,
    pub at: Timestamp,
    pub by: AgentId,
    pub origin: Origin,
    /// By a call of one of the team's own scripts.
    pub scripted: bool,
}

impl Stamp {
    pub(crate) fn of(event: &Event) -> Stamp {
        let origin = Origin::of(event.actor.via, event.source);
        Stamp {
            seq: event.seq,
            at: event.at,
            by: event.actor.name.clone(),
            origin,
            scripted: event.actor.via == Via::Shim,
        }
    }

    pub(crate) fn or_later(self, other: Stamp) -> Stamp {
        if other.seq > self.seq { other } else { self }
    }
}
