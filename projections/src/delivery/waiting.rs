//! What the journal says an agent is waiting for: an answer to its question or message, a verdict, or checks.

use super::config::NotifierConfig;
use super::owed::Owed;
use crate::kernel::state::{State, Stored};
use crate::messaging::inbox;
use crate::queries::obligations::{Duty, Matter};
use crate::questions::{self, Question};
use crate::review::rounds;
use crate::team::roster;
use crate::work::tasks::{self, Status};
use daicho_journal::{AgentId, Event, Fact, Seq, Team};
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
    /// All that it owes waits for the answers to questions that it put with `ask`.
    pub has_asked: bool,
    /// Those are all for the operator, who needs no second alert.
    pub for_operator: bool,
    /// Something may come back that needs its context, so that is not reset for a stall.
    pub needs_context: bool,
}

/// Whether the agent cannot be expected to meet `owed` before `question` is answered.
fn holds_up(question: &Question, owed: &Owed) -> bool {
    let matter = &owed.obligation.subject;
    let run = if let Matter::Run(run) = matter { Some(run.clone()) } else { matter.task().map(|task| task.run()) };
    match &question.task {
        _ if owed.obligation.duty == Duty::Read => false,
        // What it is asked later on, it may well know.
        Some(task) if owed.obligation.duty != Duty::Answer => matter.task() == Some(task),
        _ => owed.began.0 < question.asked.seq && (question.run.is_none() || run.is_none() || run == question.run),
    }
}

impl Waiting {
    /// If only a part of `owed` waits for an answer, that part is taken out, so that reminders name the rest alone.
    /// What came after `told` stays, as the agent has yet to be woken for it.
    pub fn of(
        state: &State<'_>,
        team: &Team,
        agent: &AgentId,
        owed: &mut Vec<Owed>,
        told: Seq,
        config: &NotifierConfig,
    ) -> Waiting {
        let Some(began) = owed.iter().map(|owed| owed.began.0).min() else { return Waiting::default() };
        let mut asked = questions::open(state);
        asked.retain(|question| roster::process_of(team, &question.asked.by) == agent);
        let seen = asked.iter().map(|question| question.asked.seq).fold(told, Seq::max);
        let is_held_up = |owed: &Owed| {
            let is_news = owed.wakes && owed.obligation.since.seq > seen;
            !is_news && asked.iter().any(|question| holds_up(question, owed))
        };
        let has_asked = owed.iter().all(is_held_up);
        owed.retain(|owed| has_asked || !is_held_up(owed));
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
            for_answer: has_asked || (!has_mail && sent.as_ref().is_some_and(is_question)),
            has_asked,
            for_operator: has_asked && asked.iter().all(|question| question.addressee(team).is_operator()),
            needs_context: config.reset_stalled && (sent.is_some() || !asked.is_empty() || is_being_judged()),
        }
    }
}
