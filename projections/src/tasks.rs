//! Tasks: their records, and how they are made, changed and ended.

use crate::rules::Rule;
use crate::runs::{self, Run};
use crate::slots::{self, Slot};
use crate::state::{Counter, Stored};
use crate::turn::require_text;
use crate::{
    Breach, Decided, Origin, Rejection, Stamp, State, Turn, assignment, dependencies, dossiers, inbox, reviews, roster,
};
use daicho_journal::{
    AgentId, Content, Event, Fact, Role, RunId, Seq, Stage, TaskId, TaskName, Timestamp, Verdict, words,
};
use serde::{Deserialize, Serialize};

const DONE_KEPT: usize = 100;
/// After this many failed attempts at one piece of work, the operator is told.
const FAILURES_TOLD: u32 = 2;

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
    pub fn stage(self) -> Option<Stage> {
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
#[derive(Serialize, Deserialize)]
struct Open(TaskId);

impl Stored for Open {
    const TABLE: &str = "open-task";
}

/// A task under its bare name.
#[derive(Serialize, Deserialize)]
struct Named(TaskId);

impl Stored for Named {
    const TABLE: &str = "task-name";
}

#[derive(Default, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub run: Option<String>,
    pub name: Option<TaskName>,
    pub content: Content,
    pub depends_on: Vec<String>,
    pub outputs: Vec<String>,
}

/// What every task's id starts with, in a team whose ids are unique across runs.
fn series(turn: &Turn<'_>) -> Option<String> {
    turn.team.task_ids.as_ref().map(|pattern| pattern.replace("{n}", ""))
}

fn next_unique_name(turn: &Turn<'_>) -> Option<TaskName> {
    let series = series(turn)?;
    format!("{series}{}", Counter::next(&turn.state, Named::TABLE, &series)).parse().ok()
}

pub fn create(turn: &mut Turn<'_>, draft: Draft) -> Decided<Task> {
    require_text("the task", draft.content.text.as_deref(), "daicho task create \"WHAT TO DO\"")?;
    let run = match &draft.run {
        Some(typed) if typed == RunId::adhoc().as_str() => RunId::adhoc(),
        Some(typed) => runs::find(&turn.state, typed).and_then(|run| run.require_open().map(|()| run.id))?,
        None => {
            // A run whose tasks have all ended may only be waiting to be closed.
            let (runs, live) = (runs::open(&turn.state), open(&turn.state));
            let is_active = |run: &&Run| run.tasks == 0 || live.iter().any(|task| task.id.run() == run.id);
            let active: Vec<Run> = runs.iter().filter(is_active).cloned().collect();
            runs::only(if active.is_empty() { &runs } else { &active })?
        }
    };
    let next = || TaskName::numbered(Counter::next(&turn.state, Task::TABLE, &format!("{run}/T")));
    let id = TaskId::new(&run, &draft.name.or_else(|| next_unique_name(turn)).unwrap_or_else(next));
    if let Some(series) =
        series(turn).filter(|series| id.name().strip_prefix(series).is_none_or(|number| number.parse::<u16>().is_err()))
    {
        return Err(Rejection::invalid(
            "bad_id",
            format!("this team's task ids are like {series}1, not {}", id.name()),
            "leave out `--id`",
        ));
    }
    if get(&turn.state, &id).is_some() || (series(turn).is_some() && !named(&turn.state, id.name()).is_empty()) {
        let hint = format!("leave out `--id`, or change it: daicho task edit {id}");
        return Err(Rejection::invalid("task_exists", format!("task {id} exists"), hint));
    }
    roster::require_role(turn, &[Role::Lead, Role::Manager], "create tasks", |breach| breach.on_run(&run));
    let depends_on = dependencies::resolve(&turn.state, &run, &draft.depends_on)?;
    add(turn, &id, depends_on, draft.outputs, None, None, draft.content)
}

/// Records a task, however it came to be.
pub(crate) fn add(
    turn: &mut Turn<'_>,
    id: &TaskId,
    depends_on: Vec<TaskId>,
    outputs: Vec<String>,
    redo_of: Option<TaskId>,
    original_at: Option<Timestamp>,
    content: Content,
) -> Decided<Task> {
    runs::imply(turn, &id.run());
    let earlier = redo_of.as_ref().and_then(|earlier| get(&turn.state, earlier));
    if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.status.is_live()) {
        reviews::withdraw_for_task(turn, &earlier.id);
        turn.emit(Fact::TaskFailed { task: earlier.id.clone() }, Content::NONE);
    }
    dependencies::check(turn, id, &depends_on, &[]);
    check_outputs(turn, id, &outputs);
    turn.emit(Fact::TaskCreated { task: id.clone(), depends_on, outputs, redo_of, original_at }, content);
    runs::start(turn, &id.run());
    let task = find(&turn.state, id.as_str(), None)?;
    if let Some(earlier) = earlier {
        // A redo is no way round the gates.
        turn.speaking_as(AgentId::system(), |turn| dossiers::inherit(turn, &earlier.id, id));
        dependencies::redirect(turn, &earlier.id, id);
        // An attempt that ended as `failed` was told of then.
        if earlier.status != Status::Failed {
            tell_of_failures(turn, &earlier);
        }
    }
    Ok(task)
}

