//! Which task a file means, where it leaves out the run or the id.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::team::roster;
use crate::work::run_lists::List;
use crate::work::tasks::{self, Task};
use crate::work::{self, NewTask, queues, runs};
use daicho_journal::{AgentId, Content, Fact, RunId, TaskId, TaskName, Timestamp};

/// A task as a file names it, which may leave out the run or the id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskRef {
    pub run: Option<RunId>,
    pub name: Option<TaskName>,
    pub worker: Option<AgentId>,
}

impl TaskRef {
    /// The known task that this means, if any.
    pub fn known(&self, state: &State<'_>) -> Option<Task> {
        let in_slot = self.worker.as_ref().and_then(|worker| queues::shown(state, worker));
        let in_slot = in_slot.filter(|task| self.run.as_ref().is_none_or(|run| *run == task.id.run()));
        let Some(name) = &self.name else {
            let by_run = || self.run.as_ref().and_then(|run| tasks::get(state, &TaskId::new(run, &run.into())));
            return in_slot.or_else(by_run);
        };
        if let Some(task) = self.run.as_ref().and_then(|run| tasks::get(state, &TaskId::new(run, name))) {
            return Some(task);
        }
        let theirs = |task: &Task| self.worker.is_none() || task.assignee.is_none() || task.assignee == self.worker;
        let fits = |task: &Task| self.run.is_none() || task.id.run() == RunId::adhoc();
        // Many runs can have a task of this name, and where a run is given only the ad-hoc one fits.
        let can_fit = || self.run.is_none() || tasks::get(state, &TaskId::new(&RunId::adhoc(), name)).is_some();
        let by_name = || {
            can_fit().then(|| tasks::named(state, name.as_str()))?.into_iter().rfind(|task| theirs(task) && fits(task))
        };
        in_slot.filter(|task| task.id.name() == name.as_str()).or_else(by_name)
    }

    /// The id that a new task gets.
    pub(super) fn new_id(&self, state: &State<'_>, origin: Origin) -> Decided<TaskId> {
        let Some(name) = self.name.clone().or(self.run.as_ref().map(TaskName::from)) else {
            return Err(Rejection::invalid(ErrorCode::NoTaskId, "no task is named", "add `task_id`"));
        };
        let run = self.run.clone().map_or_else(|| implied_run(state, &name, origin), Ok)?;
        Ok(TaskId::new(&run, &name))
    }

    /// The task that this means, recorded first if a report or a review is the first that daicho hears of it.
    pub(super) fn known_or_implied(&self, ctx: &mut DecisionContext<'_>, at: Option<Timestamp>) -> Decided<Task> {
        if let Some(task) = self.known(&ctx.state) {
            return Ok(task);
        }
        // Where daicho passes the work on itself, it has seen every task.
        if let Some(name) = self.name.as_ref().filter(|_| ctx.team.edits_wake && ctx.origin() != Origin::Import) {
            let typed = self.run.as_ref().map_or(name.to_string(), |run| TaskId::new(run, name).to_string());
            return tasks::find(&ctx.state, &typed, self.worker.as_ref());
        }
        let id = self.new_id(&ctx.state, ctx.origin())?;
        if tasks::get(&ctx.state, &id).is_none() {
            ctx.speaking_as(AgentId::system(), |ctx| {
                work::add_task(ctx, &id, NewTask { original_at: at, ..NewTask::default() })?;
                if let Some(worker) = &self.worker {
                    ctx.emit(Fact::TaskAssigned { task: id.clone(), assignee: worker.clone() }, Content::NONE);
                }
                Decided::Ok(())
            })?;
        }
        tasks::find(&ctx.state, id.as_str(), None)
    }
}

/// The run of a task that names none, if the journal leaves no doubt about it.
fn implied_run(state: &State<'_>, name: &TaskName, origin: Origin) -> Decided<RunId> {
    let run = runs::named_in(state, name.as_str())
        .or_else(|| [List::Unbegun, List::Approved, List::Newest].iter().find_map(|list| list.only(state)))
        .or_else(|| {
            // Such a team leaves finished requests open, so only those with work left can be meant.
            let has_work = List::Unfinished.first(state).is_some();
            let run = if has_work { List::Unfinished.only(state) } else { List::Approved.first(state) };
            run.filter(|_| !roster::team(state).closes_runs)
        })
        // Adopted history has nobody to ask.
        .or_else(|| List::Latest.first(state).filter(|_| origin == Origin::Import))
        .or_else(|| List::Newest.first(state).is_none().then(RunId::adhoc));
    run.ok_or_else(|| {
        let ids = Vec::from_iter(List::Newest.members(state).take(10).map(|id| id.to_string()));
        let message = format!("task {name} names no request, and several are open");
        Rejection::invalid(ErrorCode::AmbiguousRun, message, format!("add `parent_cmd` with one of {}", ids.join(", ")))
    })
}
