//! Tasks in saved files.

use super::{ClaimState, TaskRef};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::kernel::text::same_words;
use crate::personas;
use crate::work::tasks::{self, Status, Task};
use crate::work::{self, NewTask, criteria, dependencies, queues, warnings};
use daicho_journal::{AgentId, Content, Fact, Role, Seq, TaskId, TaskName, Timestamp};
use std::collections::BTreeSet;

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

impl TaskClaim {
    /// The known task that this is a version of. Ids such as `T1` recur, so without a run, an ended task of that
    /// name is this one only if it also has this text.
    pub fn known(&self, state: &State<'_>) -> Option<Task> {
        let task = self.task.known(state)?;
        let text = state.content(task.described).text;
        let differs = text.is_some() && self.content.text.is_some() && text != self.content.text;
        let reused = self.task.run.is_none() && !task.status.is_live() && self.status.is_live() && differs;
        let elsewhere = || self.task.new_id(state, Origin::File).ok().is_none_or(|id| tasks::get(state, &id).is_none());
        (!((reused && elsewhere()) || self.clashes_with(state, &task))).then_some(task)
    }

    /// Whether it is other work for another worker under the id of a task in hand, as in a copied file.
    fn clashes_with(&self, state: &State<'_>, task: &Task) -> bool {
        let is_in_hand = task.released && matches!(task.status, Status::Assigned | Status::InProgress);
        let is_new = |text: &String| {
            task.earlier
                .iter()
                .chain([&task.described])
                .all(|seq| state.content(*seq).text.is_some_and(|known| !same_words(Some(&known), Some(text))))
        };
        is_in_hand
            && self.task.worker.is_some()
            && self.task.worker != task.assignee
            && self.content.text.as_ref().is_some_and(is_new)
    }

    /// Whether it gives out again what a placeholder has just cancelled, as BANK's lead does after clearing a worker.
    pub(super) fn follows_clearing(&self, state: &State<'_>) -> bool {
        let is_empty = self.task.worker.as_ref().is_some_and(|worker| queues::shown(state, worker).is_none());
        is_empty
            && self
                .known(state)
                .is_some_and(|task| task.status == Status::Cancelled && task.changed.origin == Origin::File)
    }
}

/// A worker moves its own task along; everything else in a task file is the lead's doing.
pub(super) fn speaker(ctx: &DecisionContext<'_>, claim: &TaskClaim) -> Option<AgentId> {
    let task = claim.known(&ctx.state)?;
    let own_step = matches!(claim.status, Status::InProgress | Status::InReview | Status::Done | Status::Failed);
    task.assignee
        .filter(|assignee| own_step && claim.status != task.status && claim.task.worker.as_ref() == Some(assignee))
}

