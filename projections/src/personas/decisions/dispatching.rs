//! Giving tasks to the personas that selection chooses.

use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::Decided;
use crate::personas::{choice, registry, waves};
use crate::work::tasks::Status;
use crate::work::{self, queues};
use daicho_journal::{AgentId, RunId};
use std::collections::BTreeMap;

/// Gives each ready task of a run to its persona: to the least busy agent that has it.
pub fn assign_ready(ctx: &mut DecisionContext<'_>, run: &RunId) -> Decided<()> {
    let mut loads = BTreeMap::new();
    for task in waves::ready(&ctx.state, &ctx.team, run).iter().filter(|task| task.status == Status::Todo) {
        let names = choice::of(&ctx.state, &ctx.team, task)
            .persona
            .map(|id| registry::wearers(&ctx.team, &id))
            .unwrap_or_default();
        let mut load =
            |name: &&AgentId| *loads.entry((*name).clone()).or_insert_with(|| queues::line(&ctx.state, name).len());
        if let Some(name) = names.iter().min_by_key(&mut load) {
            work::assign(ctx, task, name.as_str())?;
            loads.entry(name.clone()).and_modify(|load| *load += 1);
        }
    }
    Ok(())
}
