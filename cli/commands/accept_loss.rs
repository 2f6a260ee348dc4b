//! `accept-loss`.

use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::views::outcome::OutcomeView;
use daicho_adapters::anchors::{self, Loss};
use daicho_adapters::sync::Scope;
use daicho_projections::work;
use daicho_replay::Receipt;

#[derive(clap::Args)]
pub struct Args {
    /// Why the journal goes on without those events
    reason: String,
}

pub(super) fn known_losses(caller: &Caller) -> Result<Vec<Loss>> {
    Ok(anchors::check(&caller.workspace, &caller.workspace.engine.verify(None)?)?.1)
}

pub(super) fn accept(context: &Context<'_>, caller: &Caller, losses: Vec<Loss>, reason: &str) -> Result<Receipt> {
    let heads = losses.into_iter().filter_map(|loss| Some(loss.checkpoint?.0)).collect();
    let receipt = context.commit(caller, Scope::Everything, |ctx| work::accept_loss(ctx, heads, reason))?;
    if !receipt.repeated {
        anchors::start_again(&caller.workspace)?;
    }
    Ok(receipt)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let (reason, caller) = (context.text(args.reason)?, context.caller(Anonymous::OperatorOverHost)?);
    let receipt = accept(context, &caller, known_losses(&caller)?, &reason)?;
    context.confirm(&OutcomeView::announce(&caller, &receipt))
}
