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
use daicho_journal::{RunId, TaskId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// An agent's latest message, until its recipient writes back.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unanswered {
    pub seq: Seq,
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

/// An agent's open questions, arranged to tell what they hold up.
#[derive(Default)]
struct Asked<'a> {
    tasks: BTreeSet<&'a TaskId>,
    /// When the latest was asked for each run or for none: of all, and of those about no task.
    latest: BTreeMap<Option<&'a RunId>, Seq>,
    latest_general: BTreeMap<Option<&'a RunId>, Seq>,
}

impl<'a> Asked<'a> {
    /// `questions` are oldest first.
    fn of(questions: &'a [Question]) -> Asked<'a> {
        let mut asked = Asked::default();
        for question in questions {
            asked.tasks.extend(&question.task);
            asked.latest.insert(question.run.as_ref(), question.asked.seq);
            if question.task.is_none() {
                asked.latest_general.insert(question.run.as_ref(), question.asked.seq);
            }
        }
        asked
    }

    /// Whether the agent cannot be expected to meet `owed` before one of them is answered.
    fn hold_up(&self, owed: &Owed) -> bool {
        let matter = &owed.obligation.subject;
        let run = if let Matter::Run(run) = matter { Some(run.clone()) } else { matter.task().map(|task| task.run()) };
        // What it is asked later on, it may well know.
        let is_later = |latest: &BTreeMap<Option<&RunId>, Seq>| match &run {
            Some(run) => latest.get(&Some(run)).max(latest.get(&None)) > Some(&owed.began.0),
            None => latest.values().any(|asked| *asked > owed.began.0),
        };
        match owed.obligation.duty {
            Duty::Read => false,
            Duty::Answer => is_later(&self.latest),
            _ => matter.task().is_some_and(|task| self.tasks.contains(task)) || is_later(&self.latest_general),
        }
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
        let questions = Asked::of(&asked);
        let is_held_up = |owed: &Owed| {
            let is_news = owed.wakes && owed.obligation.since.seq > seen;
            !is_news && questions.hold_up(owed)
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
            let owed_on = BTreeSet::from_iter(owed.iter().filter_map(|owed| owed.obligation.subject.task()));
            rounds::pending(state).iter().any(|round| round.author == *agent)
                || tasks::open(state).iter().any(|task| {
                    task.status == Status::InReview
                        && task.assignee.as_ref() == Some(agent)
                        && !owed_on.contains(&task.id)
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
