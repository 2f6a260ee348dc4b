//! The story of a run, task, plan or warning: its events, the wake-ups that went with them, and who kept it waiting.

use crate::engine::sources::Backing;
use crate::{Engine, Query, Result};
use daicho_journal::{Event, Fact, PlanId, QuestionId, Record, ReviewId, RunId, Seq, TaskId, Team, WarningId};
use daicho_projections::code::settings;
use daicho_projections::fold;
use daicho_projections::queries::obligations::{Duty, Matter};
use daicho_projections::queries::waits::{Timeline, Wait};
use daicho_projections::questions;
use daicho_projections::review::playbooks;
use daicho_projections::review::rounds::{self, Round, Subject};
use daicho_projections::work::{runs, tasks, warnings};
use daicho_projections::{Decided, ErrorCode, Rejection, State};
use std::collections::{BTreeMap, BTreeSet};

/// How many events after a story has ended are still searched for its wake-ups.
const AFTERMATH: u64 = 200;
/// After how many events the changes of a fold are handed over, so that a scan passes few removed keys.
const SAVED_EVERY: usize = 1024;

#[derive(Clone, Debug)]
pub enum Topic {
    Run(RunId),
    /// With the attempts before it, the latest first.
    Task(Vec<TaskId>),
    Plan {
        id: PlanId,
        runs: Vec<RunId>,
    },
    /// With the first and the last event about it.
    Warning {
        id: WarningId,
        span: (Seq, Seq),
    },
    /// With the event that asked it.
    Question(QuestionId, Seq),
    /// Its path now, and then those that it had before.
    Playbook(Vec<String>),
}

pub struct Story {
    pub records: Vec<Record>,
    pub waits: Vec<Wait>,
}

