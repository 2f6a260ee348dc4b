//! `plan submit` and `verdict`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use daicho_adapters::dialects::{self, words};
use daicho_adapters::sync::Scope;
use daicho_journal::{Content, Verdict};
use daicho_projections::verdicts::{self, Answer};
use daicho_projections::{Zone, plans};
use std::io::IsTerminal;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum PlanAction {
    /// Send a plan, or its next revision, to the reviewer
    Submit {
        /// YAML or prose [default: standard input]
        file: Option<PathBuf>,
        /// A run that it covers; may be repeated [default: those it names, else the one that needs a plan]
        #[arg(long)]
        run: Vec<String>,
        /// Who reviews it [default: the team's reviewer]
        #[arg(long, value_name = "AGENT")]
        reviewer: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct VerdictArgs {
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

pub fn plan(context: &mut Context<'_>, action: PlanAction) -> Result<()> {
    let PlanAction::Submit { file, run, reviewer } = action;
    if file.is_none() && std::io::stdin().is_terminal() {
        return Err(CommandError::input(
            "usage",
            "no plan was given",
            "name its file, or pipe it in: daicho plan submit FILE",
        ));
    }
    let file = file.unwrap_or("-".into());
    let text = context.read_file(&file)?;
    let seat = context.seat(Anonymous::Ask)?;
    let is_yaml = file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
    let plan = dialects::read_plan(&text, is_yaml, &Zone::of(&seat.team))?;
    context.perform(&seat, Scope::Work, |ctx| plans::submit(ctx, plan, &run, reviewer.as_deref()))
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

pub fn verdict(context: &mut Context<'_>, args: VerdictArgs) -> Result<()> {
    let content = Content {
        comments: remarks(context, args.comment)?,
        suggestions: remarks(context, args.suggestion)?,
        ..Content::NONE
    };
    let answer = Answer { verdict: args.verdict, content, label: None, original_at: None };
    context.act(|ctx| verdicts::give(ctx, &args.id, answer))
}
