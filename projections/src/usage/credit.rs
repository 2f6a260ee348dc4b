//! What each agent that daicho has launched had in hand, and when. Tokens are read after they are spent.

use crate::kernel::state::{State, Stored};
use crate::review::rounds::{self, Progress, Subject};
use crate::team::roster;
use crate::work::runs::{self, RunStatus};
use crate::work::tasks::{self, Status, Task};
use crate::work::{events, queues};
use daicho_journal::{AgentId, Event, Fact, RunId, TaskId, Timestamp};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// An agent's turn goes on after its report or verdict, and that still belongs to the work.
const WIND_DOWN: Duration = Duration::from_secs(120);
/// How long before a booking a subagent's reply may be dated that has yet to be written.
const LATE_REPLIES: Duration = Duration::from_secs(3600);
const MOST_CHANGES: usize = 200;

/// Whom tokens are spent for. A task comes with its run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Credit {
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
}

impl Credit {
    pub(super) fn of(task: Option<&TaskId>, runs: &[RunId]) -> Credit {
        Credit { task: task.cloned(), run: task.map(TaskId::run).or(runs.first().cloned()) }
    }
}

/// Each credit holds from its time until the next one's.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Timeline(Vec<(Timestamp, Credit)>);

impl Stored for Timeline {
    const TABLE: &str = "usage-timeline";
}

/// The agents that have a timeline, with the names that each speaks for and whether it directs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tracked(Vec<Tracking>);

#[derive(Clone, Serialize, Deserialize)]
struct Tracking {
    agent: AgentId,
    names: Vec<AgentId>,
    directs: bool,
}

impl Stored for Tracked {
    const TABLE: &str = "usage-tracked";
}

impl Timeline {
    pub fn of(state: &State<'_>, agent: &AgentId) -> Timeline {
        state.get(agent).unwrap_or_default()
    }

    pub fn at(&self, moment: Timestamp) -> Credit {
        self.0.iter().rfind(|(from, _)| *from <= moment).map(|(_, credit)| credit.clone()).unwrap_or_default()
    }

    fn turn_to(&mut self, now: Timestamp, credit: Credit) {
        let is_idle = credit == Credit::default();
        if self.0.last().map_or(is_idle, |(_, last)| *last == credit) {
            return;
        }
        self.0.retain(|(from, _)| *from < now);
        self.0.push((if is_idle { (now.utc() + WIND_DOWN).into() } else { now }, credit));
        self.0.drain(..self.0.len().saturating_sub(MOST_CHANGES));
    }

    fn forget_before(&mut self, moment: Timestamp) {
        self.0.drain(..self.0.iter().rposition(|(from, _)| *from <= moment).unwrap_or_default());
    }
}

impl Tracking {
    /// A review comes before a task. Personas that work side by side cannot be told apart, so they count for the run.
    fn in_hand(&self, state: &State<'_>) -> Option<Credit> {
        let mut active = rounds::fronts(state, Progress::Active, |_| true).into_iter();
        if let Some(round) = active.find(|it| self.names.contains(&it.reviewer)) {
            return Some(Credit::of(round.subject.task().as_ref(), &round.runs));
        }
        let is_in_hand = |task: &Task| matches!(task.status, Status::Assigned | Status::InProgress);
        let mut held = self.names.iter().filter_map(|name| queues::released(state, name).find(is_in_hand));
        let first = held.next()?;
        let is_shared = held.next().is_some();
        Some(Credit { run: Some(first.id.run()), task: (!is_shared).then_some(first.id) })
    }

    /// The first of `candidates` that can be worked on, or else the run that has moved last.
    fn directed(&self, state: &State<'_>, candidates: [Option<RunId>; 2]) -> Option<Credit> {
        let is_active = |id: &RunId| {
            runs::is_open(state, id) && runs::get(state, id).is_some_and(|run| run.status != RunStatus::Queued)
        };
        let latest = || runs::active(state).into_iter().max_by_key(|run| run.changed.seq).map(|run| run.id);
        self.directs
            .then(|| Credit { task: None, run: candidates.into_iter().flatten().find(is_active).or_else(latest) })
    }

