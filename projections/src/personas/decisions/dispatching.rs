//! Giving tasks to the personas that selection chooses.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Decided;
use crate::personas::{choice, registry, waves};
use crate::work::tasks::Status;
use crate::work::{self, queues};
use daicho_journal::RunId;

/// Gives each ready task of a run to its persona: to the least busy agent that has it.
pub fn assign_ready(ctx: &mut DecisionContext<'_>, run: &RunId) -> Decided<()> {
    for task in waves::ready(&ctx.state, &ctx.team, run).iter().filter(|task| task.status == Status::Todo) {
        let names = choice::of(&ctx.state, &ctx.team, task)
            .persona
            .map(|id| registry::wearers(&ctx.team, &id))
            .unwrap_or_default();
        if let Some(name) = names.iter().min_by_key(|name| queues::line(&ctx.state, name).len()) {
            work::assign(ctx, task, name.as_str())?;
        }
    }
    Ok(())
}