impl Topic {
    pub fn find(state: &State<'_>, typed: &str) -> Decided<Topic> {
        if let Ok(run) = runs::find(state, typed) {
            return Ok(Topic::Run(run.id));
        }
        let round = rounds::get(state, &ReviewId::new(typed));
        let subject = round.as_ref().map_or(typed, |round| round.subject.id());
        let unknown = match tasks::find(state, subject, None) {
            Ok(task) => {
                let earlier = |id: &TaskId| tasks::get(state, id)?.redo_of;
                let attempts = std::iter::successors(Some(task.id), earlier);
                return Ok(Topic::Task(attempts.take(task.attempt as usize).collect()));
            }
            Err(ambiguous @ Rejection::Invalid { code: ErrorCode::AmbiguousTask, .. }) => return Err(ambiguous),
            Err(_) => format!("there is no run, task, plan, question or warning {typed:?}"),
        };
        if let Some(Round { subject: Subject::Plan(id), runs, .. }) =
            rounds::latest(state, &Subject::Plan(PlanId::new(subject)))
        {
            return Ok(Topic::Plan { id, runs });
        }
        if let Some(question) = questions::get(state, &QuestionId::new(typed.to_uppercase())) {
            return Ok(Topic::Question(question.id, question.asked.seq));
        }
        if let Some(path) = playbooks::reviewed_as(state, typed.trim_start_matches("./")) {
            return Ok(Topic::Playbook(vec![path]));
        }
        let hint = "`daicho run list`, `daicho task list` and `daicho warning list` show the ids; for code, give a commit or FILE:LINE";
        let warning =
            warnings::find(state, typed).map_err(|_| Rejection::invalid(ErrorCode::UnknownId, unknown, hint))?;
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
            Topic::Question(_, asked) => vec![Query { after: Some(Seq(asked.0 - 1)), ..of_kinds(&["question"]) }],
            Topic::Playbook(_) => vec![of_kinds(&["playbook", "evidence"])],
        }
    }

    /// For a task that has no run of its own, the events of its attempts and their prerequisites, once the ad-hoc run is
    /// long. That run holds a team's whole history, and has no request or plan to tell of.
    fn narrow_queries(&self, state: &State<'_>) -> Option<Vec<Query>> {
        const LONG: u32 = 50;
        let Topic::Task(attempts) = self else { return None };
        let run = runs::get(state, &RunId::adhoc())?;
        let is_long = run.tasks > LONG && run.request.is_none() && run.review.is_none();
        let prerequisites = attempts.iter().filter_map(|id| tasks::get(state, id)).flat_map(|task| task.depends_on);
        let of_task = |task| Query { task: Some(task), ..Query::default() };
        is_long.then(|| attempts.iter().cloned().chain(prerequisites).map(of_task).collect())
    }

    /// The runs whose events are all that the story needs, if there are such.
    fn runs(&self) -> Option<Vec<RunId>> {
        self.queries().into_iter().map(|query| query.run).collect()
    }

    /// `task` is the one that the event names.
    fn includes(&self, state: &State<'_>, fact: &Fact, task: Option<&str>) -> bool {
        match (self, fact) {
            (_, Fact::TeamConfigured { .. } | Fact::UsageBooked { .. }) => false,
            (Topic::Run(_), _) => true,
            (Topic::Task(_), Fact::RunEvolved { .. } | Fact::RunRecounted { .. } | Fact::PersonaEvolved { .. }) => {
                false
            }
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
            ) => rounds::get(state, review).is_some_and(|round| round.subject == Subject::Plan(id.clone())),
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
                Topic::Question(id, _),
                Fact::QuestionAsked { question, .. }
                | Fact::QuestionAnswered { question, .. }
                | Fact::QuestionAssumed { question, .. }
                | Fact::QuestionWithdrawn { question, .. },
            ) => question == id,
            (
                Topic::Playbook(paths),
                Fact::PlaybookSubmitted { playbook, .. }
                | Fact::PlaybookMoved { playbook, .. }
                | Fact::EvidenceWaived { playbook, .. }
                | Fact::EvidenceRecorded { playbook, .. }
                | Fact::PlaybookJudged { playbook, .. }
                | Fact::PlaybookArchived { playbook, .. },
            ) => paths.contains(playbook),
            _ => false,
        }
    }

    fn includes_wait(&self, state: &State<'_>, wait: &Wait) -> bool {
        match (self, &wait.subject) {
            (Topic::Run(run), Matter::Run(other)) => run == other,
            (Topic::Run(_), _) => true,
            // What came before any task is part of each task's story.
            (Topic::Task(_) | Topic::Plan { .. }, Matter::Run(_)) => wait.duty != Duty::Close,
            (Topic::Task(_), Matter::Round(_, Subject::Plan(_))) => true,
            (Topic::Task(attempts), Matter::Warning(id)) => {
                warnings::get(state, id).and_then(|it| it.task).is_some_and(|task| attempts.contains(&task))
            }
            (Topic::Task(attempts), matter) => matter.task().is_some_and(|task| attempts.contains(task)),
            (Topic::Plan { id, .. }, Matter::Round(_, Subject::Plan(plan))) => id == plan,
            (Topic::Warning { id, .. }, Matter::Warning(warning)) => id == warning,
            (Topic::Question(id, _), Matter::Question(question, _)) => id == question,
            (Topic::Playbook(paths), Matter::Round(_, Subject::Playbook(path))) => paths.contains(path),
            _ => false,
        }
    }

    /// Adds the paths that a playbook had before, going back through `records`.
    fn follow_moves(&mut self, records: &BTreeMap<Seq, Record>) -> Result<()> {
        let Topic::Playbook(paths) = self else { return Ok(()) };
        for record in records.values().rev() {
            if let Fact::PlaybookMoved { playbook, from } = record.event()?.fact
                && paths.contains(&playbook)
            {
                paths.push(from);
            }
        }
        Ok(())
    }
}

/// The events round a topic, folded by themselves, so that the waits are what `next` said at the time.
struct Surroundings<'a> {
    /// Each with the task that it names.
    events: Vec<(Record, Event, Option<String>)>,
    state: Backing<'a>,
    waits: Vec<Wait>,
}

/// The deliveries between two events, or from one on.
struct Deliveries {
    after: Option<Seq>,
    before: Option<Seq>,
    found: Vec<(Record, Fact)>,
}

/// Tells stories. Those of one run, told one after another, cost one pass over its events.
pub struct Storyteller<'a> {
    engine: &'a Engine,
    team: &'a Team,
    last: Option<(Vec<RunId>, Surroundings<'a>)>,
    deliveries: Option<Deliveries>,
}

