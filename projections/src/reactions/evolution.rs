//! Reactions that keep personas up to date with their results.

use super::then;
use crate::kernel::context::FollowUp;
use crate::kernel::stamp::Origin;
use crate::kernel::transition::Transition;
use crate::personas::{self, evolution, grades};
use crate::work::events;
use crate::work::tasks::{self, Status};
use daicho_journal::{Fact, Role};

/// A team that has workers evolves a run when it ends. One orchestrator alone does that as a step of its own.
pub(super) fn evolve_ended_run(t: &Transition<'_>) -> Option<FollowUp> {
    let (Fact::RunClosed { run } | Fact::RunCancelled { run }) = t.fact().clone() else { return None };
    t.team.with_role(Role::Worker).next().filter(|_| t.origin() != Origin::Import)?;
    then(move |ctx| personas::evolve_by_itself(ctx, &run))
}

/// A result that comes or is judged after its run has evolved counts then, unless it awaits its first judgement.
pub(super) fn recount_run(t: &Transition<'_>) -> Option<FollowUp> {
    let id = grades::subject(t.fact()).or(events::task_of(t.fact()))?.clone();
    evolution::of_run(t.state, &id.run()).filter(|_| t.origin() != Origin::Import)?;
    then(move |ctx| {
        let is_in_review = tasks::get(&ctx.state, &id).is_some_and(|task| task.status == Status::InReview);
        if grades::get(&ctx.state, &id).is_some_and(|graded| graded.mark.reviewed.is_some() || !is_in_review) {
            personas::evolve_by_itself(ctx, &id.run());
        }
    })
}

pub(super) fn attach_histories(t: &Transition<'_>) -> Option<FollowUp> {
    if t.origin() == Origin::Import { None } else { then(personas::attach_histories) }
}
