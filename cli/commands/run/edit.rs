//! `run edit`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use crate::app::runs;
use daicho_adapters::sync::Scope;
use daicho_projections::work;

pub fn run(context: &mut Context<'_>, typed: &str, text: String) -> Result<()> {
    let (text, caller) = (context.text(text)?, context.caller(Anonymous::Operator)?);
    context.perform(&caller, Scope::Work, |ctx| work::amend_run(ctx, &runs::find(&ctx.state, typed)?, &text))
}
