//! Tasks, reports and placeholders in saved files.

use super::ClaimState;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::slot::Slot;
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::messaging::inbox;
use crate::personas;
use crate::review::{self, lanes, rounds};
use crate::team::conventions::Conventions;
use crate::work::results::{self, Report};
use crate::work::tasks::{self, Status, Task};
use crate::work::{self, NewTask, dependencies, queues, runs};
use daicho_journal::{AgentId, Content, Fact, Outcome, Role, RunId, TaskId, TaskName, Timestamp};

/// A task as a file names it, which may leave out the run or the id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskRef {
    pub run: Option<RunId>,
    pub name: Option<TaskName>,
    pub worker: Option<AgentId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TaskClaim {
    pub task: TaskRef,
    pub content: Content,
    pub status: Status,
    /// `None` when the file does not say.
    pub blocked_by: Option<Vec<String>>,
    pub outputs: Vec<String>,
    pub redo_of: Option<TaskName>,
    pub at: Option<Timestamp>,
    /// Whether it is the one task of its worker's slot, as opposed to an entry of a list.
    pub in_slot: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResultClaim {
    pub task: TaskRef,
    pub report: Report,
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
        let by_name = || tasks::named(state, name.as_str()).into_iter().rfind(|task| theirs(task) && fits(task));
        in_slot.filter(|task| task.id.name() == name.as_str()).or_else(by_name)
    }

    /// The id that a new task gets. Without a run, it goes to the open run whose id or number its own id contains,
    /// else to the approved run that has no task yet, else to the latest.
    fn new_id(&self, state: &State<'_>) -> Decided<TaskId> {
        let Some(name) = self.name.clone().or(self.run.as_ref().map(TaskName::from)) else {
            return Err(Rejection::invalid(ErrorCode::NoTaskId, "no task is named", "add `task_id`"));
        };
        let run = self.run.clone().unwrap_or_else(|| {
            let open = runs::open(state);
            let numbers: Vec<&str> = name.as_str().split(|c: char| !c.is_ascii_digit()).collect();
            let by_number = |run: &&runs::Run| {
                run.id.as_str().rsplit('_').next().is_some_and(|number| number.len() > 2 && numbers.contains(&number))
            };
            let approved: Vec<_> = open.iter().filter(|run| run.approved).collect();
            let run = (open.iter().rfind(|run| name.as_str().contains(run.id.as_str())))
                .or(open.iter().rfind(by_number))
                .or(approved.iter().find(|run| run.tasks == 0).or(approved.last()).copied())
                .or(open.last());
            run.map_or_else(RunId::adhoc, |run| run.id.clone())
        });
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
        let id = self.new_id(&ctx.state)?;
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

impl TaskClaim {
    /// The known task that this is a version of. Ids such as `T1` recur, so without a run, an ended task of that
    /// name is this one only if it also has this text.
    pub fn known(&self, state: &State<'_>) -> Option<Task> {
        let task = self.task.known(state)?;
        let text = state.content(task.described).text;
        let differs = text.is_some() && self.content.text.is_some() && text != self.content.text;
        let reused = self.task.run.is_none() && !task.status.is_live() && self.status.is_live() && differs;
        let elsewhere = || self.task.new_id(state).is_ok_and(|id| tasks::get(state, &id).is_none());
        (!(reused && elsewhere())).then_some(task)
    }
}

/// A worker moves its own task along; everything else in a task file is the lead's doing.
pub(super) fn speaker(ctx: &DecisionContext<'_>, claim: &TaskClaim) -> Option<AgentId> {
    let task = claim.known(&ctx.state)?;
    let own_step = matches!(claim.status, Status::InProgress | Status::InReview | Status::Done | Status::Failed);
    task.assignee
        .filter(|assignee| own_step && claim.status != task.status && claim.task.worker.as_ref() == Some(assignee))
}

pub(super) fn take_task(ctx: &mut DecisionContext<'_>, claim: TaskClaim, fresh: bool) -> Decided<ClaimState> {
    let lead = ctx.team.first(Role::Lead);
    let id = match claim.known(&ctx.state) {
        Some(task) if is_reissue(&ctx.state, &task, &claim, fresh) => {
            let worker = claim.task.worker.clone().unwrap_or(lead);
            supersede(ctx, &claim, |old| old.id != task.id);

            ctx.emit(Fact::TaskAssigned { task: task.id.clone(), assignee: worker }, Content::NONE);
            edit(ctx, &tasks::find(&ctx.state, task.id.as_str(), None)?, &claim)?;
            hand_over(ctx, &task.id, &claim)?;
            task.id
        }
        Some(task) => {
            let moves = task.status.is_live() && claim.task.worker.is_some() && task.assignee != claim.task.worker;
            let shown = claim.task.worker.as_ref().and_then(|worker| queues::shown(&ctx.state, worker));
            let elsewhere = claim.in_slot && shown.is_none_or(|shown| shown.id != task.id);
            // A task first heard of through its report has yet to be written into its slot.
            let implied = ctx.state.content(task.described) == Content::NONE;
            if (moves && task.assignee.is_some() && !fresh) || (elsewhere && !task.status.is_live() && !implied) {
                return Ok(ClaimState::Outdated);
            }
            ctx.speaking_as(lead, |ctx| {
                if (fresh && !is_behind(&task, claim.status)) || implied {
                    edit(ctx, &task, &claim)?;
                }
                if moves || (elsewhere && (fresh || implied)) {
                    hand_over(ctx, &task.id, &claim)?;
                }
                Decided::Ok(())
            })?;
            task.id
        }
        None => {
            let id = claim.task.new_id(&ctx.state)?;
            if tasks::get(&ctx.state, &id).is_none() {
                create(ctx, &id, &claim)?;
            }
            hand_over(ctx, &id, &claim)?;
            id
        }
    };
    advance(ctx, &tasks::find(&ctx.state, id.as_str(), None)?, claim.status, fresh)?;
    Ok(ClaimState::Current)
}

/// Whether an ended task is being given out again under its old id, as opposed to saved from an old copy.
fn is_reissue(state: &State<'_>, task: &Task, claim: &TaskClaim, fresh: bool) -> bool {
    let reworded = || {
        state
            .content(task.described)
            .text
            .is_some_and(|text| claim.content.text.as_ref().is_some_and(|new| *new != text))
    };
    let slot_is_empty = claim.task.worker.as_ref().is_some_and(|worker| queues::shown(state, worker).is_none());
    let is_new = match task.status {
        Status::Cancelled => fresh || (slot_is_empty && task.changed.origin == Origin::File),
        Status::Failed => fresh && task.result.is_some(),
        Status::Done => fresh && reworded(),
        _ => false,
    };
    is_new
        && claim.in_slot
        && claim.status == Status::Assigned
        && task.redone_as.is_none()
        && !task.run_has_ended(state)
}

fn is_behind(task: &Task, claimed: Status) -> bool {
    !task.status.is_live() && claimed.is_live()
}

fn create(ctx: &mut DecisionContext<'_>, id: &TaskId, claim: &TaskClaim) -> Decided<()> {
    let redo_of = claim.redo_of.as_ref().map(|name| {
        let named = TaskRef { run: None, name: Some(name.clone()), worker: None };
        let same_run = TaskId::new(&id.run(), name);
        tasks::get(&ctx.state, &same_run).or_else(|| named.known(&ctx.state)).map_or(same_run, |task| task.id)
    });
    supersede(ctx, claim, |task| Some(&task.id) != redo_of.as_ref());
    let depends_on = dependencies::resolve(&ctx.state, &id.run(), claim.blocked_by.as_deref().unwrap_or_default())?;
    let redo_of = redo_of.filter(|earlier| earlier != id);
    work::add_task(
        ctx,
        id,
        NewTask {
            content: claim.content.clone(),
            depends_on,
            outputs: claim.outputs.clone(),
            redo_of,
            original_at: claim.at,
        },
    )
    .map(drop)
}

/// A task written into a slot takes the place of the one being worked on there. One that was reported keeps its
/// review, and one that the new task waits for is left to finish.
fn supersede(ctx: &mut DecisionContext<'_>, claim: &TaskClaim, applies: impl Fn(&Task) -> bool) {
    let Some(worker) = claim.task.worker.as_ref().filter(|_| claim.in_slot) else { return };
    let awaited = |task: &Task| claim.blocked_by.iter().flatten().any(|name| name == task.id.name());
    let old = queues::shown(&ctx.state, worker)
        .filter(|task| task.status.is_live() && task.status != Status::InReview && !awaited(task) && applies(task));
    if let Some(old) = old {
        ctx.emit(Fact::TaskCancelled { task: old.id }, Content::NONE);
    }
}

/// Puts a task into its worker's slot, or in line if the file is a list.
fn hand_over(ctx: &mut DecisionContext<'_>, id: &TaskId, claim: &TaskClaim) -> Decided<()> {
    let Some(worker) = &claim.task.worker else { return Ok(()) };
    supersede(ctx, claim, |old| old.id != *id);
    let task = tasks::find(&ctx.state, id.as_str(), None)?;
    if task.assignee.as_ref() != Some(worker) {
        ctx.emit(Fact::TaskAssigned { task: id.clone(), assignee: worker.clone() }, Content::NONE);
    }
    if claim.in_slot {
        ctx.emit_as_system(Fact::TaskReleased { task: id.clone() });
    }
    let waits = !dependencies::unmet(&ctx.state, &task).is_empty();
    if waits && task.status.is_live() && matches!(claim.status, Status::Blocked | Status::Todo) {
        ctx.emit_as_system(Fact::TaskDeferred { task: id.clone() });
    }
    Ok(())
}

fn edit(ctx: &mut DecisionContext<'_>, task: &Task, claim: &TaskClaim) -> Decided<()> {
    let known = ctx.state.content(task.described);
    let reworded =
        claim.content.text.is_some() && (&known.title, &known.text) != (&claim.content.title, &claim.content.text);
    let mut depends_on = task.depends_on.clone();
    // `blocked_by` lists only what is still awaited, so a prerequisite that is done stays on record without it.
    let unlisted = (task.deferred && claim.status == Status::Assigned).then(Vec::new);
    if let Some(listed) = claim.blocked_by.as_ref().or(unlisted.as_ref()) {
        let listed = dependencies::resolve(&ctx.state, &task.id.run(), listed)?;
        let unmet = dependencies::unmet(&ctx.state, task);
        depends_on.retain(|id| listed.contains(id) || !unmet.contains(id));
        depends_on.extend(listed.into_iter().filter(|id| !task.depends_on.contains(id)));
    }
    let outputs = if claim.outputs.is_empty() { &task.outputs } else { &claim.outputs };
    if reworded || depends_on != task.depends_on || *outputs != task.outputs {
        let content = if reworded { claim.content.clone() } else { Content::NONE };
        work::edit_task(ctx, task, depends_on, outputs.clone(), content)?;
    }
    Ok(())
}

/// Moves a task to the status that a file gives, unless that would be a step back.
fn advance(ctx: &mut DecisionContext<'_>, task: &Task, claimed: Status, fresh: bool) -> Decided<()> {
    let (id, adopted) = (task.id.clone(), ctx.origin() == Origin::Import);
    let fact = match (task.status, claimed) {
        (now, _) if !now.is_live() || now == claimed => return Ok(()),
        (_, Status::Cancelled) => return work::cancel_task(ctx, task, Content::NONE),
        // The worker's `done` says no more than its report did, and after `revise` it is from the round before.
        (Status::InReview, _) => return Ok(()),
        (_, Status::Done | Status::InReview) if task.feedback.is_some() => return Ok(()),
        (_, Status::Done) => Fact::TaskCompleted { task: id },
        (_, Status::Failed) => Fact::TaskFailed { task: id },
        (_, Status::InReview) if adopted => Fact::TaskSubmitted { task: id },
        (_, Status::InProgress) => {
            if !task.released {
                ctx.emit(Fact::TaskUnblocked { task: id.clone() }, Content::NONE);
                ctx.emit_as_system(Fact::TaskReleased { task: id.clone() });
            }
            Fact::TaskStarted { task: id }
        }
        (Status::Blocked, Status::Assigned) if fresh && !task.deferred => Fact::TaskUnblocked { task: id },
        // With prerequisites, all of them done, `blocked` is what the file said before they were.
        (_, Status::Blocked) if (fresh || adopted) && task.depends_on.is_empty() => Fact::TaskBlocked { task: id },
        _ => return Ok(()),
    };
    ctx.emit(fact, Content::NONE);

    Ok(())
}

pub(super) fn take_result(ctx: &mut DecisionContext<'_>, claim: ResultClaim) -> Decided<ClaimState> {
    let ResultClaim { task: named, report } = claim;
    let task = named.known_or_implied(ctx, report.original_at)?;
    let latest = task.result.and_then(|seq| results::get(&ctx.state, seq));
    let rendered = latest.as_ref().is_some_and(|latest| {
        let same_time = report.original_at.is_some_and(|at| at.utc().timestamp() == latest.at.utc().timestamp());
        let Report { digest, outcome, content, .. } = &latest.report;
        digest.is_none() && same_time && *outcome == report.outcome && content.text == report.content.text
    });
    if rendered || report.digest.as_ref().is_some_and(|digest| task.digests.contains(digest)) {
        let is_latest = rendered || latest.as_ref().is_some_and(|latest| latest.report.digest == report.digest);
        let in_slot = queues::get(&ctx.state, &ctx.actor.name).result == task.result;
        return Ok(if is_latest && in_slot { ClaimState::Current } else { ClaimState::Outdated });
    }
    // Saving it again, as with a new time, must not take a result out of its reviewer's hands.
    let says_the_same = |known: &Report| {
        (known.outcome, &known.content, &known.outputs) == (report.outcome, &report.content, &report.outputs)
    };
    if task.status == Status::InReview && latest.is_some_and(|latest| says_the_same(&latest.report)) {
        return Ok(ClaimState::Current);
    }
    // Overwritten in its slot before its report was seen.
    let overtaken = task.status == Status::Cancelled && task.changed.origin == Origin::File && task.result.is_none();
    let history = ctx.origin() == Origin::Import && !task.released;
    if history && task.status.is_live() && report.outcome == Outcome::Done {
        review::record_result(ctx, &task.id, report);
        ctx.emit(Fact::TaskCompleted { task: task.id }, Content::NONE);
    } else if task.status.is_live() {
        review::report(ctx, &task, report)?;
    } else if overtaken && report.outcome == Outcome::Done {
        review::record_result(ctx, &task.id, report);
        review::conclude(ctx, &task.id, Outcome::Done);
    } else {
        let fails = task.status == Status::Done && task.result.is_none() && report.outcome == Outcome::Failed;
        review::record_result(ctx, &task.id, report);
        if fails {
            ctx.emit(Fact::TaskFailed { task: task.id }, Content::NONE);
        }
    }
    Ok(ClaimState::Current)
}

pub(super) fn is_vacant(state: &State<'_>, slot: &Slot) -> bool {
    match slot {
        Slot::Task(agent) => queues::shown(state, agent).is_none(),
        Slot::Report(agent) => queues::get(state, agent).result.is_none(),
        Slot::Request(lane) => lanes::shown_request(state, *lane).is_none(),
        Slot::Verdict(lane) => lanes::shown_verdict(state, *lane).is_none(),
        Slot::Team | Slot::Texts | Slot::Runs | Slot::Inbox(_) | Slot::Item(..) | Slot::Board => true,
    }
}

/// Empties a slot and cancels the work that was open in it. History stays.
pub fn vacate(ctx: &mut DecisionContext<'_>, slot: &Slot) {
    if is_vacant(&ctx.state, slot) {
        return;
    }
    match slot {
        Slot::Task(agent) => {
            let line = queues::line(&ctx.state, agent);
            for task in &line {
                ctx.emit(Fact::TaskCancelled { task: task.id.clone() }, Content::NONE);
            }
            let names = Conventions::of(&ctx.team);
            // Unread orders to take up that work would wake the agent for nothing.
            let is_order = |message: &inbox::Message| {
                !line.is_empty() && [&names.task_message, &names.reset_message].contains(&&message.r#type)
            };
            let ids: Vec<String> =
                inbox::unread(&ctx.state, agent).into_iter().filter(is_order).map(|message| message.id).collect();
            if !ids.is_empty() {
                ctx.emit_as_system(Fact::MessageRead { agent: agent.clone(), ids });
            }
        }
        Slot::Request(lane) => {
            let pending = rounds::in_line(&ctx.state);
            pending
                .iter()
                .filter(|review| review.subject.lane() == Some(*lane))
                .for_each(|review| review::withdraw_round(ctx, review));
        }
        _ => {}
    }
    if let Some(fact) = slot.clearing() {
        ctx.emit(fact, Content::NONE);
    }
}

/// After all files are adopted: work that they leave open but no slot holds is taken up if the slot is free.
pub fn conclude_adoption(ctx: &mut DecisionContext<'_>) {
    personas::mark_counted(ctx);
    for task in tasks::open(&ctx.state).iter().filter(|task| task.is_queued()) {
        if task.assignee.as_ref().is_some_and(|agent| queues::shown(&ctx.state, agent).is_none()) {
            ctx.emit_as_system(Fact::TaskReleased { task: task.id.clone() });
        }
    }
}
