//! `ask`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::moments;
use daicho_projections::questions::{self, Asking, Fallback};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    /// The question
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// The task that it is about [default: the one that you have or are reviewing]
    #[arg(long)]
    task: Option<String>,
    /// The run that it is about, if not one task [default: the only one under way]
    #[arg(long, conflicts_with = "task")]
    run: Option<String>,
    /// Who is to answer: an agent, or operator for the human
    #[arg(long, value_name = "AGENT", default_value = "operator")]
    to: String,
    /// A possible answer; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    option: Vec<String>,
    /// What to assume if no answer comes in time
    #[arg(long, value_name = "TEXT", requires = "after", allow_hyphen_values = true)]
    default: Option<String>,
    /// How long to wait before the default is assumed, such as 30m or 2h
    #[arg(long, value_name = "SPAN", requires = "default", value_parser = moments::length)]
    after: Option<Duration>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let Args { text, task, run, to, option: options, default, after } = args;
    let fallback = default.zip(after).map(|(text, after)| Fallback { text, after });
    let asking = Asking { text: context.text(text)?, to, task, run, options, fallback };
    context.act(|ctx| questions::ask(ctx, asking).map(drop))
}
