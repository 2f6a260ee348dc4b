//! Agents that are left alone: those that the operator has paused, and those that only exchange messages.

use super::config::NotifierConfig;
use super::state::DeliveryState;
use crate::kernel::slot::Slot;
use crate::kernel::stamp::{Origin, Stamp};
use crate::kernel::state::{State, Stored};
use crate::queries::changes;
use crate::team::roster;
use crate::work::events;
use daicho_journal::{AgentId, Event, Fact, Kind, Seq};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Why nothing is typed into an agent's pane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pause {
    ByOperator,
    /// It has reached `reply_limit`, counting from this message.
    MessageLoop(Seq),
    /// A budget holds back all of its work.
    OverBudget,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Switch {
    paused: bool,
    resumed: Seq,
}

impl Stored for Switch {
    const TABLE: &str = "pause";
}

/// How often an agent has read its inbox and then written to another agent.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Replies {
    count: u32,
    first: Option<Seq>,
    has_read: bool,
}

/// Each agent's replies since the team last made progress.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SinceProgress(BTreeMap<AgentId, Replies>);

impl Stored for SinceProgress {
    const TABLE: &str = "replies";
}

/// The team's `reply_limit`, so that the fold of a message need not decode the whole team.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ReplyLimit(u32);

impl Stored for ReplyLimit {
    const TABLE: &str = "reply-limit";
}

/// Whether work has moved, or the operator has stepped in.
fn is_progress(event: &Event) -> bool {
    use Kind::*;
    match event.fact.tag() {
        MessageSent | QuestionAsked | QuestionAnswered | ResetRequested => event.actor.name.is_operator(),
        RunOpened | RunEdited | RunAmended | RunClosed | RunCancelled | PlanSubmitted | ResultReported
        | VerdictGiven | HandoffMade | PlaybookSubmitted | EvidenceRecorded | PlaybookJudged | DeliveryResumed => true,
        _ => events::moved_task(&event.fact).is_some(),
    }
}

fn is_anyone_held(state: &State<'_>) -> bool {
    let most = state.get("").and_then(|SinceProgress(all)| all.values().map(|replies| replies.count).max());
    most.is_some_and(|most| most > 0 && state.get("").is_some_and(|ReplyLimit(limit)| (1..=most).contains(&limit)))
}

fn count_replies(state: &mut State<'_>, event: &Event) {
    let is_progress = is_progress(event);
    let may_end_hold = (is_progress || event.fact.tag() == Kind::MessageRead) && is_anyone_held(state);
    match &event.fact {
        _ if is_progress => state.change("", |SinceProgress(all)| all.clear()),
        Fact::MessageRead { agent, .. } => {
            let reader = if *agent == event.actor.name { event.actor.process() } else { agent };
            state.upsert("", |SinceProgress(all)| all.entry(reader.clone()).or_default().has_read = true);
        }
        Fact::MessageSent { to, .. } | Fact::QuestionAsked { to, .. }
            if !to.is_operator() && !event.actor.name.is_system() =>
        {
            state.change("", |SinceProgress(all)| {
                let Some(replies) = all.get_mut(event.actor.process()) else { return };
                if std::mem::take(&mut replies.has_read) {
                    replies.count += 1;
                    replies.first.get_or_insert(event.seq);
                }
            })
        }
        _ => {}
    }
    // The dashboard shows the hold.
    if may_end_hold || (matches!(event.fact.tag(), Kind::MessageSent | Kind::QuestionAsked) && is_anyone_held(state)) {
        changes::touch(state, event, Slot::Board);
    }
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    if Stamp::of(event).origin != Origin::Import {
        count_replies(state, event);
    }
    match &event.fact {
        Fact::TeamConfigured { team } => state.put("", &ReplyLimit(NotifierConfig::of(team).reply_limit)),
        Fact::DeliveryPaused { agents } => {
            agents.iter().for_each(|agent| state.upsert(agent, |switch: &mut Switch| switch.paused = true));
        }
        Fact::DeliveryResumed { agents } => {
            for agent in agents {
                state.put(agent, &Switch { paused: false, resumed: event.seq });
                // The time of the pause must not count as a stall or a hold.
                state.change(agent, |delivery: &mut DeliveryState| (delivery.escalation, delivery.held) = (None, None));
            }
        }
        Fact::BudgetLifted { .. } => {
            for agent in roster::team(state).agents {
                state.change(agent.name, |delivery: &mut DeliveryState| delivery.escalation = None);
            }
        }
        _ => {}
    }
}

pub(crate) fn of(state: &State<'_>, config: &NotifierConfig, agent: &AgentId) -> Option<Pause> {
    if state.get(agent).is_some_and(|switch: Switch| switch.paused) {
        return Some(Pause::ByOperator);
    }
    let replies = state.get::<SinceProgress>("")?.0.remove(agent)?;
    replies.first.filter(|_| config.reply_limit > 0 && replies.count >= config.reply_limit).map(Pause::MessageLoop)
}

/// The event that last resumed the agent.
pub(super) fn resumed(state: &State<'_>, agent: &AgentId) -> Seq {
    state.get::<Switch>(agent).unwrap_or_default().resumed
}
