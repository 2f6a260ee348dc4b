//! What a file can claim, who speaks in each claim, and which step takes it in.

use super::{
    MessageClaim, PersonaClaim, ResultClaim, ReviewClaim, RunClaim, SheetClaim, TaskClaim, TaskRef, VerdictClaim,
};
use super::{judging, messages, persona_files, placeholders, requests, results, sheets, task_files};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Decided;
use crate::kernel::slot::Slot;
use crate::kernel::state::State;
use crate::review::Plan;
use crate::work::queues;
use crate::work::runs::RunStatus;
use daicho_journal::{AgentId, Role, RunId, Timestamp};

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
    /// A report that does not say clearly how its task ended.
    Unclear(TaskRef),
    Review(ReviewClaim),
    Verdict(VerdictClaim),
    /// A file that holds one task whole. Its status is a claim of its own, so that a refusal loses nothing else.
    Sheet(Box<SheetClaim>),
    SheetStatus(Box<SheetClaim>),
    Persona(PersonaClaim),
    /// The slot holds its placeholder.
    Vacant(Slot),
    /// The team's launcher has emptied this slot, and at this moment began to empty every worker's.
    FreshStart {
        slot: Slot,
        at: Timestamp,
    },
}

/// How a claim stands to what the journal knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ClaimState {
    Current,
    /// Its text was left out, as its author may not have known the latest one. The rest counts.
    TextIgnored,
    /// It is about something that has since been replaced.
    Outdated,
}

/// How far a save's claims are trusted.
#[derive(Clone, Copy)]
pub(super) struct Credit {
    /// It is newer than the version that daicho last saw, so it can change and replace things.
    pub fresh: bool,
    /// False for what was recovered from a broken file, whose texts may be a little off.
    pub exact: bool,
    /// A placeholder ends work.
    pub clears: bool,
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

    /// Whether it says only that there is nothing.
    pub fn is_blank(&self) -> bool {
        match self {
            Claim::Vacant(_) | Claim::FreshStart { .. } => true,
            Claim::Messages { messages, .. } => messages.is_empty(),
            Claim::RunList(listed) => listed.is_empty(),
            _ => false,
        }
    }

    /// Whether it comes from the team's own file of settings, which counts in whatever version it has.
    pub fn is_setting(&self) -> bool {
        matches!(self, Claim::Persona(PersonaClaim::Settings(_)))
    }

    /// Whether an everyday edit gives the very bytes that the file had before, as resuming a request does.
    pub(super) fn may_repeat(&self, state: &State<'_>) -> bool {
        match self {
            Claim::Run(claim) => {
                claim.status == Some(RunStatus::InProgress)
                    && claim.known(state).is_some_and(|run| run.status == RunStatus::Paused)
            }
            Claim::Persona(claim) => {
                !matches!(claim, PersonaClaim::Request { .. } | PersonaClaim::Plan { .. } | PersonaClaim::Result { .. })
            }
            Claim::Task(claim) => claim.follows_clearing(state),
            _ => false,
        }
    }

    /// Who makes this claim, where that need not be the file's usual writer.
    pub(super) fn speaker(&self, ctx: &DecisionContext<'_>) -> Option<AgentId> {
        match self {
            Claim::Task(claim) => task_files::speaker(ctx, claim),
            Claim::Run(claim) => (claim.known(&ctx.state))
                .filter(|run| run.waits_for().is_none() || claim.status != Some(RunStatus::Pending))
                .filter(|run| run.request.is_some() && claim.status.is_some_and(|status| status != run.status))
                .map(|_| ctx.team.first(Role::Lead)),
            Claim::Vacant(Slot::Report(_) | Slot::Verdict(_)) => Some(ctx.team.first(Role::Lead)),
            _ => None,
        }
    }

    pub(super) fn apply(self, ctx: &mut DecisionContext<'_>, credit: Credit) -> Decided<ClaimState> {
        let Credit { fresh, exact, clears } = credit;
        match self {
            Claim::Messages { to, messages, archived } => messages::take(ctx, &to, messages, archived, exact),
            Claim::Run(claim) => requests::take(ctx, claim, fresh)?,
            Claim::RunList(listed) if fresh => requests::take_list(ctx, &listed)?,
            Claim::RunList(_) => {}
            Claim::Persona(claim) => persona_files::take(ctx, claim)?,
            Claim::Plan(plan) => return judging::take_plan(ctx, plan),
            Claim::Task(claim) => return task_files::take_task(ctx, claim, fresh),
            Claim::Result(claim) => return results::take(ctx, claim, fresh),
            Claim::Unclear(task) => results::take_unclear(ctx, &task),
            Claim::Sheet(claim) => return sheets::take(ctx, &claim, fresh),
            Claim::SheetStatus(claim) => return sheets::take_status(ctx, &claim, fresh),
            Claim::Review(claim) => return judging::take_review(ctx, claim),
            Claim::Verdict(claim) => return judging::take_verdict(ctx, claim, fresh),
            Claim::Vacant(slot) if placeholders::is_vacant(&ctx.state, &slot) => {}
            Claim::Vacant(slot) if fresh && clears => placeholders::vacate(ctx, &slot),
            Claim::Vacant(_) => return Ok(ClaimState::Outdated),
            Claim::FreshStart { slot, at } if fresh => placeholders::start_afresh(ctx, &slot, at)?,
            Claim::FreshStart { .. } => {}
        }
        Ok(ClaimState::Current)
    }
}
