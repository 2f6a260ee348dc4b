//! Reactions that hold work at a budget, and hand it out again afterwards.

use super::{scheduling, then};
use crate::kernel::context::FollowUp;
use crate::kernel::transition::Transition;
use crate::usage::decisions;
use crate::usage::settings::Budgets;
use crate::usage::totals::Scope;
use crate::work::events;
use crate::work::tasks::{self, Task};
use daicho_journal::{Fact, Kind};
use std::collections::BTreeSet;

pub(super) fn apply_budgets(t: &Transition<'_>) -> Option<FollowUp> {
    if t.fact().tag() != Kind::TeamConfigured && !t.team.settings.contains_key(Budgets::SECTION) {
        return None;
    }
    let moved = match (t.fact(), events::moved_task(t.fact())) {
        (_, Some(task)) => vec![Scope::Run(task.run()), Scope::Task(task.clone())],
        (Fact::RunOpened { run, .. } | Fact::RunClosed { run } | Fact::RunCancelled { run }, _) => {
            vec![Scope::Run(run.clone())]
        }
        _ => return then(decisions::apply_budgets),
    };
    then(move |ctx| decisions::apply_budgets_to(ctx, moved))
}

pub(super) fn release_held_tasks(_: &Transition<'_>) -> Option<FollowUp> {
    then(|ctx| {
        let waiting = tasks::open(&ctx.state).into_iter().filter(Task::is_queued);
        for agent in BTreeSet::from_iter(waiting.filter_map(|task| task.assignee)) {
            scheduling::release_tasks_of(ctx, &agent);
        }
    })
}
