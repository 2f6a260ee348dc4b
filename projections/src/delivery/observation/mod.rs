//! What is known of a pane: one look at it, and what earlier looks have left in memory.

mod motion;

use super::pane_size::PaneSize;
use super::stated_end::StatedEnd;
use daicho_journal::{Seq, Timestamp};
use motion::Motion;
use serde::{Deserialize, Serialize};
use std::time::Duration;
use strum::{Display, IntoStaticStr};

/// What a look at a pane shows. All but `Idle` are reasons to hold a delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Reading {
    Idle,
    Draft,
    Busy,
    Dialog,
    Exited,
    Unknown,
    CopyMode,
    /// Its input is off, or would go to other panes too.
    Locked,
    Watched,
    /// It is idle at a usage limit.
    Limited,
    /// It is idle until a job of its own ends.
    BackgroundJob,
    /// It is idle until its question is answered.
    AwaitingAnswer,
    Missing,
    Ambiguous,
    Unreachable,
    /// It looks ready, but does not take what is typed.
    Stuck,
    /// It cannot show a whole line, or enough of its program to be read.
    TooSmall,
}

/// What the program in a pane understands. `None` means that it has to be quit and launched again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commands {
    pub reset: Option<String>,
    /// With `{model}` for the name.
    pub switch_model: Option<String>,
    pub exit: String,
    pub escape: bool,
    /// How long it needs after a launch or a submitted line before its screen can be trusted.
    pub settle: Duration,
}

/// What a CLI says of a limit that ended its last turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LimitNotice {
    pub text: String,
    pub end: Option<StatedEnd>,
    /// When it was written. Only the CLI's record says so.
    pub at: Option<Timestamp>,
    /// The CLI will go on by itself at the end.
    pub resumes: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PaneObservation {
    pub reading: Reading,
    /// The text in the composer, if one is on screen.
    pub composer: Option<String>,
    /// The delivery or reset for which Enter was last pressed. The pane keeps it, set in one step with the key, so
    /// that a notifier which takes over after a crash knows whether the key went out.
    pub mark: Option<Seq>,
    /// Whether a person has the pane in front of them.
    pub watched: bool,
    pub commands: Commands,
    /// A hash of the rows above the composer.
    pub output: u64,
    pub size: Option<PaneSize>,
    /// It may be at work without a busy marker.
    pub may_hide_work: bool,
    pub has_background_job: bool,
    /// What the CLI's record says of a usage limit, and then what its screen does.
    pub limits: Vec<LimitNotice>,
}

/// A composer may scroll a long line, and this much of its end is enough to know it by.
const TELLING_TAIL: usize = 32;

/// Wrapping adds and drops white space, and terminals differ in what they keep of joined emoji.
pub(super) fn letters(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '\u{200d}' | '\u{fe0e}' | '\u{fe0f}')).collect()
}

impl PaneObservation {
    pub fn of(reading: Reading) -> PaneObservation {
        PaneObservation {
            reading,
            composer: None,
            mark: None,
            watched: false,
            commands: Commands::default(),
            output: 0,
            size: None,
            may_hide_work: false,
            has_background_job: false,
            limits: Vec::new(),
        }
    }

    /// Whether the composer holds `text` and nothing else.
    pub(super) fn holds(&self, text: &str) -> bool {
        let (shown, text) = (letters(self.composer.as_deref().unwrap_or_default()), letters(text));
        !shown.is_empty() && (shown == text || (shown.chars().count() >= TELLING_TAIL && text.ends_with(&shown)))
    }

    pub(super) fn contains(&self, text: &str) -> bool {
        self.holds(text) || letters(self.composer.as_deref().unwrap_or_default()).contains(&letters(text))
    }
}

/// Losing it, as a crash does, only makes the notifier wait a little longer.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The reading, when it was first seen, and when last.
    seen: Option<(Reading, Timestamp, Timestamp)>,
    /// The keys pressed since the last line was pasted, and when the last one was.
    pressed: Option<(u32, Timestamp)>,
    pub(super) motion: Motion,
}

/// Looks further apart than this say nothing about the time between them.
pub(super) const BLIND: Duration = Duration::from_secs(5);

impl Memory {
    /// Notes a look, and corrects its reading if the screen is still changing.
    pub fn see(&mut self, observation: &mut PaneObservation, now: Timestamp) {
        let reading = self.motion.see(observation, now);
        observation.reading = reading;
        let unbroken =
            self.seen.filter(|(before, _, last)| *before == reading && *last <= now && now.since(*last) < BLIND);
        self.seen = Some((reading, unbroken.map_or(now, |(_, first, _)| first), now));
    }

    pub fn press(&mut self, now: Timestamp) {
        self.pressed = Some((self.presses() + 1, now));
    }

    /// A line has been started or settled.
    pub fn turn_over(&mut self) {
        *self = Memory::default();
    }

    /// How long the pane has read the same.
    pub(super) fn steady(&self) -> Duration {
        self.seen.map(|(_, first, last)| last.since(first)).unwrap_or_default()
    }

    pub(super) fn presses(&self) -> u32 {
        self.pressed.map_or(0, |(count, _)| count)
    }

    pub(super) fn last_press(&self) -> Option<Timestamp> {
        self.pressed.map(|(_, at)| at)
    }
}
