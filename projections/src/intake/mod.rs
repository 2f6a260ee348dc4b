//! Turns what a saved file claims into ordinary steps, whatever its dialect.
//!
//! A save may come from an old copy, so a claim can add something or move it forward, and never takes back a fact.

pub mod captures;
mod judging;
mod messages;
mod persona_files;
mod requests;
mod sheets;
mod task_files;

pub use judging::{CHECKS, ReviewClaim, VerdictClaim};
pub use messages::MessageClaim;
pub use persona_files::{PersonaClaim, Subtask};
pub use requests::RunClaim;
pub use sheets::{HandoffClaim, SheetClaim, WarningClaim};
pub use task_files::{ResultClaim, TaskClaim, TaskRef, conclude_adoption, vacate};

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, Rejection};
use crate::kernel::slot::Slot;
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::messaging;
use crate::review::Plan;
use crate::work::warnings::{Finding, SCHEMA_MISMATCH};
use crate::work::{self, queues, runs};
use daicho_journal::{AgentId, Content, Fact, Role, RunId};

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Messages {
        to: AgentId,
        messages: Vec<MessageClaim>,
        archived: bool,
    },
    Run(RunClaim),
    /// The whole of a list of requests that carry no status.
    RunList(Vec<RunId>),
    Plan(Plan),
    Task(TaskClaim),
    Result(ResultClaim),
    Review(ReviewClaim),
    Verdict(VerdictClaim),
    /// A file that holds one task whole. Its status is a claim of its own, so that a refusal loses nothing else.
    Sheet(Box<SheetClaim>),
    SheetStatus(Box<SheetClaim>),
    Persona(PersonaClaim),
    /// The slot holds its placeholder.
    Vacant(Slot),
}

/// One version of one file.
pub struct Save {
    pub path: String,
    pub bytes: Content,
    /// Who writes this file.
    pub author: AgentId,
    pub readable: bool,
    /// Whether it is known to be newer than the version daicho last saw. If not, it cannot change or clear anything.
    pub fresh: bool,
    /// Each with the line it starts on.
    pub claims: Vec<(u32, Claim)>,
    pub findings: Vec<Finding>,
}

/// How a claim stands to what the journal knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ClaimState {
    Current,
    /// It is about something that has since been replaced.
    Outdated,
}

/// Captures a save and takes in its claims.
pub fn take(ctx: &mut DecisionContext<'_>, save: Save) {
    let Save { path, bytes, author, readable, fresh, claims, mut findings } = save;
    ctx.source = None;
    let capture = Fact::FileCaptured { path: path.clone(), readable };
    let saver = claims.iter().find_map(|(_, claim)| claim.speaker(ctx)).unwrap_or(author.clone());
    ctx.source = Some(ctx.speaking_as(saver, |ctx| ctx.emit(capture, bytes)));
    let (mut refusals, mut last) = (Vec::new(), ClaimState::Current);
    let mut kept = false;
    for (line, claim) in claims {
        if matches!(claim, Claim::SheetStatus(_)) {
            if !refusals.is_empty() {
                break;
            }
            // A warning that this save earns must already hold its task. The rest of the save stands in any case.
            work::report_on_file(ctx, &path, &author, &findings);
            kept = ctx.source.is_some_and(|capture| ctx.next_seq() > capture.next());
        }
        let speaker = claim.speaker(ctx).unwrap_or(author.clone());
        let outcome =
            ctx.speaking_as(speaker.clone(), |ctx| ctx.atomically("edit", |ctx| claim.apply(ctx, fresh, readable)));
        match outcome {
            Ok(standing) => last = standing,
            Err(invalid @ Rejection::Invalid { .. }) => {
                findings.push(Finding { code: SCHEMA_MISMATCH, line, column: 1, cause: invalid.to_string() });
            }
            Err(refusal) => refusals.push((speaker, refusal)),
        }
    }
    let undone = readable && !kept && (!refusals.is_empty() || last == ClaimState::Outdated);
    if ctx.origin() != Origin::Import && undone {
        ctx.emit_as_system(Fact::FileRejected { path: path.clone() });
    }
    if undone && fresh && refusals.is_empty() {
        let text = ctx.say("edit-outdated", &[("path", &path)]);
        messaging::tell(ctx, &author, "edit_refused", None, text);
    }
    for (speaker, refusal) in &refusals {
        let text = ctx.say("edit-refused", &[("path", &path), ("why", refusal)]);
        messaging::tell(ctx, speaker, "edit_refused", None, text);
    }
    // A version that is undone leaves nothing in the file to fix.
    if !undone {
        work::report_on_file(ctx, &path, &author, &findings);
    }
    ctx.source = None;
}

/// Records that a captured file is gone, so that it is no longer rendered as it was captured.
pub fn remove(ctx: &mut DecisionContext<'_>, path: &str) {
    ctx.emit_as_system(Fact::FileRemoved { path: path.into() });
    work::report_on_file(ctx, path, &AgentId::operator(), &[]);
}

impl Claim {
    /// Whether it is about the task that is in an agent's slot now.
    pub fn is_about_slot_of(&self, state: &State<'_>, agent: &AgentId) -> bool {
        let task = match self {
            Claim::Task(claim) => claim.known(state),
            Claim::Result(claim) => claim.task.known(state),
            _ => None,
        };
        task.is_some_and(|task| queues::shown(state, agent).is_some_and(|shown| shown.id == task.id))
    }

    /// Who makes this claim, where that need not be the file's usual writer.
    fn speaker(&self, ctx: &DecisionContext<'_>) -> Option<AgentId> {
        match self {
            Claim::Task(claim) => task_files::speaker(ctx, claim),
            Claim::Run(claim) => runs::get(&ctx.state, &claim.id)
                .filter(|run| run.request.is_some() && claim.status.is_some_and(|status| status != run.status))
                .map(|_| ctx.team.first(Role::Lead)),
            Claim::Vacant(Slot::Report(_) | Slot::Verdict(_)) => Some(ctx.team.first(Role::Lead)),
            _ => None,
        }
    }

    /// `exact` is false for a claim recovered from a broken file, whose texts may be a little off.
    fn apply(self, ctx: &mut DecisionContext<'_>, fresh: bool, exact: bool) -> Decided<ClaimState> {
        match self {
            Claim::Messages { to, messages, archived } => messages::take(ctx, &to, messages, archived, exact),
            Claim::Run(claim) => requests::take(ctx, claim, fresh)?,
            Claim::RunList(listed) if fresh => requests::take_list(ctx, &listed)?,
            Claim::RunList(_) => {}
            Claim::Persona(claim) => persona_files::take(ctx, claim)?,
            Claim::Plan(plan) => return judging::take_plan(ctx, plan),
            Claim::Task(claim) => return task_files::take_task(ctx, claim, fresh),
            Claim::Result(claim) => return task_files::take_result(ctx, claim),
            Claim::Sheet(claim) => return sheets::take(ctx, &claim, fresh),
            Claim::SheetStatus(claim) => return sheets::take_status(ctx, &claim, fresh),
            Claim::Review(claim) => return judging::take_review(ctx, claim),
            Claim::Verdict(claim) => return judging::take_verdict(ctx, claim, fresh),
            Claim::Vacant(slot) if task_files::is_vacant(&ctx.state, &slot) => {}
            Claim::Vacant(slot) if fresh => vacate(ctx, &slot),
            Claim::Vacant(_) => return Ok(ClaimState::Outdated),
        }
        Ok(ClaimState::Current)
    }
}
