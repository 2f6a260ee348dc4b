//! The story of a run, task, plan or warning: its events, the wake-ups that went with them, and who kept it waiting.

use crate::{Engine, Query, Result};
use daicho_journal::{AgentId, Event, Fact, Record, RunId, Seq, TaskId, Timestamp, Verdict};
use daicho_projections::{Decided, Rejection, State, playbooks, reviews, runs, tasks, warnings};
use std::collections::{BTreeMap, BTreeSet};

/// How many events after a story has ended are still searched for its wake-ups.
const AFTERMATH: u64 = 200;

#[derive(Clone, Debug)]
pub enum Topic {
    Run(RunId),
    /// With the attempts before it, the latest first.
    Task(Vec<TaskId>),
    Plan {
        id: String,
        runs: Vec<RunId>,
    },
    /// With the first and the last event about it.
    Warning {
        id: String,
        span: (Seq, Seq),
    },
    Playbook(String),
}

/// A time in which it was one agent's turn.
#[derive(Clone, Debug)]
pub struct Wait {
    pub agent: AgentId,
    /// The run, task or review that waited.
    pub subject: String,
    pub from: (Seq, Timestamp),
    /// None while it lasts.
    pub until: Option<(Seq, Timestamp)>,
}

pub struct Story {
    pub records: Vec<Record>,
    pub waits: Vec<Wait>,
}

/// The plan or task that a review's id names.
pub fn reviewed(id: &str) -> &str {
    id.rsplit_once(".r").filter(|(_, round)| round.parse::<u32>().is_ok()).map_or(id, |(subject, _)| subject)
}

impl Topic {
    pub fn find(state: &State<'_>, typed: &str) -> Decided<Topic> {
        if let Ok(run) = runs::find(state, typed) {
            return Ok(Topic::Run(run.id));
        }
        let subject = if reviews::get(state, typed).is_some() { reviewed(typed) } else { typed };
        let unknown = match tasks::find(state, subject, None) {
            Ok(task) => {
                let earlier = |id: &TaskId| tasks::get(state, id)?.redo_of;
                let attempts = std::iter::successors(Some(task.id), earlier);
                return Ok(Topic::Task(attempts.take(task.attempt as usize).collect()));
            }
            Err(ambiguous @ Rejection::Invalid { code: "ambiguous_task", .. }) => return Err(ambiguous),
            Err(_) => format!("there is no run, task, plan or warning {typed:?}"),
        };
        if let Some(review) = reviews::latest(state, subject) {
            return Ok(Topic::Plan { id: review.subject.id().into(), runs: review.runs });
        }
        if let Some(path) = playbooks::reviewed_as(state, typed.trim_start_matches("./")) {
            return Ok(Topic::Playbook(path));
        }
        let hint = "`daicho run list`, `daicho task list` and `daicho warning list` show the ids";
        let warning = warnings::find(state, typed).map_err(|_| Rejection::invalid("unknown_id", unknown, hint))?;
        Ok(Topic::Warning { id: warning.id, span: (warning.raised.seq, warning.changed.seq) })
    }

    fn queries(&self) -> Vec<Query> {
        let of_run = |run: &RunId| Query { run: Some(run.clone()), ..Query::default() };
        let of_kinds =
            |kinds: &[&str]| Query { kinds: kinds.iter().map(|it| (*it).into()).collect(), ..Query::default() };
        match self {
            Topic::Run(run) => vec![of_run(run)],
            Topic::Task(attempts) => BTreeSet::from_iter(attempts.iter().map(TaskId::run)).iter().map(of_run).collect(),
            Topic::Plan { runs, .. } if runs.is_empty() => vec![of_kinds(&["plan", "review", "verdict"])],
            Topic::Plan { runs, .. } => runs.iter().map(of_run).collect(),
            Topic::Warning { span: (first, last), .. } => {
                vec![Query { after: Some(Seq(first.0 - 1)), before: Some(last.next()), ..of_kinds(&["warning"]) }]
            }
            Topic::Playbook(_) => vec![of_kinds(&["playbook", "evidence"])],
        }
    }

