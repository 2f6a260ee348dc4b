//! Tasks: their records, and how they are found.

mod drafting;
mod progress;

pub use drafting::{Draft, create, edit, redo};
pub(crate) use drafting::{add, check_outputs};
pub use progress::{cancel, close, set_status};
pub(crate) use progress::{cancel_all, end, tell_of_cancellation};

use crate::runs::{self, Run};
use crate::slots::{self, Slot};
use crate::state::{Counter, Stored};
use crate::{Decided, Origin, Rejection, Stamp, State, assignment, dependencies, dossiers, roster};
use daicho_journal::{AgentId, Content, Event, Fact, GateStage, RunId, Seq, TaskId, Timestamp, Verdict, words};
use serde::{Deserialize, Serialize};

const DONE_KEPT: usize = 100;

words! {
    Status {
        Todo = "todo",
        Blocked = "blocked",
        Assigned = "assigned",
        InProgress = "in_progress",
        InReview = "in_review",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl Status {
    pub fn stage(self) -> Option<GateStage> {
        self.as_str().parse().ok()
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
    /// The events that hold its text, its latest result, and the verdict that sent it back.
    pub described: Seq,
    pub result: Option<Seq>,
    pub feedback: Option<Seq>,
    /// Of the reports read from files, so that saving one again is no new result.
    pub(crate) digests: Vec<String>,
    pub changed: Stamp,
}

impl Stored for Task {
    const TABLE: &str = "task";
}

/// A task that is live, or has failed and not been dealt with.
#[derive(Clone, Serialize, Deserialize)]
struct Open(TaskId);

impl Stored for Open {
    const TABLE: &str = "open-task";
}

/// A task under its bare name.
#[derive(Clone, Serialize, Deserialize)]
struct Named(TaskId);

impl Stored for Named {
    const TABLE: &str = "task-name";
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct LatelyDone(Vec<TaskId>);

impl Stored for LatelyDone {
    const TABLE: &str = "done";
}

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    let mut moved = |id: &TaskId, status: Status, also: &dyn Fn(&mut Task)| {
        update(state, event, id, |task| {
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
        Fact::TaskReleased { task } => update(state, event, task, |task| {
            (task.released, task.changed) = (task.status.is_live(), Stamp::of(event));
        }),
        Fact::TaskEdited { task, depends_on, outputs } => update(state, event, task, |task| {
            (task.depends_on, task.outputs) = (depends_on.clone(), outputs.clone());
            if event.content != Content::NONE {
                task.described = event.seq;
            }
        }),
        // Whoever a task was sent back to has answered that by handing it on.
        Fact::HandoffMade { task, .. } => state.change(task, |task: &mut Task| {
            task.feedback.take_if(|_| task.assignee.as_ref() == Some(&event.actor.name));
        }),
        Fact::ResultReported { task, digest, .. } => state.change(task, |task: &mut Task| {
            task.result = Some(event.seq);
            task.digests.extend(digest.clone());
        }),
        Fact::VerdictGiven { task: Some(task), verdict: Verdict::Revise, .. } => {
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
                digests: Vec::new(),
                changed: Stamp::of(event),
            };
            state.put(task, &created);
            state.put(format_args!("{} {task}", task.name()), &Named(task.clone()));
            state.change(task.run(), |run: &mut Run| run.tasks += 1);
            Counter::note(state, Task::TABLE, task.as_str());
            Counter::note(state, Named::TABLE, task.name());
            update(state, event, task, |_| {});
            if let Some(earlier) = earlier {
                update(state, event, &earlier.id, |earlier| earlier.redone_as = Some(task.clone()));
            }
        }
        Fact::RunClosed { run } | Fact::RunCancelled { run } => {
            for Open(id) in state.scan(format_args!("{run}/")) {
                if get(state, &id).is_some_and(|task| !task.status.is_live()) {
                    state.remove::<Open>(id);
                }
            }
        }
        _ => {}
    }
}

fn update(state: &mut State<'_>, event: &Event, id: &TaskId, change: impl FnOnce(&mut Task)) {
    let Some(mut task) = get(state, id) else { return };
    let was_done = task.status == Status::Done;
    change(&mut task);
    state.put(id, &task);
    let unhandled = task.status == Status::Failed && task.redone_as.is_none() && task.changed.origin != Origin::Import;
    if task.status.is_live() || unhandled {
        state.put(id, &Open(id.clone()));
    } else {
        state.remove::<Open>(id);
    }
    if was_done != (task.status == Status::Done) && task.changed.origin != Origin::Import {
        // Their files list what they still wait for.
        for agent in dependencies::dependents(state, id).into_iter().filter_map(|task| task.assignee) {
            slots::touch(state, event, Slot::Task(agent));
        }
        state.upsert("", |LatelyDone(done)| {
            done.retain(|other| other != id);
            done.extend((!was_done).then(|| id.clone()));
            done.drain(..done.len().saturating_sub(DONE_KEPT));
        });
    }
    state.change(id.run(), |run: &mut Run| run.changed = Stamp::of(event));
    assignment::note_change(state, event, &task);
    dossiers::update(state, event, id, |_| {});
}

pub fn get(state: &State<'_>, id: &TaskId) -> Option<Task> {
    state.get(id)
}

fn oldest_first(mut tasks: Vec<Task>) -> Vec<Task> {
    tasks.sort_by_key(|task| task.created);
    tasks
}

/// The live tasks and the failed ones that nobody has dealt with, of runs that have not ended.
pub fn open(state: &State<'_>) -> Vec<Task> {
    let tasks = state.scan("").into_iter().filter_map(|Open(id)| get(state, &id));
    oldest_first(tasks.filter(|task| !task.run_has_ended(state)).collect())
}

pub fn of_run(state: &State<'_>, run: &RunId) -> Vec<Task> {
    oldest_first(state.scan(format_args!("{run}/")))
}

pub fn all(state: &State<'_>) -> Vec<Task> {
    oldest_first(state.scan(""))
}

/// The tasks done last, in the order they were done.
pub fn lately_done(state: &State<'_>) -> Vec<Task> {
    state.get::<LatelyDone>("").unwrap_or_default().0.iter().filter_map(|id| get(state, id)).collect()
}

/// The tasks that a bare name can mean: the open ones if there are any.
pub(crate) fn named(state: &State<'_>, name: &str) -> Vec<Task> {
    let open: Vec<Task> = open(state).into_iter().filter(|task| task.id.name() == name).collect();
    if !open.is_empty() {
        return open;
    }
    oldest_first(state.scan(format_args!("{name} ")).iter().filter_map(|Named(id)| get(state, id)).collect())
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
        return Err(Rejection::invalid("ambiguous_task", format!("several tasks are named {typed}"), hint));
    }
    found.pop().ok_or_else(|| {
        let open = open(state);
        let hint = match roster::closest(typed, open.iter().flat_map(|task| [task.id.as_str(), task.id.name()])) {
            Some(id) => format!("did you mean `{id}`? `daicho task list` shows them all"),
            None => "`daicho task list` shows the tasks".into(),
        };
        Rejection::invalid("unknown_task", format!("there is no task {typed:?}"), hint)
    })
}

impl Task {
    /// Whether it waits in its assignee's line.
    pub fn is_queued(&self) -> bool {
        self.status == Status::Assigned && !self.released
    }

    pub(crate) fn run_has_ended(&self, state: &State<'_>) -> bool {
        runs::get(state, &self.id.run()).is_some_and(|run| run.status.has_ended())
    }

    pub(crate) fn require_live(&self) -> Decided<()> {
        if self.status.is_live() {
            return Ok(());
        }
        let hint = match &self.redone_as {
            Some(newer) => format!("it was redone as {newer}; give that id instead"),
            None => format!("to have it done again: daicho task redo {} \"WHAT TO CORRECT\"", self.id),
        };
        Err(Rejection::invalid("task_ended", format!("task {} is {}", self.id, self.status), hint))
    }
}
