//! The fold: for each agent, what has been typed, what waits to be, and how far the escalation has got.

mod limit;

pub use limit::Limit;

use super::waiting;
use crate::kernel::state::{State, Stored};
use crate::team::roster;
use daicho_journal::{Agent, AgentId, Event, Fact, Purpose, ResetMethod, Seq, Timestamp};
use serde::{Deserialize, Serialize};

/// What runs in an agent's pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningCli {
    pub cli: String,
    pub model: Option<String>,
}

impl RunningCli {
    pub fn configured(agent: &Agent) -> Option<RunningCli> {
        Some(RunningCli { cli: agent.cli.clone()?, model: agent.model.clone() })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DeliveryState {
    /// The agent has been told of every obligation up to here.
    pub covered: Seq,
    /// The operator has been told that it ignores those up to here.
    pub abandoned: Seq,
    /// Notices and resets, in the order in which they were asked for.
    pub queue: Vec<QueuedAction>,
    pub typing: Option<Typing>,
    /// The last line that was submitted.
    pub last: Option<Typing>,
    pub launched: Option<Timestamp>,
    pub last_reset: Option<Timestamp>,
    pub failure: Option<FailedDelivery>,
    pub held: Option<Held>,
    pub escalation: Option<Escalation>,
    pub limit: Option<Limit>,
    /// When the last submitted line was pasted. After a crash that can be long before it was recorded as submitted.
    pub pasted: Option<Timestamp>,
    /// What the stop hook last kept the agent going for, and how often.
    pub hooked: (Seq, u32),
    /// What runs in the pane, and what was configured when it was launched.
    pub switched: Option<(RunningCli, RunningCli)>,
}

impl Stored for DeliveryState {
    const TABLE: &str = "delivery";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct QueuedAction {
    pub seq: Seq,
    /// `None` for a notice.
    pub method: Option<ResetMethod>,
    pub stage: ResetStage,
    pub cli: Option<String>,
    pub model: Option<String>,
    /// The messages that the agent has read by itself while this reset was waiting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// When it is called off, unless it has happened by then.
    pub expires: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ResetStage {
    Waiting,
    /// Cancelled while its command was in the composer.
    Withdrawn,
    /// The program was told to quit.
    Quit,
    /// Only the follow-up is left.
    Cleared,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Typing {
    pub seq: Seq,
    pub at: Timestamp,
    pub purpose: Purpose,
    pub cause: Seq,
    pub covers: Seq,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FailedDelivery {
    pub delivery: Seq,
    pub at: Timestamp,
    pub in_a_row: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Held {
    pub cause: Seq,
    pub reason: String,
    /// When `cause` was first held, for whatever reason.
    pub since: Timestamp,
    /// The reasons that the operator has been told of.
    pub told: Vec<String>,
}

/// The escalation for the oldest thing that an agent owes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Escalation {
    pub cause: Seq,
    pub at: Timestamp,
    pub reminders: u32,
    pub reset: bool,
}

/// A reset whose follow-up has been submitted, under the event that asked for it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FinishedReset;

impl Stored for FinishedReset {
    const TABLE: &str = "reset";
}

impl Typing {
    /// Whether the line is a command to the program, as opposed to a prompt.
    pub(crate) fn is_command(&self) -> bool {
        matches!(self.purpose, Purpose::Reset | Purpose::Exit)
    }
}

impl QueuedAction {
    fn new(seq: Seq, method: Option<ResetMethod>, stage: ResetStage) -> QueuedAction {
        QueuedAction { seq, method, stage, cli: None, model: None, read: Vec::new(), expires: None }
    }
}

impl DeliveryState {
    pub(crate) fn of(state: &State<'_>, agent: &AgentId) -> DeliveryState {
        state.get(agent).unwrap_or_default()
    }

    pub(crate) fn queued(&self, seq: Seq) -> Option<&QueuedAction> {
        self.queue.iter().find(|queued| queued.seq == seq)
    }

    /// Whether the newest context came from a typed command, and not from a launch.
    pub(crate) fn was_reset_in_place(&self) -> bool {
        self.last.as_ref().is_some_and(|line| line.purpose == Purpose::Reset && Some(line.at) >= self.launched)
    }

    fn advance(&mut self, seq: Seq, stage: ResetStage) {
        self.queue.iter_mut().filter(|queued| queued.seq == seq).for_each(|queued| queued.stage = stage);
    }

    fn escalate(&mut self, cause: Seq, at: Timestamp) -> &mut Escalation {
        self.escalation.take_if(|escalation| escalation.cause != cause);
        self.escalation.get_or_insert(Escalation { cause, at, reminders: 0, reset: false })
    }

    fn hold(&mut self, cause: Seq, reason: &str, since: Timestamp) -> &mut Held {
        self.held.take_if(|held| held.cause != cause);
        let held = self.held.get_or_insert(Held { cause, reason: String::new(), since, told: Vec::new() });
        held.reason = reason.into();
        held
    }

    /// Forgets the line in flight, and with it a reset that was cancelled meanwhile.
    fn drop_line(&mut self) {
        self.typing = None;
        self.queue.retain(|queued| queued.stage != ResetStage::Withdrawn);
    }

    fn switch(&mut self, state: &State<'_>, agent: &AgentId, change: impl FnOnce(&mut RunningCli)) {
        let Some(configured) = roster::team(state).agent(agent).and_then(RunningCli::configured) else { return };
        let mut running = self.running(configured.clone());
        change(&mut running);
        self.switched = Some((running, configured));
    }

    /// A switch lasts until the agent's configuration changes.
    pub(crate) fn running(&self, configured: RunningCli) -> RunningCli {
        self.switched.clone().filter(|(_, then)| *then == configured).map_or(configured, |(running, _)| running)
    }

    fn submit(&mut self, state: &mut State<'_>, agent: &AgentId, line: Typing) {
        match line.purpose {
            Purpose::Wake => {
                self.escalate(line.cause, line.at);
            }
            Purpose::Reminder => {
                let escalation = self.escalate(line.cause, line.at);
                (escalation.at, escalation.reminders) = (line.at, escalation.reminders + 1);
            }
            Purpose::Notice => self.queue.retain(|queued| queued.seq != line.cause),
            Purpose::Exit => self.advance(line.cause, ResetStage::Quit),
            Purpose::Reset => {
                if let Some(model) = self.queued(line.cause).and_then(|queued| queued.model.clone()) {
                    self.switch(state, agent, |running| running.model = Some(model));
                }
                self.advance(line.cause, ResetStage::Cleared);
            }
            Purpose::FollowUp => {
                self.queue.retain(|queued| queued.seq != line.cause);
                self.escalation.iter_mut().for_each(|escalation| escalation.at = line.at);
                state.put(line.cause, &FinishedReset);
            }
        }
        self.covered = self.covered.max(line.covers);
        (self.last, self.failure, self.held) = (Some(line), None, None);
    }

    fn launch(&mut self, event: &Event, reset: Option<Seq>, prompted: bool) {
        self.drop_line();
        (self.launched, self.failure, self.held, self.escalation) = (Some(event.at), None, None, None);
        for queued in
            self.queue.iter_mut().filter(|queued| queued.stage == ResetStage::Quit || Some(queued.seq) == reset)
        {
            queued.stage = ResetStage::Cleared;
        }
        if prompted {
            (self.covered, self.abandoned) = (event.seq, Seq::default());
        } else if !self.queue.iter().any(|queued| queued.stage == ResetStage::Cleared) {
            self.queue.insert(0, QueuedAction::new(event.seq, Some(ResetMethod::Restart), ResetStage::Cleared));
        }
    }
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    waiting::fold(state, event);
    if let Fact::MessageRead { agent, ids } = &event.fact
        && let Some(mut delivery) = state.get::<DeliveryState>(agent)
        && let Some(reset) = delivery
            .queue
            .iter_mut()
            .find(|queued| queued.method == Some(ResetMethod::Context) && queued.stage == ResetStage::Waiting)
    {
        reset.read.extend(ids.iter().cloned());
        state.put(agent, &delivery);
    }
    let (Fact::NoticePosted { to: agent }
    | Fact::ResetRequested { agent, .. }
    | Fact::ResetCancelled { agent, .. }
    | Fact::AgentLaunched { agent, .. }
    | Fact::DeliveryStarted { agent, .. }
    | Fact::DeliverySubmitted { agent, .. }
    | Fact::DeliveryFailed { agent, .. }
    | Fact::LimitReached { agent, .. }
    | Fact::LimitEnded { agent }
    | Fact::DeliveryHeld { agent, .. }
    | Fact::DeliveryEscalated { agent, .. }
    | Fact::DeliveryAbandoned { agent, .. }
    | Fact::DeliveryHooked { agent, .. }) = &event.fact
    else {
        return;
    };
    let (mut delivery, seq, at) = (DeliveryState::of(state, agent), event.seq, event.at);
    match event.fact.clone() {
        Fact::NoticePosted { .. } => delivery.queue.push(QueuedAction::new(seq, None, ResetStage::Waiting)),
        Fact::ResetRequested { method, cli, model, stalled_on, expires, .. } => {
            delivery.queue.push(QueuedAction {
                cli,
                model,
                expires,
                ..QueuedAction::new(seq, Some(method), ResetStage::Waiting)
            });
            delivery.last_reset = Some(at);
            if let Some(cause) = stalled_on {
                delivery.escalate(cause, at).reset = true;
            }
        }
        Fact::ResetCancelled { reset, .. } if delivery.typing.as_ref().is_some_and(|line| line.cause == reset) => {
            delivery.advance(reset, ResetStage::Withdrawn);
        }
        Fact::ResetCancelled { reset, .. } => delivery.queue.retain(|queued| queued.seq != reset),
        Fact::AgentLaunched { cli, model, reset, prompted, .. } => {
            delivery.switch(state, agent, |running| *running = RunningCli { cli, model });
            delivery.launch(event, reset, prompted);
        }
        Fact::DeliveryStarted { purpose, cause, covers, .. } => {
            delivery.typing = Some(Typing { seq, at, purpose, cause, covers });
        }
        Fact::DeliverySubmitted { delivery: started, .. } => {
            if let Some(line) = delivery.typing.take_if(|line| line.seq == started) {
                delivery.pasted = Some(line.at);
                delivery.submit(state, agent, Typing { at, ..line });
            }
        }
        Fact::DeliveryFailed { delivery: started, .. } => {
            delivery.drop_line();
            let in_a_row = delivery.failure.map_or(0, |failure| failure.in_a_row) + 1;
            delivery.failure = Some(FailedDelivery { delivery: started, at, in_a_row });
        }
        Fact::DeliveryHeld { reason, cause, .. } => {
            delivery.hold(cause, &reason, at);
        }
        Fact::DeliveryEscalated { reason, cause, .. } => delivery.hold(cause, &reason, at).told.push(reason),
        Fact::DeliveryAbandoned { .. } => (delivery.abandoned, delivery.escalation, delivery.held) = (seq, None, None),
        Fact::DeliveryHooked { cause, .. } => {
            let before = if delivery.hooked.0 == cause { delivery.hooked.1 } else { 0 };
            (delivery.hooked, delivery.covered) = ((cause, before + 1), seq);
        }
        _ => {}
    }
    limit::fold(&mut delivery, &event.fact);
    state.put(agent, &delivery);
}
