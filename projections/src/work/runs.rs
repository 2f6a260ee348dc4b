//! Runs: a request, its plan and its tasks.

use super::events;
use super::run_lists::{self, List, Standing};
use crate::kernel::lines::Lines;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{Counter, State, Stored};
use crate::kernel::text::closest;
use daicho_journal::unknown_word;
use daicho_journal::{AgentId, Content, Event, Fact, Kind, ReviewId, RunId, Seq, Timestamp, Verdict};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

const ENDED_KEPT: usize = 20;

/// The open runs that have a request or a plan, oldest first: in the line [`ACTIVE`], or in that behind another run.
const OPEN: Lines<RunId> = Lines::named("run");
const ACTIVE: &str = "active";

fn line_behind(run: &RunId) -> String {
    format!("behind {run}")
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum RunStatus {
    /// It waits for an earlier run to end.
    Queued,
    Pending,
    InProgress,
    Paused,
    Done,
    Cancelled,
}

impl RunStatus {
    pub fn has_ended(self) -> bool {
        matches!(self, RunStatus::Done | RunStatus::Cancelled)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub status: RunStatus,
    pub opened: Stamp,
    pub requested_at: Timestamp,
    /// The event that holds the request. A run known only from a task or plan that names it has none.
    pub request: Option<Seq>,
    /// What has been added to the request since. [`Run::content`] gives the whole.
    pub amendments: Vec<Stamp>,
    /// The run that it was queued behind, and when its turn came.
    pub after: Option<RunId>,
    pub released: Option<Stamp>,
    /// The review of the latest plan that covers it.
    pub review: Option<ReviewId>,
    /// Whether that plan, and no earlier one, got `ok`.
    pub approved: bool,
    pub ended_by: Option<AgentId>,
    pub tasks: u32,
    live_tasks: u32,
    /// Its number in the line of open runs, while it is [`active`].
    turn: Option<u64>,
    /// The latest change to the run or one of its tasks.
    pub changed: Stamp,
}

impl Stored for Run {
    const TABLE: &str = "run";
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Index {
    ended: Vec<RunId>,
    count: usize,
    /// The lengths that the runs' ids have.
    id_lengths: BTreeSet<usize>,
}

impl Stored for Index {
    const TABLE: &str = "runs";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let (id, status) = match &event.fact {
        Fact::RunOpened { run, original_at } => return fold_opening(state, event, run, Some(*original_at)),
        Fact::RunImplied { run } => return fold_opening(state, event, run, None),
        Fact::RunEdited { run } => return state.change(run, |run: &mut Run| run.request = Some(event.seq)),
        Fact::ReviewRequested { review, runs, .. } => {
            return runs.iter().for_each(|id| {
                update(state, event, id, |run| (run.review, run.approved) = (Some(review.clone()), false))
            });
        }
        Fact::VerdictGiven { review, runs, verdict, .. } => {
            let judge = |run: &mut Run| {
                if run.review.as_ref() == Some(review) {
                    run.approved = *verdict == Verdict::Ok;
                }
            };
            return runs.iter().for_each(|id| revise(state, id, judge));
        }
        Fact::RunAmended { run } => return update(state, event, run, |run| run.amendments.push(Stamp::of(event))),
        Fact::RunQueued { run, after } => {
            state.change(run, |run: &mut Run| run.after = Some(after.clone()));
            (run, RunStatus::Queued)
        }
        Fact::RunReleased { run } => {
            state.change(run, |run: &mut Run| run.released = Some(Stamp::of(event)));
            (run, RunStatus::Pending)
        }
        Fact::RunStarted { run } => (run, RunStatus::InProgress),
        Fact::RunPaused { run } => (run, RunStatus::Paused),
        Fact::RunClosed { run } => (run, RunStatus::Done),
        Fact::RunCancelled { run } => (run, RunStatus::Cancelled),
        _ => return fold_task(state, event),
    };
    let ended_by = status.has_ended().then(|| event.actor.name.clone());
    update(state, event, id, |run| (run.status, run.ended_by) = (status, ended_by));
}

/// A run counts its tasks, and changes whenever one of them does.
fn fold_task(state: &mut State<'_>, event: &Event) {
    if let Some(task) = events::moved_task(&event.fact) {
        revise(state, &task.run(), |run| {
            run.tasks += u32::from(event.fact.tag() == Kind::TaskCreated);
            run.changed = Stamp::of(event);
        });
    }
}

/// For the fold of tasks, when one of a run's becomes live or stops being so.
pub(super) fn count_live_task(state: &mut State<'_>, id: &RunId, is_live: bool) {
    revise(state, id, |run| run.live_tasks = run.live_tasks.saturating_add_signed(if is_live { 1 } else { -1 }));
}

/// Changes a run in a way that leaves its place among the open ones as it is.
fn revise(state: &mut State<'_>, id: &RunId, change: impl FnOnce(&mut Run)) {
    let (mut before, mut now) = (None, None);
    state.change(id, |run: &mut Run| {
        before = run.standing();
        change(run);
        now = run.standing();
    });
    run_lists::relist(state, id, before, now);
}

fn fold_opening(state: &mut State<'_>, event: &Event, id: &RunId, requested: Option<Option<Timestamp>>) {
    let stamp = Stamp::of(event);
    if get(state, id).is_none() {
        let (opened, changed, status) = (stamp.clone(), stamp.clone(), RunStatus::Pending);
        let requested_at = event.at;
        let run = Run {
            id: id.clone(),
            status,
            opened,
            requested_at,
            request: None,
            amendments: Vec::new(),
            after: None,
            released: None,
            review: None,
            approved: false,
            ended_by: None,
            tasks: 0,
            live_tasks: 0,
            turn: None,
            changed,
        };
        state.put(id, &run);
        state.upsert("", |index: &mut Index| {
            index.count += 1;
            index.id_lengths.insert(id.as_str().len());
        });
        Counter::note(state, Run::TABLE, id.as_str());
    }
    if let Some(original_at) = requested {
        update(state, event, id, |run| {
            if run.status.has_ended() {
                (run.status, run.review, run.approved, run.tasks) = (RunStatus::Pending, None, false, 0);
                (run.amendments, run.after, run.released) = Default::default();
            }
            (run.opened, run.request, run.requested_at) = (stamp, Some(event.seq), original_at.unwrap_or(event.at));
        });
    }
}

fn update(state: &mut State<'_>, event: &Event, id: &RunId, change: impl FnOnce(&mut Run)) {
    let Some(mut run) = get(state, id) else { return };
    let before = run.standing();
    change(&mut run);
    run.changed = Stamp::of(event);
    state.upsert("", |index: &mut Index| {
        index.ended.retain(|other| other != id);
        if run.status.has_ended() {
            index.ended.push(id.clone());
            index.ended.drain(..index.ended.len().saturating_sub(ENDED_KEPT));
        }
    });
    if run.status.has_ended() {
        OPEN.remove(state, id);
    } else if run.request.is_some() || run.review.is_some() {
        OPEN.shift(state, id, run.waits_for().map_or(ACTIVE.into(), line_behind), event.seq.0);
    }
    run.turn = OPEN.number_of(state, id).filter(|_| run.waits_for().is_none());
    state.put(id, &run);
    run_lists::relist(state, id, before, run.standing());
}

pub fn get(state: &State<'_>, id: &RunId) -> Option<Run> {
    state.get(id)
}

pub fn open(state: &State<'_>) -> Vec<Run> {
    state.get_all(open_ids(state))
}

pub(crate) fn open_ids(state: &State<'_>) -> Vec<RunId> {
    OPEN.members(state, "")
}

/// Whether it is among those that [`open`] gives.
pub(crate) fn is_open(state: &State<'_>, id: &RunId) -> bool {
    OPEN.number_of(state, id).is_some()
}

pub(crate) fn queued_behind(state: &State<'_>, id: &RunId) -> Vec<RunId> {
    OPEN.walk(state, &line_behind(id)).map(|(_, id)| id).collect()
}

/// The open runs that are not queued, and so can be worked on.
pub fn active(state: &State<'_>) -> Vec<Run> {
    state.get_all(OPEN.members(state, ACTIVE))
}

/// The active run that a task's name points to: the longest id in it, or else the newest run with a number in it.
pub(crate) fn named_in(state: &State<'_>, name: &str) -> Option<RunId> {
    let lengths = state.get::<Index>("").unwrap_or_default().id_lengths;
    let parts = lengths.into_iter().flat_map(|length| (0..name.len()).filter_map(move |at| name.get(at..at + length)));
    let named = state.get_all::<Run>(parts).into_iter().filter(|run| run.turn.is_some());
    let numbered = || {
        let numbers = name.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
        let runs = numbers.filter_map(|number| get(state, &List::Numbered(number.into()).first(state)?));
        runs.max_by_key(|run| (run.turn, run.id.clone()))
    };
    named.max_by_key(|run| (run.id.as_str().len(), run.turn, run.id.clone())).or_else(numbered).map(|run| run.id)
}

pub(crate) fn next_number(state: &State<'_>, series: &str) -> u64 {
    Counter::next(state, Run::TABLE, series)
}

pub fn count(state: &State<'_>) -> usize {
    state.get::<Index>("").unwrap_or_default().count
}

pub fn lately_ended(state: &State<'_>) -> Vec<Run> {
    state.get_all(state.get::<Index>("").unwrap_or_default().ended)
}

pub fn all(state: &State<'_>) -> Vec<Run> {
    let mut runs: Vec<Run> = state.scan("");
    runs.sort_by_key(|run| run.opened.seq);
    runs
}

pub fn find(state: &State<'_>, typed: &str) -> Decided<Run> {
    state.get(typed).ok_or_else(|| {
        let open = open(state);
        let hint = match closest(typed, open.iter().map(|run| run.id.as_str())) {
            Some(id) => format!("did you mean `{id}`? `daicho run list` shows them all"),
            None => "`daicho run list` shows the runs, and `daicho run new \"TEXT\"` opens one".into(),
        };
        Rejection::invalid(ErrorCode::UnknownRun, format!("there is no run {typed:?}"), hint)
    })
}

impl Run {
    fn standing(&self) -> Option<Standing> {
        Some(Standing {
            turn: self.turn?,
            requested_at: self.requested_at,
            opened: self.opened.seq,
            is_approved: self.approved,
            has_tasks: self.tasks > 0,
            has_live_tasks: self.live_tasks > 0,
        })
    }

    /// The request as it stands: its text is the original, followed by each amendment.
    pub fn content(&self, state: &State<'_>) -> Content {
        let mut content = self.request.map(|seq| state.content(seq)).unwrap_or_default();
        let amendments =
            (1..).zip(self.amendment_texts(state)).map(|(number, text)| format!("Amendment {number}: {text}"));
        content.text = content.text.take().into_iter().chain(amendments).reduce(|whole, next| whole + "\n\n" + &next);
        content
    }

    pub fn amendment_texts(&self, state: &State<'_>) -> Vec<String> {
        self.amendments.iter().filter_map(|amendment| state.content(amendment.seq).text).collect()
    }

    /// When it could first be worked on.
    pub(crate) fn began(&self) -> &Stamp {
        self.released.as_ref().unwrap_or(&self.opened)
    }

    /// The run that it waits for, if it is queued.
    pub fn waits_for(&self) -> Option<&RunId> {
        self.after.as_ref().filter(|_| self.status == RunStatus::Queued)
    }

    pub(crate) fn require_open(&self) -> Decided<()> {
        if self.status.has_ended() {
            let message = format!("run {} is {}", self.id, self.status);
            return Err(Rejection::invalid(ErrorCode::RunEnded, message, "open a new one: daicho run new \"TEXT\""));
        }
        Ok(())
    }
}

/// The only one of `candidates`, or the ad-hoc run if there is none.
pub(crate) fn only(candidates: &[Run]) -> Decided<RunId> {
    match candidates {
        [] => Ok(RunId::adhoc()),
        [run] => Ok(run.id.clone()),
        several => {
            let ids: Vec<&str> = several.iter().map(|run| run.id.as_str()).collect();
            let message = format!("several runs are open: {}", ids.join(", "));
            Err(Rejection::invalid(
                ErrorCode::AmbiguousRun,
                message,
                format!("say which, as in `--run {}`", ids[ids.len() - 1]),
            ))
        }
    }
}

/// The known runs among `mentions`. `req_045_046` can stand for `req_045` and `req_046`.
pub(crate) fn mentioned(state: &State<'_>, mentions: &[String]) -> Vec<Run> {
    let mut found: Vec<Run> = Vec::new();
    for mention in mentions {
        let known = |id: &str| id.parse().ok().and_then(|id| get(state, &id));
        let parts: Vec<&str> = mention.split('_').collect();
        let spread = (1..parts.len()).rev().find_map(|stem| {
            let ids = parts[stem..].iter().map(|number| known(&format!("{}_{number}", parts[..stem].join("_"))));
            ids.collect::<Option<Vec<Run>>>()
        });
        for run in spread.unwrap_or_else(|| Vec::from_iter(known(mention))) {
            if found.iter().all(|other| other.id != run.id) {
                found.push(run);
            }
        }
    }
    found
}
