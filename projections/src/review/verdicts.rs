//! A verdict on a plan or a result, as it is given and as the journal has it.

use super::rounds::{Progress, Round};
use crate::kernel::state::State;
use daicho_journal::{AgentId, Content, Fact, Timestamp, Verdict, Via};

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub verdict: Verdict,
    pub content: Content,
    /// The id that the reviewer gave, to be echoed in the response.
    pub label: Option<String>,
    pub original_at: Option<Timestamp>,
}

/// A verdict as the journal has it.
pub struct Given {
    pub by: AgentId,
    pub at: Timestamp,
    pub shared_host: bool,
    pub via: Via,
    pub answer: Answer,
}

pub fn on(state: &State<'_>, review: &Round) -> Option<Given> {
    let Progress::Answered(verdict, seq) = review.progress else { return None };
    let event = state.event(seq)?;
    let Fact::VerdictGiven { shared_host, label, original_at, .. } = event.fact else { return None };
    let answer = Answer { verdict, content: event.content, label, original_at };
    Some(Given { via: event.actor.via, by: event.actor.name, at: original_at.unwrap_or(event.at), shared_host, answer })
}
