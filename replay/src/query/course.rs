//! How a run went: where its time was spent, how often daicho gave work back, and how it ended. One pass over its events.

use crate::{Engine, Query, Result};
use daicho_journal::{Access, AgentId, Event, Fact, Filter, QuestionId, Seq, TaskId, Timestamp, Transaction};
use daicho_projections::delivery::Reading;
use daicho_projections::work::runs::Run;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

/// The kinds that stop an agent or let it go on. They name no run.
const INTERRUPTIONS: &[&str] = &[
    "limit.reached",
    "limit.ended",
    "delivery.paused",
    "delivery.resumed",
    "delivery.escalated",
    "delivery.abandoned",
    "agent.launched",
];

/// What a moment of a run is put down to: the first of these that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    Work,
    /// Checks and landing.
    Checks,
    Review,
    UsageLimit,
    Paused,
    Operator,
    Blocked,
    /// Nothing is handed out, so the run is being planned, assigned or closed.
    Lead,
}

#[derive(Default)]
pub struct Course {
    /// These add up to the time for which the run was open.
    pub spent: BTreeMap<Activity, Duration>,
    /// For each task, how long it was worked on, checked, reviewed or stuck, but not how long it waited to start.
    pub task_times: HashMap<TaskId, Duration>,
    /// For each task, how often daicho gave a report back.
    pub returns: HashMap<TaskId, u32>,
    /// The event that ended the run.
    pub ending: Option<Event>,
}

/// An activity, with the agent that has to be running for it.
type Occupation = (Activity, Option<AgentId>);

/// Where a task or the plan stands.
#[derive(Default)]
struct Track {
    holder: Option<AgentId>,
    is_released: bool,
    /// Whether its code work waits for the operator.
    is_held: bool,
    /// The open questions about it, each with what the wait for its answer counts as.
    questions: HashMap<QuestionId, Activity>,
    step: Option<Occupation>,
    since: Timestamp,
}

impl Track {
    fn current(&self) -> Option<Occupation> {
        let wait = self.questions.values().copied().chain(self.is_held.then_some(Activity::Operator)).min();
        // A question about the plan is asked while no step is under way.
        wait.filter(|_| self.step.is_some() || !self.questions.is_empty()).map(|it| (it, None)).or(self.step.clone())
    }

    fn work(&self) -> Option<Occupation> {
        self.is_released.then(|| (Activity::Work, self.holder.clone()))
    }

    /// `checks` is the step between a report and its review, and between an `ok` and the task's end.
    fn apply(&mut self, event: &Event, checks: Option<Occupation>) {
        match &event.fact {
            Fact::TaskAssigned { assignee, .. } => self.rest(Some(assignee.clone()), None),
            Fact::TaskClaimed { .. } => self.rest(Some(event.actor.name.clone()), None),
            Fact::TaskBlocked { .. } => self.rest(None, Some((Activity::Blocked, None))),
            Fact::TaskDeferred { .. }
            | Fact::TaskCompleted { .. }
            | Fact::TaskFailed { .. }
            | Fact::TaskCancelled { .. } => self.rest(None, None),
            Fact::TaskReleased { .. } | Fact::TaskStarted { .. } => {
                self.is_released = true;
                self.step = self.work();
            }
            Fact::TaskReturned { .. } | Fact::TaskUnblocked { .. } => self.step = self.work(),
            Fact::TaskSubmitted { .. } => self.step = checks,
            Fact::ReviewRequested { reviewer, .. } if !reviewer.is_operator() => {
                self.step = Some((Activity::Review, Some(reviewer.clone())));
            }
            Fact::ReviewRequested { .. } | Fact::ReviewEscalated { .. } => self.step = Some((Activity::Operator, None)),
            Fact::VerdictGiven { .. } | Fact::ReviewWithdrawn { .. } => {
                if matches!(self.step, Some((Activity::Review | Activity::Operator, _))) {
                    self.step = checks;
                }
            }
            Fact::QuestionAsked { question, to, .. } => {
                let wait = if to.is_operator() { Activity::Operator } else { Activity::Blocked };
                self.questions.insert(question.clone(), wait);
            }
            Fact::QuestionAnswered { question, .. }
            | Fact::QuestionAssumed { question, .. }
            | Fact::QuestionWithdrawn { question, .. } => self.questions.retain(|open, _| open != question),
            Fact::CodeHeld { .. } => self.is_held = true,
            Fact::WorktreePrepared { .. }
            | Fact::ChangeReported { .. }
            | Fact::ChecksRan { .. }
            | Fact::ChangeReturned { .. }
            | Fact::ChangeLanded { .. } => self.is_held = false,
            _ => {}
        }
    }

