//! Tasks: their records, and how they are found.

use super::{criteria, events, runs};
use crate::kernel::action::Action;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::{Origin, Stamp};
use crate::kernel::state::{Counter, Reads, State, Stored};
use crate::kernel::text::{closest, same_words};
use crate::kernel::transition::Transition;
use crate::team::roster::{self, DIRECTORS};
use daicho_journal::unknown_word;
use daicho_journal::{
    Actor, AgentId, Content, Event, Fact, GateStage, Role, RunId, Seq, TaskId, Team, Timestamp, Verdict,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

const DONE_KEPT: usize = 100;
/// From this many prerequisites on, a task's [`Outline`] is stored beside it.
const MANY_PREREQUISITES: usize = 16;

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
pub enum Status {
    Todo,
    Blocked,
    Assigned,
    InProgress,
    InReview,
    Done,
    Failed,
    Cancelled,
}

impl Status {
    pub fn stage(self) -> Option<GateStage> {
        self.into_str().parse().ok()
    }

    pub(crate) fn is_under_way(self) -> bool {
        matches!(self, Status::InProgress | Status::InReview)
    }

    pub fn is_live(self) -> bool {
        !matches!(self, Status::Done | Status::Failed | Status::Cancelled)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub status: Status,
    pub assignee: Option<AgentId>,
    /// Who answers for it: its creator, then whoever assigned it.
    pub assigner: AgentId,
    /// Whether its assignee has been handed it. Until then it waits in line.
    pub released: bool,
    /// Blocked by its prerequisites, as opposed to by something its assignee ran into.
    pub deferred: bool,
    pub depends_on: Vec<TaskId>,
    pub outputs: Vec<String>,
    pub redo_of: Option<TaskId>,
    pub redone_as: Option<TaskId>,
    /// 1, and one more with each redo.
    pub attempt: u32,
    pub created: Seq,
    pub created_at: Timestamp,
    /// The events that hold its text, its latest result, and why it was sent back.
    pub described: Seq,
    pub result: Option<Seq>,
    pub feedback: Option<Seq>,
    /// The latest result whose approval was taken back.
    pub reopened: Option<Seq>,
    /// The events that held its text before.
    pub(crate) earlier: Vec<Seq>,
    /// The event that held its text when that result was reported.
    reported_on: Option<Seq>,
    /// As they were before its latest change, for the folds that come after this one.
    previous_status: Status,
    pub(crate) previous_assignee: Option<AgentId>,
    /// Of the reports read from files, so that saving one again is no new result.
    pub(crate) digests: Vec<String>,
    pub changed: Stamp,
}

impl Stored for Task {
    const TABLE: &str = "task";
}

/// What a task is to those that need it. They can be many, and must not each read a long list of its own prerequisites.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub status: Status,
    pub created: Seq,
    pub redone_as: Option<TaskId>,
    pub changed: Stamp,
}

impl Stored for Outline {
    const TABLE: &str = "task-outline";
}

impl From<Task> for Outline {
    fn from(Task { status, created, redone_as, changed, .. }: Task) -> Outline {
        Outline { status, created, redone_as, changed }
    }
}

/// A task that is live, or has failed and not been dealt with.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Open(pub TaskId);

impl Stored for Open {
    const TABLE: &str = "open-task";
}

/// Such a task, under its bare name.
#[derive(Clone, Serialize, Deserialize)]
struct OpenNamed(TaskId);

impl Stored for OpenNamed {
    const TABLE: &str = "open-task-name";
}

/// A task under its bare name.
#[derive(Clone, Serialize, Deserialize)]
struct Named(TaskId);

impl Stored for Named {
    const TABLE: &str = "task-name";
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct LatelyDone(Vec<TaskId>);

impl Stored for LatelyDone {
    const TABLE: &str = "done";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let mut moved = |id: &TaskId, status: Status, also: &dyn Fn(&mut Task)| {
        update(state, id, |task| {
            (task.status, task.deferred, task.changed) = (status, false, Stamp::of(event));
            task.released &= status.is_live() && status != Status::Blocked;
            also(task);
        });
    };
    match &event.fact {
        Fact::TaskAssigned { task, assignee } => moved(task, Status::Assigned, &|task| {
            (task.assignee, task.assigner, task.released) = (Some(assignee.clone()), event.actor.name.clone(), false);
        }),
        Fact::TaskClaimed { task } => moved(task, Status::Assigned, &|task| {
            (task.assignee, task.released) = (Some(event.actor.name.clone()), false);
        }),
        Fact::TaskDeferred { task } => moved(task, Status::Blocked, &|task| task.deferred = true),
        Fact::TaskBlocked { task } => moved(task, Status::Blocked, &|_| {}),
        Fact::TaskUnblocked { task } | Fact::TaskReturned { task } => moved(task, Status::Assigned, &|_| {}),
        Fact::TaskStarted { task } => moved(task, Status::InProgress, &|_| {}),
        Fact::TaskSubmitted { task } => moved(task, Status::InReview, &|task| task.feedback = None),
        Fact::TaskCompleted { task } => moved(task, Status::Done, &|task| task.feedback = None),
        Fact::TaskFailed { task } => moved(task, Status::Failed, &|_| {}),
        Fact::TaskCancelled { task } => moved(task, Status::Cancelled, &|_| {}),
        Fact::TaskReleased { task } => update(state, task, |task| {
            (task.released, task.changed) = (task.status.is_live(), Stamp::of(event));
        }),
        Fact::TaskEdited { task, depends_on, outputs } => update(state, task, |task| {
            (task.depends_on, task.outputs) = (depends_on.clone(), outputs.clone());
            if event.content != Content::NONE {
                task.earlier.push(std::mem::replace(&mut task.described, event.seq));
            }
        }),
        // Whoever a task was sent back to has answered that by handing it on.
        Fact::HandoffMade { task, .. } => state.change(task, |task: &mut Task| {
            task.feedback.take_if(|_| task.assignee.as_ref() == Some(&event.actor.name));
        }),
        Fact::ResultReported { task, digest, .. } => state.change(task, |task: &mut Task| {
            (task.result, task.reported_on) = (Some(event.seq), Some(task.described));
            task.digests.extend(digest.clone());
        }),
        Fact::TaskReopened { task } => {
            state.change(task, |task: &mut Task| (task.feedback, task.reopened) = (Some(event.seq), task.result))
        }
        Fact::VerdictGiven { task: Some(task), verdict: Verdict::Revise, .. } | Fact::ChangeReturned { task, .. } => {
            state.change(task, |task: &mut Task| task.feedback = Some(event.seq));
        }
        Fact::TaskCreated { task, depends_on, outputs, redo_of, original_at } => {
            let earlier = redo_of.as_ref().and_then(|id| get(state, id));
            let created = Task {
                id: task.clone(),
                status: Status::Todo,
                assignee: None,
                assigner: event.actor.name.clone(),
                released: false,
                deferred: false,
                depends_on: depends_on.clone(),
                outputs: outputs.clone(),
                redo_of: redo_of.clone(),
                redone_as: None,
                attempt: earlier.as_ref().map_or(u32::from(redo_of.is_some()), |earlier| earlier.attempt) + 1,
                created: event.seq,
                created_at: original_at.unwrap_or(event.at),
                described: event.seq,
                result: None,
                feedback: None,
                reopened: None,
                earlier: Vec::new(),
                reported_on: None,
                previous_status: Status::Todo,
                previous_assignee: None,
                digests: Vec::new(),
                changed: Stamp::of(event),
            };
            let known = get(state, task);
            if known.is_some() {
                state.remove::<Outline>(task);
            }
            if known.is_none_or(|known| !known.status.is_live()) {
                runs::count_live_task(state, &task.run(), true);
            }
            state.put(task, &created);
            state.put(format_args!("{} {task}", task.name()), &Named(task.clone()));

            Counter::note(state, Task::TABLE, task.as_str());
            Counter::note(state, Named::TABLE, task.name());
            update(state, task, |_| {});
            if let Some(earlier) = earlier {
                update(state, &earlier.id, |earlier| earlier.redone_as = Some(task.clone()));
            }
        }
        Fact::RunClosed { run } | Fact::RunCancelled { run } => {
            for Open(id) in state.scan(format_args!("{run}/")) {
                if get(state, &id).is_some_and(|task| !task.status.is_live()) {
                    set_open(state, &id, false);
                }
            }
        }
        _ => {}
    }
}

fn update(state: &mut State<'_>, id: &TaskId, change: impl FnOnce(&mut Task)) {
    let Some(mut task) = get(state, id) else { return };
    (task.previous_status, task.previous_assignee) = (task.status, task.assignee.clone());
    let had_outline = task.depends_on.len() >= MANY_PREREQUISITES;
    change(&mut task);
    state.put(id, &task);
    if task.depends_on.len() >= MANY_PREREQUISITES {
        state.put(id, &Outline::from(task.clone()));
    } else if had_outline {
        state.remove::<Outline>(id);
    }
    if task.status.is_live() != task.previous_status.is_live() {
        runs::count_live_task(state, &id.run(), task.status.is_live());
    }
    let unhandled = task.status == Status::Failed && task.redone_as.is_none() && task.changed.origin != Origin::Import;
    set_open(state, id, task.status.is_live() || unhandled);
    if task.has_crossed_done() {
        state.upsert("", |LatelyDone(done)| {
            done.retain(|other| other != id);
            done.extend((task.status == Status::Done).then(|| id.clone()));
            done.drain(..done.len().saturating_sub(DONE_KEPT));
        });
    }
}

fn set_open(state: &mut State<'_>, id: &TaskId, is_open: bool) {
    let by_name = || format!("{} {id}", id.name());
    match (state.get::<Open>(id).is_some(), is_open) {
        (false, true) => {
            state.put(id, &Open(id.clone()));
            state.put(by_name(), &OpenNamed(id.clone()));
        }
        (true, false) => {
            state.remove::<Open>(id);
            state.remove::<OpenNamed>(by_name());
        }
        _ => {}
    }
}

pub fn get(state: &State<'_>, id: &TaskId) -> Option<Task> {
    state.get(id)
}

pub(crate) fn outline(state: &State<'_>, id: &TaskId) -> Option<Outline> {
    state.get(id).or_else(|| get(state, id).map(Outline::from))
}

pub(crate) fn expect_outline(reads: &mut Reads, id: &TaskId) {
    reads.get::<Outline>(id);
    reads.get::<Task>(id);
}

fn oldest_first(mut tasks: Vec<Task>) -> Vec<Task> {
    tasks.sort_by_key(|task| task.created);
    tasks
}

/// The tasks with these ids, in that order, but for those of runs that have ended.
pub(crate) fn of_open_runs(state: &State<'_>, ids: Vec<TaskId>) -> Vec<Task> {
    let runs = BTreeSet::from_iter(ids.iter().map(TaskId::run));
    state.read_ahead(|reads| {
        ids.iter().for_each(|id| reads.get::<Task>(id));
        runs.iter().for_each(|run| reads.get::<runs::Run>(run));
    });
    let has_ended = |id: &RunId| runs::get(state, id).is_some_and(|run| run.status.has_ended());
    let ended = BTreeSet::from_iter(runs.into_iter().filter(has_ended));
    state.get_all(ids.iter().filter(|id| ended.is_empty() || !ended.contains(&id.run())))
}

/// Those of them that are live, oldest first and each once.
pub(crate) fn live_among(state: &State<'_>, ids: Vec<TaskId>) -> Vec<Task> {
    let mut tasks = oldest_first(of_open_runs(state, ids));
    tasks.retain(|task| task.status.is_live());
    tasks.dedup_by_key(|task| task.created);
    tasks
}

/// The live tasks and the failed ones that nobody has dealt with, of runs that have not ended.
pub fn open(state: &State<'_>) -> Vec<Task> {
    oldest_first(of_open_runs(state, state.scan("").into_iter().map(|Open(id)| id).collect()))
}

/// The runs that have a live task or an unhandled failure. Some may have ended.
pub(crate) fn runs_with_open_tasks(state: &State<'_>) -> BTreeSet<RunId> {
    state.scan("").into_iter().map(|Open(id)| id.run()).collect()
}

/// The live tasks of a run that has not ended, oldest first.
pub(crate) fn live_in(state: &State<'_>, run: &RunId) -> Vec<Task> {
    live_among(state, state.scan(format_args!("{run}/")).into_iter().map(|Open(id)| id).collect())
}

/// A run's live tasks and unhandled failures, by id. It reads only as far as it is followed.
pub(crate) fn walk_open<'s, 'a>(state: &'s State<'a>, run: &RunId) -> impl Iterator<Item = Task> + use<'s, 'a> {
    let prefix = format!("{run}/");
    state.walk(&prefix, &prefix).filter_map(|Open(id)| get(state, &id))
}

/// Whether it is among those that [`open`] gives.
pub(crate) fn is_open(state: &State<'_>, id: &TaskId) -> bool {
    state.get::<Open>(id).is_some() && get(state, id).is_some_and(|task| !task.run_has_ended(state))
}

pub fn of_run(state: &State<'_>, run: &RunId) -> Vec<Task> {
    oldest_first(state.scan(format_args!("{run}/")))
}

pub fn all(state: &State<'_>) -> Vec<Task> {
    oldest_first(state.scan(""))
}

/// The tasks done last, in the order they were done.
pub fn lately_done(state: &State<'_>) -> Vec<Task> {
    state.get_all(state.get::<LatelyDone>("").unwrap_or_default().0)
}

/// The tasks that a bare name can mean: the open ones if there are any.
pub fn named(state: &State<'_>, name: &str) -> Vec<Task> {
    let open = state.scan(format_args!("{name} ")).into_iter().map(|OpenNamed(id)| id);
    let open = oldest_first(of_open_runs(state, open.collect()));
    if !open.is_empty() {
        return open;
    }
    oldest_first(state.get_all(state.scan(format_args!("{name} ")).into_iter().map(|Named(id)| id)))
}

/// A task by `RUN/ID`, or by its bare id where that is unambiguous. `asker`'s own task settles a tie.
pub fn find(state: &State<'_>, typed: &str, asker: Option<&AgentId>) -> Decided<Task> {
    let mut found = if typed.contains('/') { Vec::from_iter(state.get(typed)) } else { named(state, typed) };
    let is_own = |task: &Task| task.released && task.assignee.as_ref() == asker;
    if found.iter().any(is_own) {
        found.retain(is_own);
    }
    if found.len() > 1 {
        let ids: Vec<&str> = found.iter().rev().take(5).map(|task| task.id.as_str()).collect();
        let hint = format!("give the run too, as in {}", ids.join(" or "));
        return Err(Rejection::invalid(ErrorCode::AmbiguousTask, format!("several tasks are named {typed}"), hint));
    }
    found.pop().ok_or_else(|| {
        let open = open(state);
        let hint = match closest(typed, open.iter().flat_map(|task| [task.id.as_str(), task.id.name()])) {
            Some(id) => format!("did you mean `{id}`? `daicho task list` shows them all"),
            None => "`daicho task list` shows the tasks".into(),
        };
        Rejection::invalid(ErrorCode::UnknownTask, format!("there is no task {typed:?}"), hint)
    })
}

/// The next number in a series of ids: within a run such as `cmd_001/T`, or across runs such as `T-`.
pub(crate) fn next_number(state: &State<'_>, series: &str) -> u64 {
    Counter::next(state, if series.contains('/') { Task::TABLE } else { Named::TABLE }, series)
}

/// The task that a transition is about, as it was before.
pub(crate) fn before(transition: &Transition<'_>) -> Option<Task> {
    get(transition.state, events::task_of(transition.fact())?)
}

impl Task {
    /// Whether it waits in its assignee's line.
    pub fn is_queued(&self) -> bool {
        self.status == Status::Assigned && !self.released
    }

    /// Who decides on it when it cannot go on: its assigner, if that may direct work, and else the lead.
    pub(crate) fn decider(&self, team: &Team) -> AgentId {
        let process = roster::process_of(team, &self.assigner);
        if roster::directs(team, process) { self.assigner.clone() } else { team.first(Role::Lead) }
    }

    /// Whether it is blocked by something that its assignee ran into.
    pub(crate) fn is_stuck(&self) -> bool {
        self.status == Status::Blocked && !self.deferred
    }

    /// Whether its latest change made it done, or took that back. Adopted history does not count.
    pub(crate) fn has_crossed_done(&self) -> bool {
        (self.previous_status == Status::Done) != (self.status == Status::Done) && self.changed.origin != Origin::Import
    }

    /// Whether it asks for something else than it did when its latest result was reported.
    pub(crate) fn is_reworded_since_result(&self, state: &State<'_>) -> bool {
        let Some(then) = self.reported_on.filter(|then| *then != self.described) else { return false };
        let (then, now) = (state.content(then), state.content(self.described));
        then.text.is_some()
            && (!same_words(then.text.as_deref(), now.text.as_deref()) || criteria::of(&then) != criteria::of(&now))
    }

    pub fn run_has_ended(&self, state: &State<'_>) -> bool {
        runs::get(state, &self.id.run()).is_some_and(|run| run.status.has_ended())
    }

    pub(crate) fn require_live(&self, team: &Team, actor: &Actor) -> Decided<()> {
        if self.status.is_live() {
            return Ok(());
        }
        let hint = match &self.redone_as {
            Some(newer) => format!("it was redone as {newer}; give that id instead"),
            None if roster::has_role(team, actor, DIRECTORS) => {
                format!("to have it done again: {}", Action::Redo(self.id.clone()))
            }
            None => "see what you owe: daicho next".to_owned(),
        };
        Err(Rejection::invalid(ErrorCode::TaskEnded, format!("task {} is {}", self.id, self.status), hint))
    }
}