    /// `turned_to` is the run that the event directs its attention to.
    fn update(&self, state: &mut State<'_>, now: Timestamp, turned_to: Option<RunId>) {
        let mut timeline = Timeline::of(state, &self.agent);
        let (last, before) = (timeline.0.last().cloned(), timeline.at(now).run);
        let credit = self.in_hand(state).or_else(|| self.directed(state, [turned_to, before]));
        timeline.turn_to(now, credit.unwrap_or_default());
        if timeline.0.last() != last.as_ref() {
            state.put(&self.agent, &timeline);
        }
    }
}

/// The run that an event moves, and the names whose work in hand it may change.
fn moved(state: &State<'_>, fact: &Fact) -> Option<(Option<RunId>, Vec<AgentId>)> {
    match fact {
        Fact::RunOpened { run, .. }
        | Fact::RunQueued { run, .. }
        | Fact::RunReleased { run }
        | Fact::RunClosed { run }
        | Fact::RunCancelled { run } => Some((Some(run.clone()), Vec::new())),
        Fact::PlanSubmitted { runs, .. } => Some((runs.first().cloned(), Vec::new())),
        Fact::ReviewStarted { review, .. }
        | Fact::ReviewWithdrawn { review, .. }
        | Fact::VerdictGiven { review, .. } => Some((None, vec![rounds::get(state, review)?.reviewer])),
        Fact::PlaybookSubmitted { .. } | Fact::PlaybookJudged { .. } => {
            Some((None, vec![rounds::latest(state, &Subject::of(state, fact)?)?.reviewer]))
        }
        _ => {
            let task = tasks::get(state, events::moved_task(fact)?)?;
            Some((Some(task.id.run()), task.assignee.into_iter().chain(task.previous_assignee).collect()))
        }
    }
}

fn track(state: &mut State<'_>, event: &Event, launched: Option<&AgentId>) {
    let (Tracked(before), team) = (state.get("").unwrap_or_default(), roster::team(state));
    let is_tracked = |name: &AgentId| Some(name) == launched || before.iter().any(|it| it.agent == *name);
    let tracked = team.agents.iter().filter(|agent| is_tracked(&agent.name)).map(|agent| Tracking {
        agent: agent.name.clone(),
        names: [agent.name.clone()].into_iter().chain(agent.acts_as.clone()).collect(),
        directs: roster::directs(&team, &agent.name),
    });
    let tracked = Tracked(tracked.collect());
    tracked.0.iter().for_each(|tracking| tracking.update(state, event.at, None));
    state.put("", &tracked);
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::AgentLaunched { agent, .. } => track(state, event, Some(agent)),
        Fact::TeamConfigured { .. } | Fact::PersonaDefined { .. } => track(state, event, None),
        Fact::UsageBooked { agent, spent_at, .. } => {
            let long_ago = (spent_at.min(&event.at).utc() - LATE_REPLIES).into();
            state.change(agent, |timeline: &mut Timeline| timeline.forget_before(long_ago));
        }
        fact => {
            let Some((run, names)) = moved(state, fact) else { return };
            let is_new = |run: &RunId| runs::get(state, run).is_some_and(|run| run.status == RunStatus::Pending);
            let is_request = matches!(fact, Fact::RunOpened { run, .. } | Fact::RunReleased { run } if is_new(run));
            for tracking in state.get::<Tracked>("").unwrap_or_default().0 {
                if tracking.directs || tracking.names.iter().any(|name| names.contains(name)) {
                    let is_own = is_request || *event.actor.process() == tracking.agent;
                    tracking.update(state, event.at, run.clone().filter(|_| is_own));
                }
            }
        }
    }
}
