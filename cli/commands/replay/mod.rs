//! `replay`: fitness recomputed from the events.

mod rules;

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::moments;
use crate::app::views::replay::{self, ReplayView, weights};
use crate::output::terminal;
use daicho_journal::{Decimal, Grader, Terms};
use daicho_projections::personas::settings;

#[derive(clap::Args)]
pub struct Args {
    /// As it was at an event or a time
    #[arg(long, value_name = "SEQ|TIME")]
    at: Option<String>,
    /// Instead, list the past events that the rules in daicho.yaml would refuse, even if it is not applied yet
    #[arg(long, conflicts_with_all = ["weights", "window", "quality"])]
    rules: bool,
    /// The weights of quality, completion, efficiency and growth [default: as recorded]
    #[arg(long, value_name = "Q,C,E,G", allow_hyphen_values = true, value_parser = weights)]
    weights: Option<Terms<Decimal>>,
    /// How many of the latest results count; 0 is all [default: as recorded]
    #[arg(long, value_name = "N")]
    window: Option<u32>,
    /// With `reviewed`, a failed check, a verdict or a reopening overrides the worker's own grade; with `self` it does not [default: as recorded]
    #[arg(long, value_name = "self|reviewed", value_parser = str::parse::<Grader>)]
    quality: Option<Grader>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let workspace = context.workspace()?;
    let at = args.at.map(|at| moments::locate(&workspace, &at)).transpose()?;
    if args.rules {
        return rules::run(context, &workspace, at);
    }
    args.weights.and_then(settings::imbalance).inspect(|cause| terminal::warn(cause));
    let changes = replay::changes(args.weights, args.window, args.quality);
    context.print(&ReplayView::of(&workspace.engine.fitness_replay(at)?, &changes))
}
