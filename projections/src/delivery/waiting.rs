//! What the journal says an agent is waiting for: an answer to its message, a verdict, or checks.

use super::config::NotifierConfig;
use super::owed::Owed;
use crate::kernel::state::{State, Stored};
use crate::messaging::inbox;
use crate::queries::obligations::Duty;
use crate::review::rounds;
use crate::work::tasks::{self, Status};
use daicho_journal::{AgentId, Event, Fact, Seq};
use serde::{Deserialize, Serialize};

/// An agent's latest message, until its recipient writes back.
#[derive(Clone, Serialize, Deserialize)]
struct Unanswered {
    seq: Seq,
    to: AgentId,
}

impl Stored for Unanswered {
    const TABLE: &str = "unanswered";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let (Fact::MessageSent { to, .. }, from) = (&event.fact, &event.actor.name) else { return };
    if *from == AgentId::system() || from == to {
        return;
    }
    if state.get::<Unanswered>(to).is_some_and(|sent| sent.to == *from) {
        state.remove::<Unanswered>(to);
    }
    if !from.is_operator() {
        state.put(from, &Unanswered { seq: event.seq, to: to.clone() });
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Waiting {
    /// It has asked a question since it came to owe its work, so it gets no reminders.
    pub for_answer: bool,
    /// Something may come back that needs its context, so that is not reset for a stall.
    pub needs_context: bool,
}

impl Waiting {
    pub fn of(state: &State<'_>, agent: &AgentId, owed: &[Owed], config: &NotifierConfig) -> Waiting {
        let Some(began) = owed.iter().map(|owed| owed.began.0).min() else { return Waiting::default() };
        let sent = state.get::<Unanswered>(agent).filter(|sent| sent.seq > began);
        let is_question = |sent: &Unanswered| {
            inbox::message(state, sent.seq).is_some_and(|message| {
                message.r#type == "question" || message.content.text.is_some_and(|text| text.contains(['?', '？']))
            })
        };
        // The answer may be among what it has not read.
        let has_mail = owed.iter().any(|owed| owed.obligation.duty == Duty::Read);
        let is_being_judged = || {
            rounds::pending(state).iter().any(|round| round.author == *agent)
                || tasks::open(state).iter().any(|task| {
                    task.status == Status::InReview
                        && task.assignee.as_ref() == Some(agent)
                        && owed.iter().all(|owed| owed.obligation.subject.task() != Some(&task.id))
                })
        };
        Waiting {
            for_answer: !has_mail && sent.as_ref().is_some_and(is_question),
            needs_context: config.reset_stalled && (sent.is_some() || is_being_judged()),
        }
    }
}