    /// `task` is the one that the event names.
    fn includes(&self, fact: &Fact, task: Option<&str>) -> bool {
        match (self, fact) {
            (Topic::Run(_), _) => true,
            (Topic::Task(_), Fact::RunEvolved { .. } | Fact::PersonaEvolved { .. }) => false,
            (Topic::Task(_), Fact::RuleRefused { task: None, command, .. }) => !command.starts_with("task "),
            (Topic::Task(attempts), _) => task.is_none_or(|task| attempts.iter().any(|it| it.as_str() == task)),
            (Topic::Plan { id, .. }, Fact::PlanSubmitted { plan, .. }) => plan == id,
            (
                Topic::Plan { id, .. },
                Fact::ReviewRequested { review, .. }
                | Fact::ReviewStarted { review, .. }
                | Fact::ReviewWithdrawn { review, .. }
                | Fact::ReviewEscalated { review, .. }
                | Fact::VerdictGiven { review, .. },
            ) => reviewed(review) == id,
            (Topic::Plan { .. }, Fact::RunOpened { .. } | Fact::RuleRefused { .. } | Fact::RuleWarned { .. }) => {
                task.is_none()
            }
            (
                Topic::Warning { id, .. },
                Fact::WarningRaised { warning, .. }
                | Fact::WarningTriaged { warning, .. }
                | Fact::WarningResolved { warning, .. },
            ) => warning == id,
            (
                Topic::Playbook(path),
                Fact::PlaybookSubmitted { playbook, .. }
                | Fact::EvidenceRecorded { playbook, .. }
                | Fact::PlaybookJudged { playbook, .. }
                | Fact::PlaybookArchived { playbook, .. },
            ) => playbook == path,
            _ => false,
        }
    }
}

#[derive(Default)]
struct Turns {
    /// Who has each task or review.
    holders: BTreeMap<String, AgentId>,
    /// The tasks that go from hand to hand, whose holder has its turn in any status.
    handed: BTreeSet<TaskId>,
    has_work: bool,
    waits: Vec<Wait>,
}

impl Turns {
    fn hold(&mut self, subject: &str, agent: &AgentId) {
        self.holders.insert(subject.into(), agent.clone());
    }

    fn end(&mut self, subject: &str, event: &Event) {
        let open = self.waits.iter_mut().filter(|wait| wait.subject == subject && wait.until.is_none());
        open.for_each(|wait| wait.until = Some((event.seq, event.at)));
    }

    fn begin(&mut self, subject: &str, event: &Event) {
        self.end(subject, event);
        let wait = |agent: &AgentId| Wait {
            agent: agent.clone(),
            subject: subject.into(),
            from: (event.seq, event.at),
            until: None,
        };
        self.waits.extend(self.holders.get(subject).map(wait));
    }

    fn follow(&mut self, event: &Event, lead: &AgentId) {
        if let Fact::TaskAssigned { task, .. } | Fact::TaskClaimed { task } = &event.fact {
            self.has_work = true;
            self.end(task.run().as_str(), event);
        }
        match &event.fact {
            Fact::RunOpened { run, .. } => {
                self.hold(run.as_str(), lead);
                self.begin(run.as_str(), event);
            }
            Fact::RunPaused { run } | Fact::RunClosed { run } | Fact::RunCancelled { run } => {
                self.end(run.as_str(), event);
            }
            Fact::RunStarted { run } => self.end(run.as_str(), event),
            Fact::PlanSubmitted { runs, .. } => {
                runs.iter().for_each(|run| self.end(run.as_str(), event));
            }
            Fact::ReviewRequested { review, reviewer, .. } => self.hold(review, reviewer),
            Fact::ReviewStarted { review, .. } => self.begin(review, event),
            Fact::ReviewWithdrawn { review, .. } => self.end(review, event),
            Fact::VerdictGiven { review, task, runs, verdict, .. } => {
                self.end(review, event);
                // After `ok` the lead has to assign, unless the work is under way already.
                if task.is_none() && (*verdict == Verdict::Revise || !self.has_work) {
                    runs.iter().for_each(|run| self.begin(run.as_str(), event));
                }
            }
            Fact::WarningRaised { warning, path: None, .. } => {
                self.hold(warning, lead);
                self.begin(warning, event);
            }
            Fact::WarningTriaged { warning, .. } | Fact::WarningResolved { warning, .. } => self.end(warning, event),
            Fact::PlaybookSubmitted { playbook, reviewer, .. } => {
                self.hold(playbook, reviewer);
                self.begin(playbook, event);
            }
            Fact::PlaybookJudged { playbook, .. } | Fact::PlaybookArchived { playbook, .. } => {
                self.end(playbook, event)
            }
            Fact::TaskAssigned { task, assignee } => {
                self.end(task.as_str(), event);
                self.hold(task.as_str(), assignee);
            }
            Fact::HandoffMade { task, .. } => drop(self.handed.insert(task.clone())),
            Fact::TaskSubmitted { task } if self.handed.contains(task) => {}
            Fact::TaskClaimed { task } => self.hold(task.as_str(), &event.actor.name),
            Fact::TaskReleased { task } | Fact::TaskReturned { task } => self.begin(task.as_str(), event),
            Fact::ResultReported { task, .. }
            | Fact::TaskSubmitted { task }
            | Fact::TaskDeferred { task }
            | Fact::TaskBlocked { task }
            | Fact::TaskCompleted { task }
            | Fact::TaskFailed { task }
            | Fact::TaskCancelled { task } => self.end(task.as_str(), event),
            _ => {}
        }
    }
}

