//! Reactions that hold work at a budget, and hand it out again afterwards.

use super::{scheduling, then};
use crate::kernel::context::FollowUp;
use crate::kernel::transition::Transition;
use crate::usage::decisions;
use crate::usage::settings::Budgets;
use crate::work::tasks::{self, Task};
use daicho_journal::Kind;
use std::collections::BTreeSet;

pub(super) fn apply_budgets(t: &Transition<'_>) -> Option<FollowUp> {
    let may_apply = t.fact().tag() == Kind::TeamConfigured || t.team.settings.contains_key(Budgets::SECTION);
    may_apply.then(|| then(decisions::apply_budgets))?
}

pub(super) fn release_held_tasks(_: &Transition<'_>) -> Option<FollowUp> {
    then(|ctx| {
        let waiting = tasks::open(&ctx.state).into_iter().filter(Task::is_queued);
        for agent in BTreeSet::from_iter(waiting.filter_map(|task| task.assignee)) {
            scheduling::release_tasks_of(ctx, &agent);
        }
    })
}