impl<'a> Storyteller<'a> {
    pub fn new(engine: &'a Engine, team: &'a Team) -> Storyteller<'a> {
        Storyteller { engine, team, last: None, deliveries: None }
    }

    pub fn tell(&mut self, topic: &Topic) -> Result<Story> {
        let is_adhoc = topic.runs().is_some_and(|runs| runs == [RunId::adhoc()]);
        let narrow = if is_adhoc { self.engine.read(|state, _| topic.narrow_queries(state))? } else { None };
        let (mut topic, runs) = (topic.clone(), topic.runs().filter(|_| narrow.is_none()));
        let around = match self.last.take() {
            Some((last, around)) if runs.as_ref() == Some(&last) => around,
            _ => self.surroundings(narrow.unwrap_or_else(|| topic.queries()), &mut topic)?,
        };
        let state = State::new(&around.state);
        let own = around.events.iter().filter(|(_, event, task)| topic.includes(&state, &event.fact, task.as_deref()));
        let mut records = own.map(|(record, ..)| (record.seq, record.clone())).collect();
        let waits: Vec<Wait> = around.waits.iter().filter(|wait| topic.includes_wait(&state, wait)).cloned().collect();
        around.state.check()?;
        self.add_deliveries(&mut records, &waits)?;
        self.last = runs.map(|runs| (runs, around));
        Ok(Story { records: records.into_values().collect(), waits })
    }

    fn surroundings(&self, queries: Vec<Query>, topic: &mut Topic) -> Result<Surroundings<'a>> {
        let (engine, mut around) = (self.engine, BTreeMap::new());
        // Without the event that turned the checks on, daicho's own turns would count as the lead's.
        let checks_on = engine.read(|state, _| settings::versions(state))?.map(|versions| Query {
            after: Some(Seq(versions.since.0 - 1)),
            before: Some(versions.since.next()),
            ..Query::default()
        });
        for query in queries.into_iter().chain(checks_on) {
            engine.search(&query, |record| {
                around.insert(record.seq, record);
                Ok(())
            })?;
        }
        topic.follow_moves(&around)?;
        let backing = Backing::scratch(engine.store());
        let (mut state, mut timeline) = (State::new(&backing), Timeline::default());
        let (mut events, mut command, mut end) = (Vec::new(), Vec::new(), Seq::default());
        for (seq, record) in around {
            if seq > end {
                timeline.note(&state, self.team, &std::mem::take(&mut command));
            }
            if events.len() % SAVED_EVERY == 0 {
                backing.save(&mut state)?;
            }
            let (event, header) = (record.event()?, record.header()?);
            fold(&mut state, &event);
            end = header.end;
            let task = header.columns().task;
            command.push(event.clone());
            events.push((record, event, task));
        }
        timeline.note(&state, self.team, &command);
        backing.save(&mut state)?;
        Ok(Surroundings { events, state: backing, waits: timeline.waits })
    }

    /// It reads only those that the last story did not need.
    fn deliveries(&mut self, after: Option<Seq>, before: Option<Seq>) -> Result<&[(Record, Fact)]> {
        let known = self.deliveries.take().filter(|known| known.after == after);
        let mut known =
            known.unwrap_or(Deliveries { after, before: Some(after.unwrap_or_default().next()), found: vec![] });
        if let Some(reached) = known.before.filter(|reached| before.is_none_or(|before| before > *reached)) {
            let query =
                Query { after: Some(Seq(reached.0 - 1)), before, kinds: vec!["delivery".into()], ..Query::default() };
            self.engine.search(&query, |record| {
                let fact = record.event()?.fact;
                known.found.push((record, fact));
                Ok(())
            })?;
            known.before = before;
        }
        let found = &self.deliveries.insert(known).found;
        Ok(&found[..found.partition_point(|(record, _)| before.is_none_or(|before| record.seq < before))])
    }

    /// One wake-up can stand for several things, so all count that went to an agent during its turn.
    fn add_deliveries(&mut self, records: &mut BTreeMap<Seq, Record>, waits: &[Wait]) -> Result<()> {
        let own: BTreeSet<Seq> = records.keys().copied().collect();
        // With no turn left open, only the end of a delivery that was under way can follow the story's last event.
        let has_ended = waits.iter().all(|wait| wait.until.is_some());
        let before = own.last().filter(|_| has_ended).map(|last| Seq(last.0 + AFTERMATH));
        // The waits are in the order in which they began.
        let (mut begun, mut turn_ends) = (waits.iter().peekable(), BTreeMap::<_, Seq>::new());
        for (record, fact) in self.deliveries(own.first().copied(), before)? {
            while let Some(wait) = begun.next_if(|wait| wait.from.0 < record.seq) {
                let end = turn_ends.entry(&wait.agent).or_default();
                *end = wait.until.map_or(Seq(u64::MAX), |(until, _)| until).max(*end);
            }
            let belongs = match fact {
                Fact::DeliverySubmitted { delivery, .. } | Fact::DeliveryFailed { delivery, .. } => {
                    records.contains_key(delivery)
                }
                Fact::DeliveryStarted { agent, cause, .. }
                | Fact::DeliveryHeld { agent, cause, .. }
                | Fact::DeliveryEscalated { agent, cause, .. }
                | Fact::DeliveryAbandoned { agent, cause }
                | Fact::DeliveryHooked { agent, cause } => {
                    own.contains(cause) || turn_ends.get(agent).is_some_and(|end| record.seq < *end)
                }
                _ => false,
            };
            records.extend(belongs.then(|| (record.seq, record.clone())));
        }
        Ok(())
    }
}
