//! `task edit`.

use super::details::Details;
use crate::app::context::Context;
use crate::app::error::Result;
use daicho_journal::Content;
use daicho_projections::work::{self, criteria, dependencies};

#[derive(clap::Args)]
pub struct Args {
    /// The task's id
    task: String,
    /// Its new text
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    #[command(flatten)]
    details: Details,
    /// Stop waiting for this task; may be repeated
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    drop_dependency: Vec<String>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let (text, details) = (context.optional_text(args.text)?, args.details.with_relative_outputs(context)?);
    context.act(|ctx| {
        let task = super::find(ctx, &args.task)?;
        let before = ctx.state.content(task.described);
        let depends_on = dependencies::change(&ctx.state, &task, &details.depends_on, &args.drop_dependency)?;
        let outputs = if details.output.is_empty() { task.outputs.clone() } else { details.output };
        let content = if text.is_none() && details.title.is_none() && details.accept.is_empty() {
            Content::NONE
        } else {
            let accepted = if details.accept.is_empty() { criteria::of(&before) } else { details.accept };
            let (text, title) = (text.or(before.text), details.title.or(before.title));
            criteria::with(Content { text, title, ..Content::NONE }, accepted)
        };
        work::edit_task(ctx, &task, depends_on, outputs, content)?;
        details.annotations.apply(ctx, &task)
    })
}
