//! Results as personas are credited with them: one for each task and rejected attempt, in the order of runs and then of the journal.

use super::evidence::{self, Evidence};
use super::fitness::Mark;
use crate::kernel::state::{State, Stored};
use crate::kernel::text::shorten;
use crate::work::tasks::{self, Status};
use daicho_journal::{AgentId, Content, Ending, Event, Fact, Kind, Quality, RunId, Seq, TaskId};
use serde::{Deserialize, Serialize};

/// The names of the content fields of a result that evolution reads.
pub const FAILURE_REASON: &str = "failure_reason";

pub const TASK_TYPE: &str = "task_type";

pub const TAGS: &str = "tags";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Graded {
    pub task: TaskId,
    pub persona: AgentId,
    /// Where the task's first result stands in the journal. A corrected result keeps its place.
    pub(super) order: Seq,
    /// The event that holds its text.
    pub result: Seq,
    pub domain: Option<String>,
    pub mark: Mark,
    sent_back: bool,
    /// It was rejected, and then another persona reported on the task.
    superseded: bool,
}

impl Stored for Graded {
    const TABLE: &str = "graded";
}

/// A persona's runs as a chain from the highest down, so that the latest results are found without a scan.
/// Under `PERSONA` it holds the highest run, and under `PERSONA RUN` the one before that.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Earlier(Option<RunId>);

impl Stored for Earlier {
    const TABLE: &str = "graded-run";
}

/// Sorts runs by the numbers in their ids, so that `cmd_999` comes before `cmd_1000`.
pub(super) fn run_order(run: &RunId) -> String {
    let pieces = run.as_str().as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padded = |piece: &[u8]| match (String::from_utf8_lossy(piece), piece[0].is_ascii_digit()) {
        (digits, true) => format!("{digits:0>20}"),
        (text, false) => text.into_owned(),
    };
    pieces.map(padded).chain([format!(" {run}")]).collect()
}

/// The task whose grade an event may change.
pub(crate) fn subject(fact: &Fact) -> Option<&TaskId> {
    match fact {
        Fact::ResultGraded { task, .. } | Fact::ResultCredited { task, persona: Some(_), .. } => Some(task),
        _ => evidence::of(fact).map(|(task, _)| task),
    }
}

impl Graded {
    /// Its key in the state. That of a task's latest result is the task's id.
    pub(super) fn key(&self) -> String {
        if self.superseded { format!("{} {}", self.task, self.order) } else { self.task.to_string() }
    }

    /// Whether the event is another persona's report after this one was rejected. The rejection then stays with
    /// whoever earned it.
    pub(super) fn is_superseded_by(&self, fact: &Fact) -> bool {
        matches!(fact, Fact::ResultCredited { persona: Some(other), .. } if *other != self.persona)
            && self.mark.reviewed == Some(Quality::Red)
    }

    /// Approval is GREEN, or YELLOW after a contradiction, which itself is RED.
    fn judged(mut self, evidence: Evidence, kind: Kind) -> Graded {
        let counts = match self.mark.verdicts_only {
            true => kind == Kind::VerdictGiven,
            // Agreeing with a report of failure makes it no better.
            false => evidence == Evidence::Contradicted || self.mark.status == Ending::Success,
        };
        if counts {
            self.sent_back |= evidence == Evidence::Contradicted;
            self.mark.reviewed = Some(match (evidence, self.sent_back) {
                (Evidence::Contradicted, _) => Quality::Red,
                (Evidence::Approved, true) => Quality::Yellow,
                (Evidence::Approved, false) => Quality::Green,
            });
        }
        self
    }
}

/// A task's grade after an event about it.
pub(super) fn step(before: Option<Graded>, event: &Event) -> Option<Graded> {
    let (task, persona, result, domain, mark) = match event.fact.clone() {
        Fact::ResultGraded { task, persona, result, status, quality: own, duration, domain } => {
            let mark = Mark { status, own, reviewed: None, duration, measured: None, verdicts_only: true };
            (task, persona, result, domain, mark)
        }
        Fact::ResultCredited { task, persona, result, status, quality: own, duration, measured, domain, .. } => {
            // Reporting again lifts no judgement. It can only take a success back.
            let judgement = before.as_ref().and_then(|before| before.mark.reviewed);
            let reviewed = judgement.map(|quality| if status == Ending::Success { quality } else { Quality::Red });
            (task, persona?, result, domain, Mark { status, own, reviewed, duration, measured, verdicts_only: false })
        }
        fact => return Some(before?.judged(evidence::of(&fact)?.1, fact.tag())),
    };
    let (order, sent_back) = before.map_or((event.seq, false), |before| (before.order, before.sent_back));
    Some(Graded { task, persona, order, result, domain, mark, sent_back, superseded: false })
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    if let Fact::PersonaAttached { persona, agent, .. } = &event.fact {
        return hand_over(state, agent, persona);
    }
    let Some(task) = subject(&event.fact) else { return };
    let mut before = get(state, task);
    if let Some(rejected) = before.take_if(|before| before.is_superseded_by(&event.fact)) {
        let rejected = Graded { superseded: true, ..rejected };
        state.put(rejected.key(), &rejected);
    }
    if let Some(graded) = step(before, event) {
        state.put(task, &graded);
        link(state, &graded.persona, task.run());
    }
}

