//! `handoff`.

use crate::app::context::Context;
use crate::app::error::Result;
use daicho_projections::work;
use daicho_projections::work::tasks::{self, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The task to pass on
    task: String,
    /// Who gets it
    #[arg(long, value_name = "AGENT")]
    to: String,
    /// What the recipient needs to know. Your declaration is put before it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    memo: String,
    /// The action in that declaration
    #[arg(long, value_name = "A", default_value = "hand_over")]
    action: String,
    /// Also move the task to in_progress, in_review, done or blocked
    #[arg(long, value_parser = str::parse::<Status>)]
    status: Option<Status>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let memo = context.text(args.memo)?;
    context.act(|ctx| {
        let task = tasks::find(&ctx.state, &args.task, Some(&ctx.actor.name))?;
        work::hand_off(ctx, &task, &args.to, &memo, &args.action, args.status)
    })
}
