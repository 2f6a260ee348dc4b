//! Whether a pane's output is still changing. A CLI can stream a reply under a screen that reads as idle.

use super::{BLIND, PaneObservation, Reading};
use daicho_journal::Timestamp;
use std::time::Duration;

/// How long such a screen must stay the same to count as idle.
const STILL: Duration = Duration::from_millis(1_500);

#[derive(Clone, Copy, Debug)]
struct Look {
    at: Timestamp,
    output: u64,
    is_idle: bool,
    /// When this output was first seen.
    since: Timestamp,
    /// It replaced other output with no busy marker to show for it.
    has_moved: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Motion {
    last: Option<Look>,
    /// The latest look that showed other output than the present.
    pub changed_after: Option<Timestamp>,
}

impl Motion {
    /// The reading, which is `Busy` in place of `Idle` until a screen in doubt has come to rest.
    pub fn see(&mut self, observation: &PaneObservation, now: Timestamp) -> Reading {
        let (output, is_idle) = (observation.output, observation.reading == Reading::Idle);
        let last = self.last.filter(|last| last.at <= now);
        self.changed_after = last.filter(|last| last.output != output).map(|last| last.at).or(self.changed_after);
        let look = match last.filter(|last| last.is_idle) {
            Some(last) if last.output == output => Look { at: now, is_idle, ..last },
            last => {
                let has_moved = last.is_some_and(|last| now.since(last.at) < BLIND);
                Look { at: now, output, is_idle, since: now, has_moved }
            }
        };
        self.last = Some(look);
        let is_in_doubt = look.has_moved || observation.may_hide_work;
        if is_idle && is_in_doubt && now.since(look.since) < STILL { Reading::Busy } else { observation.reading }
    }
}