impl Engine {
    /// `lead` is who a new run waits for.
    pub fn story(&self, topic: &Topic, lead: &AgentId) -> Result<Story> {
        let mut records = BTreeMap::new();
        for query in topic.queries() {
            self.search(&query, |record| {
                if topic.includes(&record.event()?.fact, record.header()?.columns().task.as_deref()) {
                    records.insert(record.seq, record);
                }
                Ok(())
            })?;
        }
        // In older journals, a refused `task create` names the id that the next task gets.
        if let Topic::Task(_) = topic {
            let is_creation = |record: &&Record| record.header().is_ok_and(|header| header.kind == "task.created");
            let first = records.values().find(is_creation).map(|record| record.seq);
            records.retain(|seq, record| {
                Some(*seq) >= first
                    || !matches!(record.event().map(|it| it.fact), Ok(Fact::RuleRefused { task: Some(_), .. }))
            });
        }
        let mut turns = Turns::default();
        for record in records.values() {
            turns.follow(&record.event()?, lead);
        }
        self.add_deliveries(&mut records, &turns.waits)?;
        Ok(Story { records: records.into_values().collect(), waits: turns.waits })
    }

    /// One wake-up can stand for several things, so all count that went to an agent during its turn.
    fn add_deliveries(&self, records: &mut BTreeMap<Seq, Record>, waits: &[Wait]) -> Result<()> {
        let own: BTreeSet<Seq> = records.keys().copied().collect();
        // With no turn left open, only the end of a delivery that was under way can follow the story's last event.
        let has_ended = waits.iter().all(|wait| wait.until.is_some());
        let before = own.last().filter(|_| has_ended).map(|last| Seq(last.0 + AFTERMATH));
        let query = Query { after: own.first().copied(), before, kinds: vec!["delivery".into()], ..Query::default() };
        self.search(&query, |record| {
            let is_during =
                |wait: &Wait| wait.from.0 < record.seq && wait.until.is_none_or(|(end, _)| record.seq < end);
            let belongs = match record.event()?.fact {
                Fact::DeliverySubmitted { delivery, .. } | Fact::DeliveryFailed { delivery, .. } => {
                    records.contains_key(&delivery)
                }
                Fact::DeliveryStarted { agent, cause, .. }
                | Fact::DeliveryHeld { agent, cause, .. }
                | Fact::DeliveryEscalated { agent, cause, .. }
                | Fact::DeliveryAbandoned { agent, cause }
                | Fact::DeliveryHooked { agent, cause } => {
                    own.contains(&cause) || waits.iter().any(|wait| wait.agent == agent && is_during(wait))
                }
                _ => false,
            };
            records.extend(belongs.then_some((record.seq, record)));
            Ok(())
        })?;
        Ok(())
    }
}
