//! What to do next for one pane, as a pure function of the journal, a look at the pane, and the time.
//!
//! Text goes only into an idle, empty composer, and Enter only onto a composer that holds our own line.

use super::bell::{Escalation, Typing};
use super::{DeliveryInputs, Memory, PaneObservation, QueuedAction, Reading, ResetStage, RunningCli};
use daicho_journal::{Purpose, ResetMethod, Role, Seq, Timestamp};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub enum DeliveryStep {
    /// Look again after this long, or when the journal changes.
    Wait(Duration),
    /// Turn the unread control messages into resets.
    Obey,
    /// Ask for a context reset: for a new batch of tasks, or because of a stall on this event.
    Reset(Option<Seq>),
    /// Record a line, then paste it. Only a command has its text decided here.
    Type(Purpose, Option<String>),
    /// Press Enter, and mark the pane with this delivery.
    Enter(Seq),
    /// Take this many characters of our own out of the composer.
    Erase(usize),
    Escape,
    /// Start the program again, and mark the pane with this reset. `started` says that it has been already.
    Launch {
        reset: Seq,
        seat: RunningCli,
        started: bool,
    },
    Confirm,
    Fail(&'static str),
    Hold(Reading),
    /// Tell the operator what is holding the delivery up.
    Alert(Reading),
    /// Drop a restart whose program does not quit.
    CallOff(Seq),
    /// Drop a reset that has come too late to be of use.
    Skip(Seq),
    /// Stop reminding, and tell the operator.
    Abandon,
}

impl DeliveryStep {
    /// Whether it sends anything to the pane, which it may do only while the look is [`FRESH`].
    pub fn touches_pane(&self) -> bool {
        matches!(
            self,
            DeliveryStep::Type(..)
                | DeliveryStep::Enter(_)
                | DeliveryStep::Erase(_)
                | DeliveryStep::Escape
                | DeliveryStep::Launch { .. }
        )
    }
}

pub const FRESH: Duration = ms(150);

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn secs(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

/// The real programs show a paste within 260 ms.
const PASTE_SHOWS: Duration = ms(3_000);
const ENTER_TAKES: Duration = ms(800);
const MOST_PRESSES: u32 = 5;
const STUCK_PAUSE: Duration = ms(60_000);
/// A reading that lasts less than this is a redraw, and is not recorded.
const FLICKER: Duration = ms(100);
/// A reset cannot be taken back, so one glimpse of an idle screen is not enough for it.
const CALM: Duration = ms(400);
const QUITS: Duration = ms(20_000);
const STARTS: Duration = ms(15_000);
const SHELL_STAYS: Duration = ms(1_500);
const FAILURES_TOLD: u32 = 3;

/// A clock that was set back must not make the notifier wait for it to catch up.
fn elapsed(now: Timestamp, then: Timestamp) -> Duration {
    if then.since(now) > ms(5_000) { Duration::MAX } else { now.since(then) }
}

/// How long an agent must have sat idle to count as stalled.
fn idle_grace(case: &DeliveryInputs) -> Duration {
    (secs(case.tuning.remind_after_secs) / 8).min(ms(10_000))
}

fn ladder(case: &DeliveryInputs) -> Option<Escalation> {
    let (cause, began) = case.oldest()?;
    let told = case.bell.last.as_ref().map(|line| line.at).max(case.bell.launched);
    let fresh = Escalation { cause, at: told.map_or(began, |told| told.max(began)), reminders: 0, reset: false };
    Some(case.bell.ladder.clone().filter(|ladder| ladder.cause == cause).unwrap_or(fresh))
}

/// How long until the pane needs a look. `None` if nothing is pending, so that an idle team costs nothing.
pub fn next_look(case: &DeliveryInputs, now: Timestamp) -> Option<Duration> {
    if case.is_urgent() {
        return Some(Duration::ZERO);
    }
    let patience = secs(case.tuning.remind_after_secs) - idle_grace(case);
    ladder(case).map(|ladder| patience.saturating_sub(elapsed(now, ladder.at)))
}

/// `memory` has already seen `sight`.
pub fn decide(case: &DeliveryInputs, sight: &PaneObservation, memory: &Memory, now: Timestamp) -> DeliveryStep {
    let moment = Moment { case, sight, memory, now };
    let has_expired =
        |errand: &&QueuedAction| errand.stage == ResetStage::Waiting && errand.expires.is_some_and(|end| end <= now);
    if let Some(errand) = case.bell.errands.iter().find(has_expired) {
        return DeliveryStep::CallOff(errand.seq);
    }
    match (next_look(case, now), &case.bell.typing) {
        (None, _) => DeliveryStep::Wait(ms(1_000)),
        (Some(wait), _) if !wait.is_zero() => DeliveryStep::Wait(wait),
        _ if !case.controls.is_empty() => DeliveryStep::Obey,
        (_, Some(line)) => moment.finish(line),
        (_, None) => moment.begin(),
    }
}

struct Moment<'a> {
    case: &'a DeliveryInputs,
    sight: &'a PaneObservation,
    memory: &'a Memory,
    now: Timestamp,
}

impl Moment<'_> {
    fn since(&self, then: Timestamp) -> Duration {
        elapsed(self.now, then)
    }

    /// Whether keys have gone unheeded so often that the next is tried only after a long pause.
    fn is_stuck(&self) -> bool {
        self.memory.presses() >= MOST_PRESSES && self.memory.last_press().is_some_and(|at| self.since(at) < STUCK_PAUSE)
    }

    fn hold(&self, reason: Reading) -> DeliveryStep {
        let (tuning, steady) = (&self.case.tuning, self.memory.steady());
        // A reminder is in no hurry, and most of the time a working agent has one due.
        let slowest = if self.case.is_urgent() { ms(500) } else { ms(4_000) };
        let look_again = DeliveryStep::Wait((steady / 10).clamp(ms(100), slowest));
        let held = self.case.bell.held.as_ref().filter(|held| held.cause == self.case.cause());
        let Some(held) = held.filter(|held| held.reason == reason.as_str()) else {
            return if steady < FLICKER { look_again } else { DeliveryStep::Hold(reason) };
        };
        let starting = self.case.bell.launched.is_some_and(|at| self.since(at) < STARTS);
        let patience = match reason {
            Reading::Busy | Reading::Watched => secs(tuning.busy_alert_after_secs),
            Reading::Exited if !starting => SHELL_STAYS,
            Reading::Stuck => Duration::ZERO,
            _ => secs(tuning.alert_after_secs),
        };
        // A pane that goes back and forth between reasons is never steady, and must still be reported once.
        let longest = secs(tuning.busy_alert_after_secs.max(tuning.alert_after_secs));
        let overdue = steady >= patience || (held.told.is_empty() && self.since(held.since) >= longest);
        if overdue && !held.told.contains(&held.reason) { DeliveryStep::Alert(reason) } else { look_again }
    }

    /// Sees a pasted line through. After a crash this is where the next notifier picks up.
    fn finish(&self, line: &Typing) -> DeliveryStep {
        let (sight, age) = (self.sight, self.since(line.at));
        let text = self.case.text.as_deref().unwrap_or_default();
        let entered = sight.mark == Some(line.seq);
        let withdrawn = self.case.bell.errand(line.cause).is_some_and(|errand| errand.stage == ResetStage::Withdrawn);
        let soon = DeliveryStep::Wait((age / 8).clamp(ms(5), ms(200)));
        let waited = self.memory.last_press().map_or(self.memory.steady(), |at| self.since(at));
        let key_is_due = (self.memory.presses() == 0 && !entered)
            || waited >= ENTER_TAKES * self.memory.presses().clamp(1, MOST_PRESSES);
        match sight.reading {
            Reading::Draft if sight.holds(text) => match () {
                () if !key_is_due => soon,
                () if self.is_stuck() => self.hold(Reading::Stuck),
                () if withdrawn => DeliveryStep::Erase(text.chars().count()),
                // Claude Code shows no busy marker while it holds text, so a command that has sat there is retyped.
                () if is_command(line.purpose) && !entered && age > PASTE_SHOWS => {
                    DeliveryStep::Erase(text.chars().count())
                }
                () => DeliveryStep::Enter(line.seq),
            },
            Reading::Exited if entered && line.purpose == Purpose::Exit => DeliveryStep::Confirm,
            Reading::Exited if age > PASTE_SHOWS => DeliveryStep::Fail("the program exited"),
            Reading::Idle | Reading::Busy | Reading::Draft if entered && !sight.contains(text) => DeliveryStep::Confirm,
            Reading::Idle if age > PASTE_SHOWS => DeliveryStep::Fail("the line is not in the composer"),
            Reading::Idle => soon,
            _ if age < FLICKER * 5 => soon,
            reason => self.hold(reason),
        }
    }

    /// How much longer the screen may show the time before the last line or launch.
    fn unsettled(&self) -> Duration {
        let (bell, settle) = (&self.case.bell, self.sight.commands.settle);
        // An agent that has done what it was woken for has begun its turn, so its screen is current.
        let answered = |line: &&Typing| {
            matches!(line.purpose, Purpose::Wake | Purpose::Reminder)
                && self.case.owed.iter().all(|owed| owed.began.0 != line.cause)
        };
        let last = bell.last.as_ref().filter(|line| !answered(line)).map(|line| line.at).max(bell.launched);
        last.map_or(Duration::ZERO, |at| settle.saturating_sub(self.since(at)))
    }

    fn begin(&self) -> DeliveryStep {
        let (case, sight) = (self.case, self.sight);
        let errand = case.bell.errands.first();
        if let Some(reset) = errand.filter(|errand| case.overtaken && errand.stage == ResetStage::Waiting) {
            return DeliveryStep::Skip(reset.seq);
        }
        // Nothing can be typed into a program that has exited, so a restart need not wait its turn.
        let out_of_turn = |errand: &&QueuedAction| sight.reading == Reading::Exited || sight.mark == Some(errand.seq);
        let mut restarts = errand.into_iter().chain(case.bell.errands.iter().filter(out_of_turn));
        if let Some(step) = restarts.find_map(|errand| self.relaunch(errand)) {
            return step;
        }
        if !self.unsettled().is_zero() {
            return DeliveryStep::Wait(self.unsettled());
        }
        if let Some(stray) = case.text.as_deref().filter(|text| sight.reading == Reading::Draft && sight.holds(text)) {
            return match self.memory.last_press() {
                _ if self.is_stuck() => self.hold(Reading::Stuck),
                Some(at) if self.since(at) < ENTER_TAKES => DeliveryStep::Wait(FLICKER),
                _ => DeliveryStep::Erase(stray.chars().count()),
            };
        }
        if sight.reading != Reading::Idle {
            return self.hold(sight.reading);
        }
        if sight.watched && case.tuning.quiet_when_watched && case.role == Role::Manager {
            return self.hold(Reading::Watched);
        }
        if let Some(failure) = &case.bell.failure {
            let pause = ms(500) * 2u32.pow(failure.in_a_row.min(10));
            match pause.saturating_sub(self.since(failure.at)) {
                Duration::ZERO => {}
                _ if failure.in_a_row >= FAILURES_TOLD => return self.hold(Reading::Stuck),
                rest => return DeliveryStep::Wait(rest),
            }
        }
        match errand {
            Some(errand) => self.run(errand),
            None if case.new_batch => self.once_calm(DeliveryStep::Reset(None)),
            None if case.has_news() => DeliveryStep::Type(Purpose::Wake, None),
            None => self.escalate(),
        }
    }

    fn once_calm(&self, step: DeliveryStep) -> DeliveryStep {
        if self.memory.steady() < CALM { DeliveryStep::Wait(FLICKER) } else { step }
    }

    /// The command that does the reset, if the program has one.
    fn command(&self, errand: &QueuedAction) -> Option<String> {
        let commands = &self.sight.commands;
        match errand.method? {
            ResetMethod::Context => commands.reset.clone(),
            ResetMethod::Model => Some(commands.switch_model.as_ref()?.replace("{model}", errand.model.as_ref()?)),
            ResetMethod::Restart => None,
        }
    }

    fn relaunch(&self, errand: &QueuedAction) -> Option<DeliveryStep> {
        let asked = errand.stage == ResetStage::Waiting && errand.method == Some(ResetMethod::Restart);
        if !asked && errand.stage != ResetStage::Quit {
            return None;
        }
        let started = self.sight.mark == Some(errand.seq);
        let cli = errand.cli.clone().unwrap_or_else(|| self.case.seat.cli.clone());
        // The old model means nothing to another CLI.
        let model = errand.model.clone().or(self.case.seat.model.clone().filter(|_| cli == self.case.seat.cli));
        let launch = DeliveryStep::Launch { reset: errand.seq, seat: RunningCli { cli, model }, started };
        match self.sight.reading {
            _ if started => Some(launch),
            Reading::Exited if self.memory.steady() < CALM => Some(DeliveryStep::Wait(FLICKER)),
            Reading::Exited
                if self.case.bell.failure.as_ref().is_some_and(|failure| self.since(failure.at) < QUITS) =>
            {
                Some(self.hold(Reading::Exited))
            }
            Reading::Exited => Some(launch),
            _ if asked => None,
            Reading::Idle if self.memory.steady() > QUITS => Some(DeliveryStep::CallOff(errand.seq)),
            Reading::Idle => Some(DeliveryStep::Wait(FLICKER)),
            reason => Some(self.hold(reason)),
        }
    }

    fn run(&self, errand: &QueuedAction) -> DeliveryStep {
        match (errand.method, errand.stage, self.command(errand)) {
            (None, ..) => DeliveryStep::Type(Purpose::Notice, None),
            (_, ResetStage::Cleared, _) => self.once_calm(DeliveryStep::Type(Purpose::FollowUp, None)),
            // The roster may have changed since the reset was asked for.
            _ if self.case.front => DeliveryStep::CallOff(errand.seq),
            (_, _, Some(command)) => self.once_calm(DeliveryStep::Type(Purpose::Reset, Some(command))),
            (_, _, None) => self.once_calm(DeliveryStep::Type(Purpose::Exit, Some(self.sight.commands.exit.clone()))),
        }
    }

    /// The agent sits idle on something that it has been told of, or should know.
    fn escalate(&self) -> DeliveryStep {
        let (case, tuning) = (self.case, &self.case.tuning);
        let rest = idle_grace(case).max(CALM).saturating_sub(self.memory.steady());
        let Some(ladder) = ladder(case).filter(|_| rest.is_zero()) else {
            return DeliveryStep::Wait(rest.clamp(FLICKER, ms(1_000)));
        };
        let cooled = case.bell.last_reset.is_none_or(|at| self.since(at) >= secs(tuning.reset_cooldown_secs));
        if ladder.reminders < tuning.reminders {
            return match self.memory.last_press() {
                None if self.sight.commands.escape && ladder.reminders > 0 => DeliveryStep::Escape,
                Some(at) if self.since(at) < ENTER_TAKES => DeliveryStep::Wait(FLICKER),
                _ => DeliveryStep::Type(Purpose::Reminder, None),
            };
        }
        if case.role == Role::Worker && tuning.reset_stalled && !ladder.reset && cooled {
            return DeliveryStep::Reset(Some(ladder.cause));
        }
        DeliveryStep::Abandon
    }
}

pub(super) fn is_command(purpose: Purpose) -> bool {
    matches!(purpose, Purpose::Reset | Purpose::Exit)
}
