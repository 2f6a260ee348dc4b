//! The decisions of `pause` and `resume`.

use super::config::NotifierConfig;
use super::notices;
use super::pauses::{self, Pause};
use crate::kernel::context::DecisionContext;
use crate::kernel::rejection::{Decided, ErrorCode, Rejection};
use crate::team::{actors, roster};
use crate::usage::holds::Holds;
use daicho_journal::{AgentId, Content, Fact};

/// The agents in whose panes `names` are reached, or all that have a pane, as far as their state is `wanted`.
fn select(ctx: &DecisionContext<'_>, names: &[String], wanted: fn(Option<Pause>) -> bool) -> Decided<Vec<AgentId>> {
    let pane_owner = |name: &String| notices::pane_owner(&ctx.team, &roster::find(&ctx.team, name)?);
    let (named, config) = (names.iter().map(pane_owner).collect::<Decided<Vec<_>>>()?, NotifierConfig::of(&ctx.team));
    let all = ctx.team.agents.iter().filter(|agent| agent.cli.is_some()).map(|agent| &agent.name);
    let chosen = all.filter(|agent| named.is_empty() || named.contains(agent));
    Ok(chosen.filter(|agent| wanted(pauses::of(&ctx.state, &config, agent))).cloned().collect())
}

pub fn pause(ctx: &mut DecisionContext<'_>, names: &[String]) -> Decided<()> {
    actors::require_operator(&ctx.actor, "pause agents")?;
    let agents = select(ctx, names, |pause| pause != Some(Pause::ByOperator))?;
    if !agents.is_empty() {
        ctx.emit(Fact::DeliveryPaused { agents }, Content::NONE);
    }
    Ok(())
}

pub fn resume(ctx: &mut DecisionContext<'_>, names: &[String]) -> Decided<()> {
    actors::require_operator(&ctx.actor, "resume agents")?;
    let agents = select(ctx, names, |pause| pause.is_some())?;
    if !agents.is_empty() {
        ctx.emit(Fact::DeliveryResumed { agents }, Content::NONE);
    } else if !Holds::of(&ctx.state).is_empty() {
        let message = "nobody is paused, and `resume` does not lift a budget";
        return Err(Rejection::invalid(ErrorCode::NoChange, message, "`daicho status` says how to go on"));
    }
    Ok(())
}
