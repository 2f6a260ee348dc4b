//! What to do next for one pane, as a pure function of the journal, a look at the pane, and the time.
//!
//! Text goes only into an idle, empty composer, and Enter only onto a composer that holds our own line.

mod limits;

use super::inputs::DeliveryInputs;
use super::observation::{Memory, PaneObservation, Reading};
use super::state::{Escalation, QueuedAction, ResetStage, RunningCli, Typing};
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
        running: RunningCli,
        started: bool,
    },
    Confirm,
    Fail(&'static str),
    Hold(Reading),
    /// Record a usage limit in the CLI's words, with its stated end and the time of the next try.
    Limit {
        until: Option<Timestamp>,
        retry: Timestamp,
        text: String,
    },
    EndLimit,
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
fn idle_grace(inputs: &DeliveryInputs) -> Duration {
    (secs(inputs.config.remind_after_secs) / 8).min(ms(10_000))
}

fn escalation(inputs: &DeliveryInputs) -> Option<Escalation> {
    let (cause, began) = inputs.oldest()?;
    let told = inputs.delivery.last.as_ref().map(|line| line.at).max(inputs.delivery.launched);
    let fresh = Escalation { cause, at: told.map_or(began, |told| told.max(began)), reminders: 0, reset: false };
    Some(inputs.delivery.escalation.clone().filter(|escalation| escalation.cause == cause).unwrap_or(fresh))
}

/// How long until the pane needs a look. `None` if nothing is pending, so that an idle team costs nothing.
pub fn next_look(inputs: &DeliveryInputs, now: Timestamp) -> Option<Duration> {
    if inputs.pause.is_some() {
        return None;
    }
    if inputs.is_urgent() || inputs.delivery.limit.is_some() {
        return Some(Duration::ZERO);
    }
    let patience = secs(inputs.config.remind_after_secs) - idle_grace(inputs);
    escalation(inputs).map(|escalation| patience.saturating_sub(elapsed(now, escalation.at)))
}

/// `memory` has already seen `observation`.
pub fn decide(inputs: &DeliveryInputs, observation: &PaneObservation, memory: &Memory, now: Timestamp) -> DeliveryStep {
    let moment = Moment { inputs, observation, memory, now };
    let has_expired =
        |queued: &&QueuedAction| queued.stage == ResetStage::Waiting && queued.expires.is_some_and(|end| end <= now);
    if let Some(queued) = inputs.delivery.queue.iter().find(has_expired) {
        return DeliveryStep::CallOff(queued.seq);
    }
    match (next_look(inputs, now), &inputs.delivery.typing) {
        (None, _) => DeliveryStep::Wait(ms(1_000)),
        (Some(wait), _) if !wait.is_zero() => DeliveryStep::Wait(wait),
        _ if !inputs.controls.is_empty() => DeliveryStep::Obey,
        (_, Some(line)) => moment.finish(line),
        (_, None) => moment.begin(),
    }
}

pub(super) struct Moment<'a> {
    pub inputs: &'a DeliveryInputs,
    pub observation: &'a PaneObservation,
    pub memory: &'a Memory,
    pub now: Timestamp,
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
        let (config, steady) = (&self.inputs.config, self.memory.steady());
        // A reminder is in no hurry, and most of the time a working agent has one due.
        let slowest = if self.inputs.is_urgent() { ms(500) } else { ms(4_000) };
        let look_again = DeliveryStep::Wait((steady / 10).clamp(ms(100), slowest));
        let held = self.inputs.delivery.held.as_ref().filter(|held| held.cause == self.inputs.cause());
        let Some(held) = held.filter(|held| held.reason == reason.into_str()) else {
            return if steady < FLICKER { look_again } else { DeliveryStep::Hold(reason) };
        };
        let starting = self.inputs.delivery.launched.is_some_and(|at| self.since(at) < STARTS);
        let patience = match reason {
            Reading::AwaitingAnswer if self.inputs.waiting.for_operator => return look_again,
            Reading::Busy | Reading::Watched | Reading::BackgroundJob | Reading::AwaitingAnswer => {
                secs(config.busy_alert_after_secs)
            }
            Reading::Exited if !starting => SHELL_STAYS,
            Reading::Stuck => Duration::ZERO,
            _ => secs(config.alert_after_secs),
        };
        // A pane that goes back and forth between reasons is never steady, and must still be reported once.
        let longest = secs(config.busy_alert_after_secs.max(config.alert_after_secs));
        let overdue = steady >= patience || (held.told.is_empty() && self.since(held.since) >= longest);
        if overdue && !held.told.contains(&held.reason) { DeliveryStep::Alert(reason) } else { look_again }
    }

    /// Sees a pasted line through. After a crash this is where the next notifier picks up.
    fn finish(&self, line: &Typing) -> DeliveryStep {
        let (observation, age) = (self.observation, self.since(line.at));
        let text = self.inputs.text.as_deref().unwrap_or_default();
        let entered = observation.mark == Some(line.seq);
        let withdrawn =
            self.inputs.delivery.queued(line.cause).is_some_and(|queued| queued.stage == ResetStage::Withdrawn);
        let soon = DeliveryStep::Wait((age / 8).clamp(ms(5), ms(200)));
        let waited = self.memory.last_press().map_or(self.memory.steady(), |at| self.since(at));
        let key_is_due = (self.memory.presses() == 0 && !entered)
            || waited >= ENTER_TAKES * self.memory.presses().clamp(1, MOST_PRESSES);
        match observation.reading {
            Reading::Draft if !entered && observation.holds_part_of(text) => {
                if age <= PASTE_SHOWS || !key_is_due {
                    soon
                } else if self.is_stuck() {
                    self.hold(Reading::Stuck)
                } else {
                    DeliveryStep::Erase(text.chars().count())
                }
            }
            Reading::Draft if observation.holds(text) => {
                // Claude Code shows no busy marker while it holds text, so a command that has sat there is retyped.
                let is_stale = line.is_command() && !entered && age > PASTE_SHOWS;
                if !key_is_due {
                    soon
                } else if self.is_stuck() {
                    self.hold(Reading::Stuck)
                } else if withdrawn || is_stale {
                    DeliveryStep::Erase(text.chars().count())
                } else {
                    DeliveryStep::Enter(line.seq)
                }
            }
            Reading::Exited if entered && line.purpose == Purpose::Exit => DeliveryStep::Confirm,
            Reading::Exited if age > PASTE_SHOWS => DeliveryStep::Fail("the program exited"),
            Reading::Idle | Reading::Busy | Reading::Draft if entered && !observation.contains(text) => {
                DeliveryStep::Confirm
            }
            Reading::Idle if age > PASTE_SHOWS => DeliveryStep::Fail("the line is not in the composer"),
            Reading::Idle => soon,
            _ if age < FLICKER * 5 => soon,
            reason => self.hold(reason),
        }
    }

    /// How much longer the screen may show the time before the last line or launch.
    fn unsettled(&self) -> Duration {
        let (delivery, settle) = (&self.inputs.delivery, self.observation.commands.settle);
        // An agent that has done what it was woken for has begun its turn, so its screen is current.
        let answered = |line: &&Typing| {
            matches!(line.purpose, Purpose::Wake | Purpose::Reminder)
                && self.inputs.owed.iter().all(|owed| owed.began.0 != line.cause)
        };
        let last = delivery.last.as_ref().filter(|line| !answered(line)).map(|line| line.at).max(delivery.launched);
        last.map_or(Duration::ZERO, |at| settle.saturating_sub(self.since(at)))
    }

    fn begin(&self) -> DeliveryStep {
        let (inputs, observation) = (self.inputs, self.observation);
        let queued = inputs.delivery.queue.first();
        if let Some(reset) = queued.filter(|queued| inputs.overtaken && queued.stage == ResetStage::Waiting) {
            return DeliveryStep::Skip(reset.seq);
        }
        // Nothing can be typed into a program that has exited, so a restart need not wait its turn.
        let out_of_turn =
            |queued: &&QueuedAction| observation.reading == Reading::Exited || observation.mark == Some(queued.seq);
        let mut restarts = queued.into_iter().chain(inputs.delivery.queue.iter().filter(out_of_turn));
        if let Some(step) = restarts.find_map(|queued| self.relaunch(queued)) {
            return step;
        }
        if !self.unsettled().is_zero() {
            return DeliveryStep::Wait(self.unsettled());
        }
        if let Some(stray) =
            inputs.text.as_deref().filter(|text| observation.reading == Reading::Draft && observation.holds(text))
        {
            return match self.memory.last_press() {
                _ if self.is_stuck() => self.hold(Reading::Stuck),
                Some(at) if self.since(at) < ENTER_TAKES => DeliveryStep::Wait(FLICKER),
                _ => DeliveryStep::Erase(stray.chars().count()),
            };
        }
        if let Some(step) = self.at_limit() {
            return step;
        }
        if observation.reading != Reading::Idle {
            return self.hold(observation.reading);
        }
        if observation.watched && inputs.config.quiet_when_watched && inputs.role == Role::Manager {
            return self.hold(Reading::Watched);
        }
        if let Some(failure) = &inputs.delivery.failure {
            let pause = ms(500) * 2u32.pow(failure.in_a_row.min(10));
            match pause.saturating_sub(self.since(failure.at)) {
                Duration::ZERO => {}
                _ if failure.in_a_row >= FAILURES_TOLD => return self.hold(Reading::Stuck),
                rest => return DeliveryStep::Wait(rest),
            }
        }
        match queued {
            Some(queued) => self.run(queued),
            None if inputs.new_batch => self.once_calm(DeliveryStep::Reset(None)),
            None if inputs.has_news() || inputs.limit().is_some() => DeliveryStep::Type(Purpose::Wake, None),
            None => self.escalate(),
        }
    }

    pub(super) fn once_calm(&self, step: DeliveryStep) -> DeliveryStep {
        if self.memory.steady() < CALM { DeliveryStep::Wait(FLICKER) } else { step }
    }

    /// The command that does the reset, if the program has one.
    fn command(&self, queued: &QueuedAction) -> Option<String> {
        let commands = &self.observation.commands;
        match queued.method? {
            ResetMethod::Context => commands.reset.clone(),
            ResetMethod::Model => Some(commands.switch_model.as_ref()?.replace("{model}", queued.model.as_ref()?)),
            ResetMethod::Restart => None,
        }
    }

    fn relaunch(&self, queued: &QueuedAction) -> Option<DeliveryStep> {
        let asked = queued.stage == ResetStage::Waiting && queued.method == Some(ResetMethod::Restart);
        if !asked && queued.stage != ResetStage::Quit {
            return None;
        }
        let started = self.observation.mark == Some(queued.seq);
        let cli = queued.cli.clone().unwrap_or_else(|| self.inputs.running.cli.clone());
        // The old model means nothing to another CLI.
        let model =
            queued.model.clone().or(self.inputs.running.model.clone().filter(|_| cli == self.inputs.running.cli));
        let launch = DeliveryStep::Launch { reset: queued.seq, running: RunningCli { cli, model }, started };
        match self.observation.reading {
            _ if started => Some(launch),
            Reading::Exited if self.memory.steady() < CALM => Some(DeliveryStep::Wait(FLICKER)),
            Reading::Exited
                if self.inputs.delivery.failure.as_ref().is_some_and(|failure| self.since(failure.at) < QUITS) =>
            {
                Some(self.hold(Reading::Exited))
            }
            Reading::Exited => Some(launch),
            _ if asked => None,
            Reading::Idle if self.memory.steady() > QUITS => Some(DeliveryStep::CallOff(queued.seq)),
            Reading::Idle => Some(DeliveryStep::Wait(FLICKER)),
            reason => Some(self.hold(reason)),
        }
    }

    fn run(&self, queued: &QueuedAction) -> DeliveryStep {
        match (queued.method, queued.stage, self.command(queued)) {
            (None, ..) => DeliveryStep::Type(Purpose::Notice, None),
            (_, ResetStage::Cleared, _) => self.once_calm(DeliveryStep::Type(Purpose::FollowUp, None)),
            // The roster may have changed since the reset was asked for.
            _ if self.inputs.front => DeliveryStep::CallOff(queued.seq),
            (_, _, Some(command)) => self.once_calm(DeliveryStep::Type(Purpose::Reset, Some(command))),
            (_, _, None) => {
                self.once_calm(DeliveryStep::Type(Purpose::Exit, Some(self.observation.commands.exit.clone())))
            }
        }
    }

    /// The agent sits idle on something that it has been told of, or should know.
    fn escalate(&self) -> DeliveryStep {
        let (inputs, config) = (self.inputs, &self.inputs.config);
        let rest = idle_grace(inputs).max(CALM).saturating_sub(self.memory.steady());
        let Some(escalation) = escalation(inputs).filter(|_| rest.is_zero()) else {
            return DeliveryStep::Wait(rest.clamp(FLICKER, ms(1_000)));
        };
        if self.observation.has_background_job {
            return self.hold(Reading::BackgroundJob);
        }
        if inputs.waiting.for_answer {
            return self.hold(Reading::AwaitingAnswer);
        }
        let cooled = inputs.delivery.last_reset.is_none_or(|at| self.since(at) >= secs(config.reset_cooldown_secs));
        if escalation.reminders < config.reminders {
            return match self.memory.last_press() {
                None if self.observation.commands.escape && escalation.reminders > 0 => DeliveryStep::Escape,
                Some(at) if self.since(at) < ENTER_TAKES => DeliveryStep::Wait(FLICKER),
                _ => DeliveryStep::Type(Purpose::Reminder, None),
            };
        }
        if inputs.role == Role::Worker
            && config.reset_stalled
            && !escalation.reset
            && cooled
            && !inputs.waiting.needs_context
        {
            return DeliveryStep::Reset(Some(escalation.cause));
        }
        DeliveryStep::Abandon
    }
}
