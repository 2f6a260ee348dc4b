//! `plan submit`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity::Anonymous;
use daicho_adapters::dialects;
use daicho_adapters::sync::Scope;
use daicho_projections::{Zone, review};
use std::io::IsTerminal;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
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

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    let Action::Submit { file, run, reviewer } = action;
    if file.is_none() && std::io::stdin().is_terminal() {
        return Err(CommandError::input(
            "usage",
            "no plan was given",
            "name its file, or pipe it in: daicho plan submit FILE",
        ));
    }
    let file = file.unwrap_or("-".into());
    let text = context.read_file(&file)?;
    let caller = context.caller(Anonymous::Ask)?;
    let is_yaml = file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
    let plan = dialects::read_plan(&text, is_yaml, &Zone::of(&caller.team))?;
    context.perform(&caller, Scope::Work, |ctx| review::submit_plan(ctx, plan, &run, reviewer.as_deref()))
}
