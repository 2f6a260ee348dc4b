//! `send`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use daicho_adapters::sync::Scope;
use daicho_projections::messaging;

#[derive(clap::Args)]
pub struct Args {
    /// An agent, or operator for the human
    to: String,
    /// The message
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// What kind of message it is
    #[arg(long, value_name = "T", default_value = "note")]
    r#type: String,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let text = context.text(args.text)?;
    let caller = context.caller(Anonymous::Ask)?;
    let own = Scope::WrittenBy(&caller.actor.name);
    context.perform(&caller, own, |ctx| messaging::send(ctx, &args.to, &args.r#type, &text))?;
    caller.workspace.engine.leave_untidy();
    Ok(())
}