    /// Takes the task out of its holder's hands.
    fn rest(&mut self, new_holder: Option<AgentId>, step: Option<Occupation>) {
        (self.holder, self.is_released, self.step) = (new_holder.or(self.holder.take()), false, step);
    }
}

#[derive(Default)]
struct Clock {
    course: Course,
    /// The plan's is under `None`.
    tracks: HashMap<Option<TaskId>, Track>,
    /// How many tracks are at each step.
    steps: BTreeMap<Occupation, usize>,
    limited: BTreeSet<AgentId>,
    paused: BTreeSet<AgentId>,
    /// Those that cannot go on until the operator sees to their pane.
    stuck: BTreeSet<AgentId>,
    is_paused: bool,
    has_branch: bool,
    /// Up to when the time has been counted. `None` while the run is not open.
    counted: Option<Timestamp>,
}

impl Clock {
    fn activity(&self) -> Activity {
        let real = |(activity, agent): &Occupation| match agent {
            Some(agent) if self.limited.contains(agent) => Activity::UsageLimit,
            Some(agent) if self.paused.contains(agent) => Activity::Paused,
            Some(agent) if self.stuck.contains(agent) => Activity::Operator,
            _ => *activity,
        };
        self.steps.keys().map(real).chain(self.is_paused.then_some(Activity::Paused)).min().unwrap_or(Activity::Lead)
    }

    fn advance(&mut self, now: Timestamp) {
        if let Some(counted) = self.counted.filter(|counted| *counted < now) {
            *self.course.spent.entry(self.activity()).or_default() += now.since(counted);
            self.counted = Some(now);
        }
    }

    fn move_track(&mut self, task: Option<TaskId>, now: Timestamp, change: impl FnOnce(&mut Track)) {
        let track = self.tracks.entry(task.clone()).or_default();
        if let Some(step) = track.current() {
            if let Some(count) = self.steps.remove(&step).filter(|count| *count > 1) {
                self.steps.insert(step, count - 1);
            }
            if let Some(task) = task {
                *self.course.task_times.entry(task).or_default() += now.since(track.since);
            }
        }
        change(track);
        track.since = now;
        if let Some(step) = track.current() {
            *self.steps.entry(step).or_default() += 1;
        }
    }

    fn note(&mut self, event: Event, task: Option<TaskId>) {
        self.advance(event.at);
        // Whoever acts is past its limit, whether or not the notifier saw that.
        self.limited.remove(event.actor.process());
        self.stuck.remove(event.actor.process());
        match &event.fact {
            Fact::DeliveryEscalated { agent, reason, .. } => {
                let goes_on = [Reading::Busy, Reading::BackgroundJob, Reading::Limited, Reading::Watched];
                self.stuck.extend(goes_on.iter().all(|it| it.into_str() != reason).then(|| agent.clone()));
            }
            Fact::DeliveryAbandoned { agent, .. } => self.stuck.extend([agent.clone()]),
            Fact::AgentLaunched { agent, .. } => self.stuck.retain(|other| other != agent),
            Fact::LimitReached { agent, .. } => self.limited.extend([agent.clone()]),
            Fact::LimitEnded { agent } => self.limited.retain(|other| other != agent),
            Fact::DeliveryPaused { agents } => self.paused.extend(agents.iter().cloned()),
            Fact::DeliveryResumed { agents } => self.paused.retain(|other| !agents.contains(other)),
            Fact::BranchStarted { .. } => self.has_branch = true,
            Fact::RunPaused { .. } => self.is_paused = true,
            Fact::RunQueued { .. } => self.counted = None,
            Fact::RunOpened { .. } | Fact::RunImplied { .. } | Fact::RunStarted { .. } | Fact::RunReleased { .. } => {
                (self.is_paused, self.course.ending) = (false, None);
                self.counted.get_or_insert(event.at);
            }
            Fact::RunClosed { .. } | Fact::RunCancelled { .. } => {
                (self.counted, self.course.ending) = (None, Some(event))
            }
            fact => {
                if let Fact::ChangeReturned { task, .. } = fact {
                    *self.course.returns.entry(task.clone()).or_default() += 1;
                }
                let checks = (self.has_branch && task.is_some()).then_some((Activity::Checks, None));
                self.move_track(task, event.at, |track| track.apply(&event, checks));
            }
        }
    }

    fn finish(mut self, now: Timestamp) -> Course {
        self.advance(now);
        for task in Vec::from_iter(self.tracks.keys().cloned()) {
            self.move_track(task, now, |_| {});
        }
        self.course
    }
}

