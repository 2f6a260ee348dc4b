//! The fold: which conversation each agent's CLI is in, and how often that CLI has been relaunched after a crash.

use super::observation::Reading;
use super::state::DeliveryState;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, Purpose, ResetMethod, Seq, Timestamp};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A CLI that has run this long since a relaunch is not crashing in a row.
const STABLE: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub cli: String,
    pub id: String,
    /// The last launch was told to resume it.
    pub resumed: bool,
    /// The event whose content is the folder that it runs in.
    pub seq: Seq,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConversationState {
    /// `None` from a launch or a context reset until the new conversation is identified.
    pub current: Option<Conversation>,
    /// The id that the last context reset left behind. A CLI may go on naming it for a while.
    pub cleared: Option<String>,
    /// When the last launch or context reset began.
    pub began: Option<Timestamp>,
    /// The event whose content is the first prompt since then, and its time.
    pub first_prompt: Option<(Seq, Timestamp)>,
    /// The relaunches in a row, and when the last one was.
    relaunches: Option<(u32, Timestamp)>,
    /// The operator has been told that the CLI is gone, and it has not been launched since.
    pub(super) reported_gone: bool,
}

impl Stored for ConversationState {
    const TABLE: &str = "conversation";
}

impl ConversationState {
    pub fn of(state: &State<'_>, agent: &AgentId) -> ConversationState {
        state.get(agent).unwrap_or_default()
    }

    pub(super) fn relaunches_in_a_row(&self, now: Timestamp) -> u32 {
        self.relaunches.filter(|(_, last)| now.since(*last) < STABLE).map_or(0, |(count, _)| count)
    }

    fn submit(&mut self, delivery: &DeliveryState, started: Seq, at: Timestamp) {
        let Some(line) = delivery.typing.as_ref().filter(|line| line.seq == started) else { return };
        let method = delivery.queued(line.cause).and_then(|queued| queued.method);
        if line.is_command() && method == Some(ResetMethod::Context) {
            self.cleared = self.current.take().map(|conversation| conversation.id);
            (self.began, self.first_prompt) = (Some(line.at), None);
        } else if line.purpose == Purpose::FollowUp {
            self.first_prompt.get_or_insert((line.seq, at));
        }
    }
}

/// It runs before the fold of deliveries, which forgets a line once it is submitted.
pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let (Fact::AgentLaunched { agent, .. }
    | Fact::ConversationIdentified { agent, .. }
    | Fact::DeliverySubmitted { agent, purpose: Purpose::Reset | Purpose::Exit | Purpose::FollowUp, .. }
    | Fact::DeliveryEscalated { agent, .. }) = &event.fact
    else {
        return;
    };
    let (mut known, seq, at) = (ConversationState::of(state, agent), event.seq, event.at);
    match event.fact.clone() {
        Fact::AgentLaunched { reset, prompted, .. } => {
            let is_after_crash = reset.is_none() && event.actor.name.is_system();
            known = ConversationState {
                began: Some(at),
                first_prompt: prompted.then_some((seq, at)),
                relaunches: is_after_crash.then(|| (known.relaunches_in_a_row(at) + 1, at)),
                ..ConversationState::default()
            };
        }
        Fact::ConversationIdentified { cli, id, resumed, .. } => {
            (known.current, known.reported_gone) = (Some(Conversation { cli, id, resumed, seq, at }), false);
        }
        Fact::DeliverySubmitted { delivery, .. } => known.submit(&DeliveryState::of(state, agent), delivery, at),
        Fact::DeliveryEscalated { reason, .. } => {
            known.reported_gone |= [Reading::Exited.into_str(), Reading::Missing.into_str()].contains(&reason.as_str());
        }
        _ => {}
    }
    state.put(agent, &known);
}
