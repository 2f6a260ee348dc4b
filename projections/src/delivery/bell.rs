//! The fold: for each agent, what has been typed, what waits to be, and how far the escalation has got.

use super::RunningCli;
use crate::state::Stored;
use crate::{State, resets, roster};
use daicho_journal::{AgentId, Event, Fact, Purpose, ResetMethod, Seq, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DeliveryState {
    /// The agent has been told of every obligation up to here.
    pub covered: Seq,
    /// The operator has been told that it ignores those up to here.
    pub abandoned: Seq,
    /// Notices and resets, in the order in which they were asked for.
    pub errands: Vec<QueuedAction>,
    pub typing: Option<Typing>,
    /// The last line that was submitted.
    pub last: Option<Typing>,
    pub launched: Option<Timestamp>,
    pub last_reset: Option<Timestamp>,
    pub failure: Option<FailedDelivery>,
    pub held: Option<Held>,
    pub ladder: Option<Escalation>,
    /// What the stop hook last kept the agent going for, and how often.
    pub hooked: (Seq, u32),
    /// What runs in the pane, and what was configured when it was launched.
    pub switched: Option<(RunningCli, RunningCli)>,
}

impl Stored for DeliveryState {
    const TABLE: &str = "bell";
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

impl QueuedAction {
    fn new(seq: Seq, method: Option<ResetMethod>, stage: ResetStage) -> QueuedAction {
        QueuedAction { seq, method, stage, cli: None, model: None, read: Vec::new(), expires: None }
    }
}

impl DeliveryState {
    pub(crate) fn of(state: &State<'_>, agent: &AgentId) -> DeliveryState {
        state.get(agent).unwrap_or_default()
    }

    pub(crate) fn errand(&self, seq: Seq) -> Option<&QueuedAction> {
        self.errands.iter().find(|errand| errand.seq == seq)
    }

    fn advance(&mut self, seq: Seq, stage: ResetStage) {
        self.errands.iter_mut().filter(|errand| errand.seq == seq).for_each(|errand| errand.stage = stage);
    }

    fn climb(&mut self, cause: Seq, at: Timestamp) -> &mut Escalation {
        self.ladder.take_if(|ladder| ladder.cause != cause);
        self.ladder.get_or_insert(Escalation { cause, at, reminders: 0, reset: false })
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
        self.errands.retain(|errand| errand.stage != ResetStage::Withdrawn);
    }

    fn switch(&mut self, state: &State<'_>, agent: &AgentId, change: impl FnOnce(&mut RunningCli)) {
        let Some(configured) = roster::team(state).agent(agent).and_then(RunningCli::configured) else { return };
        let mut running = self.seat(configured.clone());
        change(&mut running);
        self.switched = Some((running, configured));
    }

    /// A switch lasts until the agent's configuration changes.
    pub(crate) fn seat(&self, configured: RunningCli) -> RunningCli {
        self.switched.clone().filter(|(_, then)| *then == configured).map_or(configured, |(running, _)| running)
    }

    fn submit(&mut self, state: &mut State<'_>, agent: &AgentId, line: Typing) {
        match line.purpose {
            Purpose::Wake => drop(self.climb(line.cause, line.at)),
            Purpose::Reminder => {
                let ladder = self.climb(line.cause, line.at);
                (ladder.at, ladder.reminders) = (line.at, ladder.reminders + 1);
            }
            Purpose::Notice => self.errands.retain(|errand| errand.seq != line.cause),
            Purpose::Exit => self.advance(line.cause, ResetStage::Quit),
            Purpose::Reset => {
                if let Some(model) = self.errand(line.cause).and_then(|errand| errand.model.clone()) {
                    self.switch(state, agent, |seat| seat.model = Some(model));
                }
                self.advance(line.cause, ResetStage::Cleared);
            }
            Purpose::FollowUp => {
                self.errands.retain(|errand| errand.seq != line.cause);
                self.ladder.iter_mut().for_each(|ladder| ladder.at = line.at);
                resets::note_done(state, line.cause);
            }
        }
        self.covered = self.covered.max(line.covers);
        (self.last, self.failure, self.held) = (Some(line), None, None);
    }

    fn launch(&mut self, event: &Event, reset: Option<Seq>, prompted: bool) {
        self.drop_line();
        (self.launched, self.failure, self.held, self.ladder) = (Some(event.at), None, None, None);
        for errand in
            self.errands.iter_mut().filter(|errand| errand.stage == ResetStage::Quit || Some(errand.seq) == reset)
        {
            errand.stage = ResetStage::Cleared;
        }
        if prompted {
            (self.covered, self.abandoned) = (event.seq, Seq::default());
        } else if !self.errands.iter().any(|errand| errand.stage == ResetStage::Cleared) {
            self.errands.insert(0, QueuedAction::new(event.seq, Some(ResetMethod::Restart), ResetStage::Cleared));
        }
    }
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    if let Fact::MessageRead { agent, ids } = &event.fact
        && let Some(mut bell) = state.get::<DeliveryState>(agent)
        && let Some(reset) = bell
            .errands
            .iter_mut()
            .find(|errand| errand.method == Some(ResetMethod::Context) && errand.stage == ResetStage::Waiting)
    {
        reset.read.extend(ids.iter().cloned());
        state.put(agent, &bell);
    }
    let (Fact::NoticePosted { to: agent }
    | Fact::ResetRequested { agent, .. }
    | Fact::ResetCancelled { agent, .. }
    | Fact::AgentLaunched { agent, .. }
    | Fact::DeliveryStarted { agent, .. }
    | Fact::DeliverySubmitted { agent, .. }
    | Fact::DeliveryFailed { agent, .. }
    | Fact::DeliveryHeld { agent, .. }
    | Fact::DeliveryEscalated { agent, .. }
    | Fact::DeliveryAbandoned { agent, .. }
    | Fact::DeliveryHooked { agent, .. }) = &event.fact
    else {
        return;
    };
    let (mut bell, seq, at) = (DeliveryState::of(state, agent), event.seq, event.at);
    match event.fact.clone() {
        Fact::NoticePosted { .. } => bell.errands.push(QueuedAction::new(seq, None, ResetStage::Waiting)),
        Fact::ResetRequested { method, cli, model, stalled_on, expires, .. } => {
            bell.errands.push(QueuedAction {
                cli,
                model,
                expires,
                ..QueuedAction::new(seq, Some(method), ResetStage::Waiting)
            });
            bell.last_reset = Some(at);
            if let Some(cause) = stalled_on {
                bell.climb(cause, at).reset = true;
            }
        }
        Fact::ResetCancelled { reset, .. } if bell.typing.as_ref().is_some_and(|line| line.cause == reset) => {
            bell.advance(reset, ResetStage::Withdrawn);
        }
        Fact::ResetCancelled { reset, .. } => bell.errands.retain(|errand| errand.seq != reset),
        Fact::AgentLaunched { cli, model, reset, prompted, .. } => {
            bell.switch(state, agent, |seat| *seat = RunningCli { cli, model });
            bell.launch(event, reset, prompted);
        }
        Fact::DeliveryStarted { purpose, cause, covers, .. } => {
            bell.typing = Some(Typing { seq, at, purpose, cause, covers });
        }
        Fact::DeliverySubmitted { delivery, .. } => {
            if let Some(line) = bell.typing.take_if(|line| line.seq == delivery) {
                bell.submit(state, agent, Typing { at, ..line });
            }
        }
        Fact::DeliveryFailed { delivery, .. } => {
            bell.drop_line();
            let in_a_row = bell.failure.map_or(0, |failure| failure.in_a_row) + 1;
            bell.failure = Some(FailedDelivery { delivery, at, in_a_row });
        }
        Fact::DeliveryHeld { reason, cause, .. } => drop(bell.hold(cause, &reason, at)),
        Fact::DeliveryEscalated { reason, cause, .. } => bell.hold(cause, &reason, at).told.push(reason),
        Fact::DeliveryAbandoned { .. } => (bell.abandoned, bell.ladder, bell.held) = (seq, None, None),
        Fact::DeliveryHooked { cause, .. } => {
            let before = if bell.hooked.0 == cause { bell.hooked.1 } else { 0 };
            (bell.hooked, bell.covered) = ((cause, before + 1), seq);
        }
        _ => {}
    }
    state.put(agent, &bell);
}
