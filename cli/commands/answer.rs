//! `answer`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use daicho_adapters::sync::Scope;
use daicho_projections::questions;

#[derive(clap::Args)]
pub struct Args {
    /// The question's id, such as Q1, or a task that is blocked
    id: String,
    /// The answer
    #[arg(allow_hyphen_values = true)]
    text: String,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let text = context.text(args.text)?;
    context.perform(&context.caller(Anonymous::Operator)?, Scope::Work, |ctx| questions::answer(ctx, &args.id, &text))
}