impl Engine {
    /// The run's events, and the interruptions up to event `until`, each with the task that it names.
    fn events_of(&self, run: &Run, until: Option<Seq>) -> Result<BTreeMap<Seq, (Event, Option<TaskId>)>> {
        let mut events = BTreeMap::new();
        self.search(&Query { run: Some(run.id.clone()), ..Query::default() }, |record| {
            let task = record.header()?.columns().task.and_then(|task| task.parse().ok());
            // Tokens are booked late, also after the run's last change.
            let event = Some(record.event()?).filter(|event| !matches!(event.fact, Fact::UsageBooked { .. }));
            events.extend(event.map(|event| (record.seq, (event, task))));
            Ok(())
        })?;
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let filter = Filter { after: Some(run.opened.seq), before: until, kinds: INTERRUPTIONS, ..Filter::default() };
        self.store().each(&filter, |record| {
            events.insert(record.seq, (record.event()?, None));
            Ok::<(), crate::Error>(())
        })?;
        Ok(events)
    }

    /// `is_under_way` says whether its time runs on until `now`. Otherwise it stopped at the run's last change.
    pub fn course(&self, run: &Run, is_under_way: bool, now: Timestamp) -> Result<Course> {
        let (mut clock, until) = (Clock::default(), (!is_under_way).then_some(run.changed.seq));
        for (event, task) in self.events_of(run, until)?.into_values() {
            clock.note(event, task);
        }
        Ok(clock.finish(if is_under_way { now } else { run.changed.at }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use daicho_journal::{Actor, Content, ReviewId, RunId, Verdict};

    fn at(minute: u64) -> Timestamp {
        (Timestamp::default().utc() + Duration::from_secs(60 * minute)).into()
    }

    #[test]
    fn each_minute_is_put_down_to_one_activity_and_a_closed_run_takes_no_time() {
        let run: RunId = "cmd_001".parse().unwrap();
        let [a, b]: [TaskId; 2] = ["cmd_001/A", "cmd_001/B"].map(|id| id.parse().unwrap());
        let [one, two, reviewer]: [AgentId; 3] = ["one", "two", "reviewer"].map(|name| name.parse().unwrap());
        let (review, task) = (ReviewId::new("cmd_001/A.r1"), Some(a.clone()));
        let request = Fact::ReviewRequested {
            review: review.clone(),
            plan: None,
            task: task.clone(),
            runs: Vec::new(),
            round: 1,
            author: one.clone(),
            reviewer,
            labels: Vec::new(),
            original_at: None,
        };
        let escalation = Fact::ReviewEscalated { review: review.clone(), task: task.clone(), runs: vec![], rounds: 1 };
        let (verdict, runs) = (Verdict::Ok, Vec::new());
        let ok = Fact::VerdictGiven { review, task, runs, verdict, shared_host: false, label: None, original_at: None };
        let history = [
            (0, None, Fact::RunOpened { run: run.clone(), original_at: None }),
            (5, Some(&a), Fact::TaskAssigned { task: a.clone(), assignee: one }),
            (5, Some(&a), Fact::TaskReleased { task: a.clone() }),
            (5, Some(&b), Fact::TaskAssigned { task: b.clone(), assignee: two.clone() }),
            (5, Some(&b), Fact::TaskReleased { task: b.clone() }),
            (10, None, Fact::LimitReached { agent: two.clone(), until: None, retry: at(99) }),
            (25, Some(&a), Fact::TaskSubmitted { task: a.clone() }),
            (25, Some(&a), request),
            (32, Some(&a), escalation),
            (132, None, Fact::LimitEnded { agent: two }),
            (135, Some(&b), Fact::TaskFailed { task: b.clone() }),
            (175, Some(&a), ok),
            (175, Some(&a), Fact::TaskCompleted { task: a.clone() }),
            (176, None, Fact::RunClosed { run: run.clone() }),
            (900, None, Fact::RunStarted { run }),
        ];
        let mut clock = Clock::default();
        for (minute, task, fact) in history {
            let (seq, actor, content) = (Seq(minute), Actor::system(), Content::NONE);
            clock.note(Event { seq, at: at(minute), actor, source: None, key: None, fact, content }, task.cloned());
        }
        let course = clock.finish(at(902));
        let minutes = Vec::from_iter(course.spent.iter().map(|(activity, time)| (*activity, time.as_secs() / 60)));
        use Activity::*;
        assert_eq!(minutes, [(Work, 23), (Review, 7), (UsageLimit, 100), (Operator, 40), (Lead, 8)]);
        assert_eq!([&a, &b].map(|task| course.task_times[task].as_secs() / 60), [170, 130]);
        assert!(course.ending.is_none());
    }
}