fn hand_over(state: &mut State<'_>, from: &AgentId, to: &AgentId) {
    for run in Vec::from_iter(runs_of(state, from)).into_iter().rev() {
        for graded in of_run(state, &run).into_iter().filter(|graded| graded.persona == *from) {
            state.put(graded.key(), &Graded { persona: to.clone(), ..graded });
        }
        state.remove::<Earlier>(format_args!("{from} {run}"));
        link(state, to, run);
    }
    state.remove::<Earlier>(from);
}

fn link(state: &mut State<'_>, persona: &AgentId, run: RunId) {
    let (own, mut key) = (format!("{persona} {run}"), persona.to_string());
    if state.get::<Earlier>(&own).is_some() {
        return;
    }
    loop {
        match state.get(&key).unwrap_or_default() {
            Earlier(Some(other)) if run_order(&other) > run_order(&run) => key = format!("{persona} {other}"),
            earlier => {
                state.put(own, &earlier);
                return state.put(key, &Earlier(Some(run)));
            }
        }
    }
}

pub fn get(state: &State<'_>, task: &TaskId) -> Option<Graded> {
    state.get(task)
}

pub fn of_run(state: &State<'_>, run: &RunId) -> Vec<Graded> {
    let mut results: Vec<Graded> = state.scan(format_args!("{run}/"));
    results.sort_by_key(|graded| graded.order);
    results
}

/// The runs in which a persona has had a result, from the highest down.
pub(super) fn runs_of<'a>(state: &'a State<'_>, persona: &'a AgentId) -> impl Iterator<Item = RunId> + 'a {
    let earlier = move |run: &RunId| state.get::<Earlier>(format_args!("{persona} {run}"))?.0;
    std::iter::successors(state.get(persona).and_then(|Earlier(highest)| highest), earlier)
}

/// A persona's results in the runs up to `through`, oldest first: at least `wanted` of them, or all for 0.
pub(super) fn history(state: &State<'_>, persona: &AgentId, through: &RunId, wanted: u32) -> Vec<Mark> {
    let (mut marks, limit) = (Vec::new(), run_order(through));
    for run in runs_of(state, persona).filter(|run| run_order(run) <= limit) {
        marks.extend(of_run(state, &run).iter().rev().filter(|it| it.persona == *persona).map(|it| it.mark));
        if wanted > 0 && marks.len() >= wanted as usize {
            break;
        }
    }
    marks.reverse();
    marks
}

/// Why a result failed: the reason that it gives, or for a plain report its first line.
pub(super) fn failure_reason(content: &Content) -> Option<String> {
    const LONGEST: usize = 300;
    let reason = content.field(FAILURE_REASON).unwrap_or(content.headline());
    Some(shorten(reason.trim(), LONGEST).into()).filter(|reason: &String| !reason.is_empty())
}

/// The figures of a run's report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub total_subtasks: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub open: usize,
    pub green: usize,
    pub yellow: usize,
    pub red: usize,
}

impl Figures {
    pub fn of(state: &State<'_>, run: &RunId) -> Figures {
        let (tasks, mut results) = (tasks::of_run(state, run), of_run(state, run));
        results.retain(|graded| !graded.superseded);
        let with = |test: fn(Status) -> bool| tasks.iter().filter(|task| test(task.status)).count();
        let graded = |quality| results.iter().filter(|it| it.mark.own.or(it.mark.reviewed) == Some(quality)).count();
        Figures {
            total_subtasks: with(|status| status != Status::Cancelled),
            succeeded: with(|status| status == Status::Done),
            failed: with(|status| status == Status::Failed),
            open: with(Status::is_live),
            green: graded(Quality::Green),
            yellow: graded(Quality::Yellow),
            red: graded(Quality::Red),
        }
    }
}
