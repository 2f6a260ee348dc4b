//! `pause` and `resume`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use daicho_adapters::sync::Scope;
use daicho_projections::delivery::pausing;

#[derive(clap::Args)]
pub struct Args {
    /// Only these [default: every agent]
    #[arg(value_name = "AGENT", value_delimiter = ',')]
    agents: Vec<String>,
}

pub fn pause(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.caller(Anonymous::OperatorOverHost)?;
    context.perform(&caller, Scope::Work, |ctx| pausing::pause(ctx, &args.agents))
}

pub fn resume(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.caller(Anonymous::OperatorOverHost)?;
    context.perform(&caller, Scope::Work, |ctx| pausing::resume(ctx, &args.agents))
}
