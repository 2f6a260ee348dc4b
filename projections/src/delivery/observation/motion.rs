//! Whether a pane's output is still changing. A CLI can stream a reply under a screen that reads as idle, and a
//! resize can cut off its busy marker until it has drawn the screen again.

use super::{BLIND, PaneObservation, PaneSize, Reading};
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
    size: Option<PaneSize>,
    resized: Option<Timestamp>,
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
        if self.size.zip(observation.size).is_some_and(|(before, size)| before != size) {
            self.resized = Some(now);
        }
        self.size = observation.size;
        let is_moving = (look.has_moved || observation.may_hide_work) && now.since(look.since) < STILL;
        let is_redrawing = self.resized.is_some_and(|at| at <= now && now.since(at) < STILL);
        if is_idle && (is_moving || is_redrawing) { Reading::Busy } else { observation.reading }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resized_pane_is_not_idle_until_it_has_had_time_to_redraw() {
        let (start, mut motion) = ("2026-01-01T00:00:00Z".parse::<Timestamp>().unwrap(), Motion::default());
        let mut see = |ms, rows, reading| {
            let observation =
                PaneObservation { size: Some(PaneSize { columns: 80, rows }), ..PaneObservation::of(reading) };
            motion.see(&observation, (start.utc() + Duration::from_millis(ms)).into())
        };
        see(0, 24, Reading::Busy);
        assert_eq!(see(100, 24, Reading::Idle), Reading::Idle);
        see(200, 7, Reading::Unknown);
        assert_eq!(
            [300, 1_600, 1_700].map(|ms| see(ms, 7, Reading::Idle)),
            [Reading::Busy, Reading::Busy, Reading::Idle]
        );
    }
}