pub(super) fn take_task(ctx: &mut DecisionContext<'_>, mut claim: TaskClaim, fresh: bool) -> Decided<ClaimState> {
    let (lead, adopted, mut state) = (ctx.team.first(Role::Lead), ctx.origin() == Origin::Import, ClaimState::Current);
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
            let denies_failure =
                fresh && claim.in_slot && claim.status == Status::Done && task.status == Status::Failed;
            if denies_failure
                || (moves && task.assignee.is_some() && !fresh)
                || (elsewhere && !task.status.is_live() && !implied)
            {
                return Ok(ClaimState::Outdated);
            }
            let has_text =
                |seq: &Seq| same_words(ctx.state.content(*seq).text.as_deref(), claim.content.text.as_deref());
            let (is_unchanged, is_earlier) =
                (claim.content.text.is_none() || has_text(&task.described), task.earlier.iter().any(has_text));
            // A worker that saves its status in an old copy does not mean to take a rewording back.
            let is_old_copy = is_earlier && !is_unchanged && speaker(ctx, &claim).is_some();
            let edits = (fresh && !is_old_copy && !is_behind(&task, claim.status)) || implied;
            if !edits && !is_unchanged && !is_earlier {
                state = ClaimState::TextIgnored;
            }
            ctx.speaking_as(lead, |ctx| {
                if edits {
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
            let id = claim.task.new_id(&ctx.state, ctx.origin())?;
            // Only someone who has seen what a slot holds can replace it. Anyone else's task waits in line.
            if let Some(task) =
                claim.task.known(&ctx.state).filter(|task| !adopted && claim.clashes_with(&ctx.state, task))
            {
                let message = format!("{} is another task, which {} has", task.id, task.assignee.unwrap_or(lead));
                return Err(Rejection::invalid(
                    ErrorCode::TaskExists,
                    message,
                    "give this one an id of its own; to move that one, keep its text",
                ));
            }
            let is_free = claim.task.worker.as_ref().is_none_or(|worker| queues::is_free(&ctx.state, worker));
            claim.in_slot &= fresh || adopted || is_free;
            if tasks::get(&ctx.state, &id).is_none() {
                create(ctx, &id, &claim)?;
            }
            hand_over(ctx, &id, &claim)?;
            id
        }
    };
    advance(ctx, &tasks::find(&ctx.state, id.as_str(), None)?, claim.status, fresh)?;
    Ok(state)
}

/// Whether an ended task is being given out again under its old id, as opposed to saved from an old copy.
fn is_reissue(state: &State<'_>, task: &Task, claim: &TaskClaim, fresh: bool) -> bool {
    let reworded = || {
        state
            .content(task.described)
            .text
            .is_some_and(|text| claim.content.text.as_ref().is_some_and(|new| *new != text))
    };
    let is_new = match task.status {
        Status::Cancelled => true,
        Status::Failed => task.result.is_some(),
        Status::Done => reworded(),
        _ => false,
    };
    (fresh || claim.follows_clearing(state))
        && is_new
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
    let waits = dependencies::waits(&ctx.state, &task);
    if waits && task.status.is_live() && matches!(claim.status, Status::Blocked | Status::Todo) {
        ctx.emit_as_system(Fact::TaskDeferred { task: id.clone() });
    }
    Ok(())
}

fn edit(ctx: &mut DecisionContext<'_>, task: &Task, claim: &TaskClaim) -> Decided<()> {
    let known = ctx.state.content(task.described);
    let (saved, current) = (criteria::of(&claim.content), criteria::of(&known));
    // A file without criteria says nothing of them, and a worker that saves its status does not set them.
    let wanted = if saved.is_empty() || speaker(ctx, claim).is_some() { current.clone() } else { saved };
    let reworded = claim.content.text.is_some()
        && (&known.title, &known.text, &current) != (&claim.content.title, &claim.content.text, &wanted);
    let mut depends_on = task.depends_on.clone();
    // `blocked_by` lists only what is still awaited, so a prerequisite that is done stays on record without it.
    let unlisted = (task.deferred && claim.status == Status::Assigned).then(Vec::new);
    if let Some(listed) = claim.blocked_by.as_ref().or(unlisted.as_ref()) {
        let listed = dependencies::resolve(&ctx.state, &task.id.run(), listed)?;
        let (unmet, had) =
            (BTreeSet::from_iter(dependencies::unmet(&ctx.state, task)), BTreeSet::from_iter(&task.depends_on));
        let is_listed = BTreeSet::from_iter(&listed);
        depends_on.retain(|id| is_listed.contains(id) || !unmet.contains(id));
        depends_on.extend(listed.iter().filter(|id| !had.contains(id)).cloned());
    }
    let outputs = if claim.outputs.is_empty() { &task.outputs } else { &claim.outputs };
    if reworded || depends_on != task.depends_on || *outputs != task.outputs {
        let content = if reworded { criteria::with(claim.content.clone(), wanted) } else { Content::NONE };
        work::edit_task(ctx, task, depends_on, outputs.clone(), content)?;
    }
    Ok(())
}

/// Whether its worker has an open warning about another file, such as its report, from after it got the task.
fn has_unclear_report(ctx: &DecisionContext<'_>, task: &Task) -> bool {
    let is_since = |warning: &warnings::Warning| {
        warning.raised.seq > task.created && Some(&warning.source) == task.assignee.as_ref()
    };
    task.result.is_none()
        && warnings::open(&ctx.state).iter().any(|warning| warning.path.is_some() && is_since(warning))
}

/// Moves a task to the status that a file gives, unless that would be a step back.
fn advance(ctx: &mut DecisionContext<'_>, task: &Task, claimed: Status, fresh: bool) -> Decided<()> {
    let (id, adopted) = (task.id.clone(), ctx.origin() == Origin::Import);
    let fact = match (task.status, claimed) {
        (now, _) if !now.is_live() || now == claimed => return Ok(()),
        (_, Status::Cancelled) if fresh || adopted || Some(task.created) > ctx.source => {
            return work::cancel_task(ctx, task, Content::NONE);
        }
        // The worker's `done` says no more than its report did, and after `revise` it is from the round before.
        (Status::InReview, _) => return Ok(()),
        (_, Status::Done | Status::InReview) if task.feedback.is_some() => return Ok(()),
        (_, Status::Done) if !adopted && has_unclear_report(ctx, task) => return Ok(()),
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

/// After all files are adopted: work that they leave open but no slot holds is taken up if the slot is free.
pub fn conclude_adoption(ctx: &mut DecisionContext<'_>) {
    personas::mark_counted(ctx);
    for task in tasks::open(&ctx.state).iter().filter(|task| task.is_queued()) {
        if task.assignee.as_ref().is_some_and(|agent| queues::shown(&ctx.state, agent).is_none()) {
            ctx.emit_as_system(Fact::TaskReleased { task: task.id.clone() });
        }
    }
}