fn tell_of_failures(turn: &mut Turn<'_>, failed: &Task) {
    if failed.attempt >= FAILURES_TOLD {
        let text = turn.say("task-keeps-failing", &[("task", &failed.id), ("count", &failed.attempt)]);
        inbox::tell(turn, &AgentId::operator(), "escalation", Some(&failed.id), text);
    }
}

/// A path in one spelling, so that `./a//b` and `a/c/../b` are the same file.
fn plain_path(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts
}

pub(crate) fn check_outputs(turn: &mut Turn<'_>, id: &TaskId, outputs: &[String]) {
    if outputs.is_empty() {
        return;
    }
    for other in open(&turn.state).iter().filter(|other| other.id != *id && other.status.is_live()) {
        let shared = |path: &&String| other.outputs.iter().any(|theirs| plain_path(theirs) == plain_path(path));
        if let Some(path) = outputs.iter().find(shared) {
            let message = format!("{path} is already the output of {}, which is {}", other.id, other.status);
            let hint = format!("name another file, or wait until {} has ended", other.id);
            turn.breach(Rule::OutputConflict, |rule| Breach::new(rule, message, hint).on_task(id));
        }
    }
}

/// Changes a task's text, prerequisites or outputs. Empty `content` keeps the text.
pub fn edit(
    turn: &mut Turn<'_>,
    task: &Task,
    depends_on: Vec<TaskId>,
    outputs: Vec<String>,
    content: Content,
) -> Decided<()> {
    let id = &task.id;
    if turn.origin() == Origin::Command {
        task.require_live()?;
    }
    if (&content, &depends_on, &outputs) == (&Content::NONE, &task.depends_on, &task.outputs) {
        return Ok(());
    }
    if content != Content::NONE && turn.origin() == Origin::Command {
        require_text("the task", content.text.as_deref(), &format!("daicho task edit {id} \"WHAT TO DO\""))?;
    }
    roster::require_role(turn, &[Role::Lead, Role::Manager], "edit tasks", |breach| breach.on_task(id));
    dependencies::check(turn, id, &depends_on, &task.depends_on);
    if outputs != task.outputs {
        check_outputs(turn, id, &outputs);
    }
    turn.emit(Fact::TaskEdited { task: id.clone(), depends_on, outputs }, content);
    dependencies::reconsider(turn, id);
    Ok(())
}

/// A new attempt at a task, which takes over its prerequisites, outputs and dependents.
pub fn redo(turn: &mut Turn<'_>, task: &Task, correction: &str, to: Option<&str>) -> Decided<()> {
    let old = &task.id;
    require_text("the correction", Some(correction), &format!("daicho task redo {old} \"WHAT TO CORRECT\""))?;
    if let Some(newer) = &task.redone_as {
        let hint = format!("redo the latest attempt: daicho task redo {newer} \"WHAT TO CORRECT\"");
        return Err(Rejection::invalid("already_redone", format!("task {old} was redone as {newer}"), hint));
    }
    runs::find(&turn.state, old.run().as_str())?.require_open()?;
    roster::require_role(turn, &[Role::Lead, Role::Manager], "redo tasks", |breach| breach.on_task(old));
    let stem = old.as_str().strip_suffix(&format!("-{}", task.attempt)).filter(|_| task.attempt > 1);
    let mut ids = (task.attempt + 1..).map(|attempt| format!("{}-{attempt}", stem.unwrap_or(old.as_str())));
    let unique = next_unique_name(turn).map(|name| TaskId::new(&old.run(), &name).to_string());
    let id = unique.or_else(|| ids.find(|id| turn.state.get::<Task>(id).is_none())).unwrap_or_default();
    let id: TaskId = id.parse().map_err(|bad| Rejection::invalid("bad_id", format!("{bad}"), "create a new task"))?;
    let before = turn.state.content(task.described);
    let original = before.text.unwrap_or_default();
    let text = turn.say("redo-text", &[("task", old), ("correction", &correction)]);
    let content = Content { title: before.title, ..Content::text(format!("{original}\n\n{text}")) };
    let new = add(turn, &id, task.depends_on.clone(), task.outputs.clone(), Some(old.clone()), None, content)?;
    if let Some(assignee) = to.or(task.assignee.as_ref().map(AgentId::as_str)) {
        assignment::assign(turn, &new, assignee)?;
    }
    assignment::settle(turn, task.assignee.as_ref());
    reviews::advance(turn);
    Ok(())
}

