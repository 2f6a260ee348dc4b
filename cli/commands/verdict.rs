//! `verdict`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use daicho_adapters::dialects::words;
use daicho_journal::{Content, Verdict};
use daicho_projections::review;
use daicho_projections::review::verdicts::Answer;

#[derive(clap::Args)]
pub struct Args {
    /// The revision, as `daicho next` gives it (plan_001.r2, cmd_001/T1.r1), or its plan, run or task
    id: String,
    /// `pass` and `fail` mean the same
    #[arg(value_name = "ok|revise", value_parser = |word: &str| words::verdict(word).ok_or("say ok or revise"))]
    verdict: Verdict,
    /// What you found; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Vec<String>,
    /// What to change; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    suggestion: Vec<String>,
}

fn remarks(context: &mut Context<'_>, typed: Vec<String>) -> Result<Vec<String>> {
    let texts = typed.into_iter().map(|text| context.text(text)).collect::<Result<Vec<_>>>()?;
    if texts.iter().any(|text| text.trim().is_empty()) {
        return Err(CommandError::input(
            "empty_text",
            "a comment or suggestion is empty",
            "give it a text, or leave the option out",
        ));
    }
    Ok(texts)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let content = Content {
        comments: remarks(context, args.comment)?,
        suggestions: remarks(context, args.suggestion)?,
        ..Content::NONE
    };
    let answer = Answer { verdict: args.verdict, content, label: None, original_at: None };
    context.act(|ctx| review::give_verdict(ctx, &args.id, answer))
}
