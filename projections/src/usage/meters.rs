//! Which conversations are read for each agent, how far, and which of its work no record accounts for.

use super::credit::{Credit, Timeline};
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, ReadPositions, Seq, Timestamp};
use serde::{Deserialize, Serialize};

/// A conversation is read to its end within seconds of being left, so a few are enough.
const CONVERSATIONS_KEPT: usize = 8;
const STEPS_KEPT: usize = 32;

/// A conversation of a CLI that daicho launched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metered {
    pub cli: String,
    pub id: String,
    pub identified: Timestamp,
    /// Set if it may be older than the launch. What it held by then is not the team's.
    pub counts_from: Option<Timestamp>,
    /// The event that says why its record cannot be read.
    pub unreadable: Option<Seq>,
}

/// Work whose tokens are unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub agent: AgentId,
    pub credit: Credit,
    pub at: Timestamp,
}

impl Stored for Gap {
    const TABLE: &str = "usage-gap";
}

impl Gap {
    fn store(&self, state: &mut State<'_>) {
        let Gap { agent, credit: Credit { task, run }, at } = self;
        let (run, task) = (run.as_ref().map_or("", |it| it.as_str()), task.as_ref().map_or("", |it| it.as_str()));
        state.put(format_args!("{run} {task} {agent} {}", at.utc().date_naive()), self);
        state.upsert(agent, |meter: &mut Meter| meter.latest_gap = meter.latest_gap.max(Some(*at)));
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    launched: Option<Timestamp>,
    /// The oldest first.
    pub conversations: Vec<Metered>,
    /// `None` from a launch until the conversation is identified, and for a CLI that another launcher started.
    pub current: Option<String>,
    /// The plans, reports and verdicts since their conversation was last read. Each is a gap unless that can be read.
    steps: Vec<(Option<String>, Gap)>,
    pub(super) latest_gap: Option<Timestamp>,
}

impl Stored for Meter {
    const TABLE: &str = "usage-meter";
}

/// Under the conversation's id, so that it holds whichever agent resumes that.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Read(ReadPositions);

impl Stored for Read {
    const TABLE: &str = "usage-read";
}

pub fn positions(state: &State<'_>, conversation: &str) -> ReadPositions {
    state.get::<Read>(conversation).unwrap_or_default().0
}

impl Meter {
    /// `None` for an agent that has never been seen in a pane.
    pub fn of(state: &State<'_>, agent: &AgentId) -> Option<Meter> {
        state.get(agent)
    }

    pub fn was_launched(&self) -> bool {
        self.launched.is_some()
    }

    /// Whether the agent has finished something in this conversation since that was last read.
    pub fn awaits_reading(&self, conversation: &str) -> bool {
        self.steps.iter().any(|(id, _)| id.as_deref() == Some(conversation))
    }

    fn can_read(&self, conversation: &Option<String>) -> bool {
        self.conversations.iter().any(|it| Some(&it.id) == conversation.as_ref() && it.unreadable.is_none())
    }

    /// The gaps that a later reading may yet fill.
    pub(super) fn open_gaps(&self) -> impl Iterator<Item = Gap> {
        self.steps.iter().filter(|(id, _)| !self.can_read(id)).map(|(_, gap)| gap.clone())
    }

    fn identify(&mut self, cli: &str, id: &str, resumed: bool, at: Timestamp) {
        let counts_from = self.launched.filter(|_| resumed || self.current.is_some());
        let new = Metered { cli: cli.into(), id: id.into(), identified: at, counts_from, unreadable: None };
        let known = self.conversations.extract_if(.., |it| it.id == id).next();
        self.conversations.push(known.unwrap_or(new));
        self.current = Some(id.into());
        self.steps.iter_mut().filter(|(id, _)| id.is_none()).for_each(|(id, _)| id.clone_from(&self.current));
    }

    fn mark(&mut self, conversation: &str, unreadable: Option<Seq>) {
        self.conversations.iter_mut().filter(|it| it.id == conversation).for_each(|it| it.unreadable = unreadable);
    }

    /// Keeps the meter within its bounds, and gives the gaps that can no longer be filled.
    fn trim(&mut self, is_relaunched: bool) -> Vec<Gap> {
        let old_conversations = self.conversations.len().saturating_sub(CONVERSATIONS_KEPT);
        let old_steps = self.steps.len().saturating_sub(STEPS_KEPT);
        let mut lost = Vec::new();
        for (index, (id, gap)) in std::mem::take(&mut self.steps).into_iter().enumerate() {
            let is_forgotten = self.conversations[..old_conversations].iter().any(|it| Some(&it.id) == id.as_ref());
            if index >= old_steps && !is_forgotten && !(is_relaunched && id.is_none()) {
                self.steps.push((id, gap));
            } else if !self.can_read(&id) {
                lost.push(gap);
            }
        }
        self.conversations.drain(..old_conversations);
        lost
    }
}

fn fold_step(state: &mut State<'_>, event: &Event, credit: Credit) {
    let gap = Gap { agent: event.actor.process().clone(), credit, at: event.at };
    let Some(mut meter) = Meter::of(state, &gap.agent) else { return };
    meter.steps.push((meter.current.clone(), gap.clone()));
    save(state, &gap.agent, meter, false);
}

fn save(state: &mut State<'_>, agent: &AgentId, mut meter: Meter, is_relaunched: bool) {
    let lost = meter.trim(is_relaunched);
    state.put(agent, &meter);
    lost.iter().for_each(|gap| gap.store(state));
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let meter_of = |state: &State<'_>, agent| Meter::of(state, agent).unwrap_or_default();
    match &event.fact {
        Fact::AgentLaunched { agent, .. } => {
            let meter = Meter { launched: Some(event.at), current: None, ..meter_of(state, agent) };
            save(state, agent, meter, true);
        }
        Fact::ConversationIdentified { agent, cli, id, resumed } => {
            let mut meter = meter_of(state, agent);
            if meter.was_launched() {
                meter.identify(cli, id, *resumed, event.at);
            }
            save(state, agent, meter, false);
        }
        Fact::UsageBooked { agent, conversation, read, task, run, spent_at, skipped, .. } => {
            state.upsert(conversation, |Read(positions)| positions.extend(read.clone()));
            state.change(agent, |meter: &mut Meter| {
                meter.mark(conversation, None);
                meter.steps.retain(|(id, _)| id.as_ref() != Some(conversation));
            });
            if *skipped > 0 {
                let credit = Credit { task: task.clone(), run: run.clone() };
                Gap { agent: agent.clone(), credit, at: *spent_at }.store(state);
            }
        }
        Fact::UsageUnreadable { agent, conversation } => {
            let (mut meter, credit) = (meter_of(state, agent), Timeline::of(state, agent).at(event.at));
            meter.mark(conversation, Some(event.seq));
            if meter.current.as_ref() == Some(conversation) {
                meter.steps.push((meter.current.clone(), Gap { agent: agent.clone(), credit, at: event.at }));
            }
            save(state, agent, meter, false);
        }
        Fact::ResultReported { task, .. } => fold_step(state, event, Credit::of(Some(task), &[])),
        Fact::VerdictGiven { task, runs, .. } => fold_step(state, event, Credit::of(task.as_ref(), runs)),
        Fact::PlanSubmitted { runs, .. } => fold_step(state, event, Credit::of(None, runs)),
        _ => {}
    }
}
