//! Results as personas are credited with them: one for each task, in the order of runs and then of the journal.

use super::fitness::Mark;
use crate::kernel::state::{State, Stored};
use crate::kernel::text::shorten;
use crate::work::tasks::{self, Status};
use daicho_journal::{AgentId, Content, Event, Fact, Quality, RunId, Seq, TaskId, Verdict};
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
        Fact::ResultGraded { task, .. } | Fact::VerdictGiven { task: Some(task), .. } => Some(task),
        _ => None,
    }
}

/// A task's grade after an event about it. `ok` is GREEN, or YELLOW after a `revise`; `revise` is RED.
pub(super) fn step(before: Option<Graded>, event: &Event) -> Option<Graded> {
    match &event.fact {
        Fact::ResultGraded { task, persona, result, status, quality, duration, domain } => {
            let (order, sent_back) = before.map_or((event.seq, false), |before| (before.order, before.sent_back));
            let mark = Mark { status: *status, own: *quality, reviewed: None, duration: *duration };
            let (task, persona, domain) = (task.clone(), persona.clone(), domain.clone());
            Some(Graded { task, persona, order, result: *result, domain, mark, sent_back })
        }
        Fact::VerdictGiven { verdict, .. } => before.map(|mut graded| {
            graded.sent_back |= *verdict == Verdict::Revise;
            graded.mark.reviewed = Some(match (verdict, graded.sent_back) {
                (Verdict::Revise, _) => Quality::Red,
                (Verdict::Ok, true) => Quality::Yellow,
                (Verdict::Ok, false) => Quality::Green,
            });
            graded
        }),
        _ => before,
    }
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let Some(graded) = subject(&event.fact).and_then(|task| step(get(state, task), event)) else { return };
    state.put(&graded.task, &graded);
    link(state, &graded.persona, graded.task.run());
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

/// A persona's results in the runs up to `through`, oldest first: at least `wanted` of them, or all for 0.
pub(super) fn history(state: &State<'_>, persona: &AgentId, through: &RunId, wanted: u32) -> Vec<Mark> {
    let (mut marks, mut next, limit) = (Vec::new(), state.get(persona), run_order(through));
    while let Some(Earlier(Some(run))) = next.filter(|_| wanted == 0 || marks.len() < wanted as usize) {
        if run_order(&run) <= limit {
            marks.extend(of_run(state, &run).iter().rev().filter(|it| it.persona == *persona).map(|it| it.mark));
        }
        next = state.get(format_args!("{persona} {run}"));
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
        let (tasks, results) = (tasks::of_run(state, run), of_run(state, run));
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