/// Marks a task done by hand.
pub fn close(turn: &mut Turn<'_>, task: &Task, note: Content) -> Decided<()> {
    task.require_live()?;
    let id = &task.id;
    if task.assignee != Some(turn.me()) {
        roster::require_role(turn, &[Role::Lead, Role::Manager], "close tasks", |breach| breach.on_task(id));
    }
    let hint = match reviews::latest(&turn.state, id.as_str()).filter(|review| review.is_pending()) {
        Some(review) => format!("{} closes it with: daicho verdict {} ok", review.reviewer, review.id),
        None => format!("its assignee reports first: daicho task report {id} \"SUMMARY\""),
    };
    if !reviews::latest(&turn.state, id.as_str())
        .is_some_and(|review| review.verdict() == Some(Verdict::Ok) && review.submission == task.result)
    {
        let message = format!("task {id} has no `ok` verdict on a result");
        turn.breach(Rule::ResultReview, |rule| Breach::new(rule, message, hint).on_task(id));
    }
    dependencies::check_start(turn, task);
    end(turn, task, Status::Done, note);
    Ok(())
}

/// Moves a task straight to `InProgress`, `InReview`, `Done` or `Blocked`.
pub fn set_status(turn: &mut Turn<'_>, task: &Task, status: Status) -> Decided<()> {
    let id = task.id.clone();
    match status {
        _ if status == task.status => return Ok(()),
        Status::Done if turn.origin() == Origin::Import => end(turn, task, status, Content::NONE),
        Status::Done => return close(turn, task, Content::NONE),
        Status::Blocked => drop(turn.emit(Fact::TaskBlocked { task: id }, Content::NONE)),
        Status::InProgress | Status::InReview => {
            if turn.origin() != Origin::Import {
                dependencies::check_start(turn, task);
            }
            if (task.status, status) == (Status::InReview, Status::InProgress) {
                reviews::withdraw_for_task(turn, &id);
                turn.emit(Fact::TaskReturned { task: id.clone() }, Content::NONE);
            }
            let fact = if status == Status::InReview {
                Fact::TaskSubmitted { task: id.clone() }
            } else {
                Fact::TaskStarted { task: id.clone() }
            };
            turn.emit(fact, Content::NONE);
            if !task.released && task.assignee.is_some() {
                turn.follow(Fact::TaskReleased { task: id });
            }
        }
        _ => {
            return Err(Rejection::invalid(
                "bad_status",
                format!("a task cannot be set to {status}"),
                "use in_progress, in_review, done or blocked",
            ));
        }
    }
    assignment::settle(turn, task.assignee.as_ref());
    Ok(())
}

pub fn cancel(turn: &mut Turn<'_>, task: &Task, reason: Content) -> Decided<()> {
    if task.status != Status::Failed {
        task.require_live()?;
    }
    roster::require_role(turn, &[Role::Lead, Role::Manager], "cancel tasks", |breach| breach.on_task(&task.id));
    end(turn, task, Status::Cancelled, reason);
    tell_of_cancellation(turn, task);
    Ok(())
}

/// `task` is as it was before. A team that cancels by editing its files tells its workers itself.
pub(crate) fn tell_of_cancellation(turn: &mut Turn<'_>, task: &Task) {
    if let Some(assignee) = task.assignee.as_ref().filter(|_| task.released && turn.origin() == Origin::Command) {
        let text = turn.say("task-cancelled", &[("task", &task.id), ("by", &turn.me())]);
        inbox::tell(turn, assignee, "task_cancelled", Some(&task.id), text);
    }
}

/// Cancels tasks together, so that none of them is released in between, and tells nobody.
/// `occupied` is an agent whose slot the caller is about to fill or clear.
pub(crate) fn cancel_all<'t>(turn: &mut Turn<'_>, tasks: impl Iterator<Item = &'t Task>, occupied: Option<&AgentId>) {
    let mut freed = Vec::new();
    for task in tasks {
        reviews::withdraw_for_task(turn, &task.id);
        turn.emit(Fact::TaskCancelled { task: task.id.clone() }, Content::NONE);
        freed.extend(task.assignee.as_ref().filter(|agent| Some(*agent) != occupied));
    }
    freed.into_iter().for_each(|agent| assignment::settle(turn, Some(agent)));
    reviews::advance(turn);
}

/// Ends a task as `Done`, `Failed` or `Cancelled`, and lets everything that waited on it move.
pub(crate) fn end(turn: &mut Turn<'_>, task: &Task, status: Status, note: Content) {
    let id = task.id.clone();
    let fact = match status {
        Status::Done => Fact::TaskCompleted { task: id },
        Status::Failed => Fact::TaskFailed { task: id },
        _ => Fact::TaskCancelled { task: id },
    };
    turn.emit(fact, note);
    reviews::withdraw_for_task(turn, &task.id);
    if status == Status::Failed {
        tell_of_failures(turn, task);
    }
    if task.status != Status::Failed || status == Status::Done {
        dependencies::after_end(turn, &task.id, status);
    }
    assignment::settle(turn, task.assignee.as_ref());
    reviews::advance(turn);
}
