//! A saved file that holds one task whole: its flags, warnings and handoffs beside its status.

use super::ClaimState;
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::kernel::text::{essence, same_words};
use crate::messaging;
use crate::work::metadata::{self, TaskAnnotations, TaskMetadata};
use crate::work::tasks::{self, Status, Task};
use crate::work::warnings::{self, WarningStatus};
use crate::work::{self, Alarm, NewTask, dependencies, handoffs};
use daicho_journal::{AgentId, Content, Fact, Role, RunId, TaskId, TaskName, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct HandoffClaim {
    pub from: AgentId,
    pub to: AgentId,
    pub at: Option<Timestamp>,
    pub memo: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WarningClaim {
    pub detected_by: AgentId,
    pub alarm: Alarm,
    pub status: WarningStatus,
    pub remediation: Vec<TaskName>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SheetClaim {
    pub path: String,
    /// Whether it may take over a task that is filed elsewhere, as an archived or renamed file does.
    pub moves: bool,
    pub name: TaskName,
    pub title: Option<String>,
    pub assignee: Option<AgentId>,
    pub status: Option<Status>,
    pub depends_on: Option<Vec<TaskName>>,
    /// The flags that it sets or clears. One that it leaves out or garbles stays as it is.
    pub flags: Vec<(String, bool)>,
    pub adr_refs: Option<Vec<String>>,
    pub content: Content,
    pub warnings: Vec<WarningClaim>,
    pub handoffs: Vec<HandoffClaim>,
    pub at: Option<Timestamp>,
}

fn id_of(state: &State<'_>, name: &TaskName) -> TaskId {
    tasks::named(state, name.as_str()).pop().map_or_else(|| TaskId::new(&RunId::adhoc(), name), |task| task.id)
}

impl HandoffClaim {
    pub fn is(&self, known: &handoffs::Handoff) -> bool {
        let same_time =
            self.at.filter(|_| known.dated).is_none_or(|at| at.utc().timestamp() == known.at.utc().timestamp());
        // A reviewer may give `ok` and hand the task on within one second.
        let same_kind = handoffs::declares_verdict(&self.memo) == handoffs::declares_verdict(&known.memo);
        self.from == known.from && (known.is_verdict || self.to == known.to) && same_time && same_kind
    }
}

/// Takes in the file's handoffs. Returns whether it lacks any that are known, which shows it to be an old copy.
fn take_handoffs(ctx: &mut DecisionContext<'_>, id: &TaskId, claims: &[HandoffClaim], fresh: bool) -> bool {
    let mut unmatched = handoffs::with_verdicts(&ctx.state, &ctx.team, id);
    for claim in claims {
        let known = unmatched.iter().position(|known| claim.is(known)).map(|position| unmatched.remove(position));
        let is_declared = |memo: &str| handoffs::Declaration::parse(memo).is_some();
        // What was declared stays declared, whatever an old copy says.
        let amended = |known: &handoffs::Handoff| {
            let differs =
                essence(&known.memo) != essence(&claim.memo) || is_declared(&claim.memo) != is_declared(&known.memo);
            fresh && !known.is_verdict && differs && (is_declared(&claim.memo) || !is_declared(&known.memo))
        };
        if known.as_ref().is_none_or(amended) {
            let (to, memo, amends) = (claim.to.clone(), claim.memo.clone(), known.map(|known| known.seq));
            ctx.speaking_as(claim.from.clone(), |ctx| work::record_handoff(ctx, id, to, memo, claim.at, amends));
        }
    }
    unmatched.iter().any(|known| !known.is_verdict)
}

fn take_warning(ctx: &mut DecisionContext<'_>, id: &TaskId, claim: &WarningClaim) -> Decided<()> {
    let known = claim.alarm.label.as_ref().and_then(|label| warnings::named(&ctx.state, id, label));
    let warning = match known {
        Some(known) => known,
        None => {
            ctx.speaking_as(claim.detected_by.clone(), |ctx| work::raise_warning(ctx, Some(id), claim.alarm.clone()))?
        }
    };
    let remediation: Vec<TaskId> = claim.remediation.iter().map(|name| id_of(&ctx.state, name)).collect();
    let is_new = remediation.iter().any(|task| !warning.remediation.contains(task));
    if warning.status == WarningStatus::Resolved || claim.status == WarningStatus::Open {
        return Ok(());
    }
    if is_new || (warning.status, claim.status) == (WarningStatus::Open, WarningStatus::Triaged) {
        work::triage_warning(ctx, &warning, remediation, Content::NONE)?;
    }
    if claim.status == WarningStatus::Resolved { work::resolve_warning(ctx, &warning, Content::NONE) } else { Ok(()) }
}

fn profile(ctx: &DecisionContext<'_>, id: &TaskId, claim: &SheetClaim, current: bool, fresh: bool) -> TaskAnnotations {
    let (before, lead) = (TaskAnnotations::of(&ctx.state, id), ctx.team.first(Role::Lead));
    let mut profile = before.clone();
    let known = |name: &str| before.content.field(name).or((name == "owner").then_some(lead.as_str()));
    let raised: Vec<String> = claim
        .flags
        .iter()
        .filter(|(flag, on)| *on && !profile.flags.contains(flag))
        .map(|(flag, _)| flag.clone())
        .collect();
    profile.flags.extend(raised);
    if current {
        profile.adr_refs = claim.adr_refs.clone().unwrap_or(profile.adr_refs);
        if claim.content.text.is_some() && !same_words(claim.content.text.as_deref(), profile.content.text.as_deref()) {
            profile.content.text.clone_from(&claim.content.text);
        }
        for (name, value) in claim.content.fields.iter().filter(|(name, value)| !same_words(known(name), Some(value))) {
            profile.content.fields.retain(|(other, _)| other != name);
            profile.content.fields.push((name.clone(), value.clone()));
        }
    } else if fresh {
        // An old copy can still bring notes and records that no earlier version had.
        let metadata = metadata::get(&ctx.state, id);
        let mut versions = metadata.earlier.iter().chain(&metadata.described).map(|seq| ctx.state.content(*seq).text);
        if claim.content.text.is_some()
            && !versions.any(|text| same_words(text.as_deref(), claim.content.text.as_deref()))
        {
            profile.content.text.clone_from(&claim.content.text);
        }
        profile
            .adr_refs
            .extend(claim.adr_refs.iter().flatten().filter(|name| !before.adr_refs.contains(name)).cloned());
    }
    profile
}

/// Sends the author each text of a save that the task has never had, since the file is about to lose it.
fn return_unused_texts(ctx: &mut DecisionContext<'_>, task: &Task, claim: &SheetClaim) {
    let metadata = metadata::get(&ctx.state, &task.id);
    let wordings: Vec<Content> =
        [&task.created].into_iter().chain(&metadata.rewordings).map(|seq| ctx.state.content(*seq)).collect();
    let profiles: Vec<Content> =
        metadata.earlier.iter().chain(&metadata.described).map(|seq| ctx.state.content(*seq)).collect();
    let lead = ctx.team.first(Role::Lead);
    let versions = |key: &str| -> Vec<Option<&str>> {
        match key {
            "title" => {
                wordings.iter().flat_map(|it| [Some(it.headline()), it.title.as_deref(), it.text.as_deref()]).collect()
            }
            "notes" => profiles.iter().map(|it| it.text.as_deref()).collect(),
            _ => profiles.iter().map(|it| it.field(key)).chain([(key == "owner").then_some(lead.as_str())]).collect(),
        }
    };
    let texts = [("title", &claim.title), ("notes", &claim.content.text)].into_iter();
    let texts = texts.filter_map(|(key, text)| Some((key, text.as_ref()?)));
    let unused: Vec<String> = texts
        .chain(claim.content.fields.iter().map(|(key, text)| (key.as_str(), text)))
        .filter(|(key, text)| !versions(key).into_iter().any(|version| same_words(version, Some(text))))
        .map(|(key, text)| format!("\n{key}: {text}"))
        .collect();
    if !unused.is_empty() {
        let text = ctx.say("edit-of-old-copy", &[("path", &claim.path), ("texts", &unused.concat())]);
        messaging::tell(ctx, &ctx.me(), "edit_refused", Some(&task.id), text);
    }
}

fn is_old_copy(state: &State<'_>, id: &TaskId, claim: &SheetClaim) -> bool {
    handoffs::of_task(state, id).iter().any(|known| !claim.handoffs.iter().any(|claim| claim.is(known)))
}

/// Everything but the status, which waits for the warnings that the file itself may earn.
pub(super) fn take(ctx: &mut DecisionContext<'_>, claim: &SheetClaim, fresh: bool) -> Decided<ClaimState> {
    let id = id_of(&ctx.state, &claim.name);
    let TaskMetadata { file: filed, is_reopened, .. } = metadata::get(&ctx.state, &id);
    if let Some(other) = filed.as_ref().filter(|other| **other != claim.path && !claim.moves) {
        return Err(Rejection::invalid(
            ErrorCode::TaskExists,
            format!("{} is already the task of {other}", claim.name),
            "give this one an id of its own",
        ));
    }
    let depends_on =
        claim.depends_on.as_ref().map(|names| names.iter().map(|name| id_of(&ctx.state, name)).collect::<Vec<_>>());
    let title = Content { text: claim.title.clone(), ..Content::NONE };
    let (task, is_new) = match tasks::get(&ctx.state, &id) {
        Some(task) => (task, false),
        None => (
            work::add_task(
                ctx,
                &id,
                NewTask {
                    content: title,
                    depends_on: depends_on.clone().unwrap_or_default(),
                    original_at: claim.at,
                    ..NewTask::default()
                },
            )?,
            true,
        ),
    };
    // A reopened task leaves its archive, and may be put back there under the same name.
    if filed.as_ref() != Some(&claim.path) || is_reopened {
        ctx.emit_as_system(Fact::TaskFiled { task: id.clone(), path: claim.path.clone() });
    }
    let current = !take_handoffs(ctx, &id, &claim.handoffs, fresh) && (fresh || is_new);
    if current && !is_new {
        let described = ctx.state.content(task.described);
        let renamed = claim.title.is_some() && !same_words(claim.title.as_deref(), Some(described.headline()));
        let content = if renamed { Content { title: claim.title.clone(), ..described } } else { Content::NONE };
        work::edit_task(ctx, &task, depends_on.unwrap_or(task.depends_on.clone()), task.outputs.clone(), content)?;
    }
    work::annotate(ctx, &task.id, profile(ctx, &id, claim, current, fresh));
    if !current {
        return_unused_texts(ctx, &task, claim);
    }
    claim.warnings.iter().try_for_each(|warning| take_warning(ctx, &id, warning))?;
    if let Some(assignee) =
        claim.assignee.as_ref().filter(|name| current && task.status.is_live() && task.assignee.as_ref() != Some(name))
    {
        work::pass(ctx, &task, assignee);
    }
    Ok(ClaimState::Current)
}

/// The status; and after it the flags that the file clears, so that one save cannot both drop a gate and pass it.
pub(super) fn take_status(ctx: &mut DecisionContext<'_>, claim: &SheetClaim, fresh: bool) -> Decided<ClaimState> {
    let id = id_of(&ctx.state, &claim.name);
    let filed_here = metadata::get(&ctx.state, &id).file.as_ref() == Some(&claim.path);
    let Some(task) = tasks::get(&ctx.state, &id).filter(|_| filed_here) else { return Ok(ClaimState::Current) };
    let current = fresh && !is_old_copy(&ctx.state, &id, claim);
    let rank = |task: &Task| task.status.stage();
    match claim.status {
        _ if !task.status.is_live() => {}
        Some(status) if status.stage() > rank(&task) => work::set_status(ctx, &task, status)?,
        Some(Status::InProgress) if current && task.status == Status::InReview => {
            work::set_status(ctx, &task, Status::InProgress)?
        }
        Some(Status::Blocked) if (current || rank(&task).is_none()) && task.status != Status::Blocked => {
            let waits = dependencies::waits(&ctx.state, &task) && task.assignee.is_some();
            ctx.emit(
                if waits { Fact::TaskDeferred { task: id.clone() } } else { Fact::TaskBlocked { task: id.clone() } },
                Content::NONE,
            );
        }
        Some(Status::Todo) if current && task.status == Status::Blocked && !task.deferred => {
            ctx.emit(Fact::TaskUnblocked { task: id.clone() }, Content::NONE);
        }
        _ => {}
    }
    if ctx.origin() == Origin::Import && tasks::get(&ctx.state, &id).is_some_and(|task| task.is_queued()) {
        ctx.emit_as_system(Fact::TaskReleased { task: id.clone() });
    }
    let mut profile = TaskAnnotations::of(&ctx.state, &id);
    profile.flags.retain(|flag| !(current && claim.flags.contains(&(flag.clone(), false))));
    work::annotate(ctx, &task.id, profile);
    Ok(ClaimState::Current)
}
