//! `scores`: the record behind fitness.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::moments;
use crate::app::views::scores::ScoresView;
use daicho_projections::personas::scores::ScoreKey;

#[derive(clap::Args)]
pub struct Args {
    /// What each row is about
    #[arg(long, value_name = "agent|model|reviewer", default_value = "agent", value_parser = str::parse::<ScoreKey>)]
    by: ScoreKey,
    /// Only the tasks of this domain
    #[arg(long, value_name = "D")]
    domain: Option<String>,
    /// As they were at an event or a time
    #[arg(long, value_name = "SEQ|TIME")]
    at: Option<String>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let workspace = context.workspace()?;
    let at = args.at.map(|at| moments::locate(&workspace, &at)).transpose()?;
    let (scores, ledger) = (workspace.engine.scores(at)?, workspace.engine.ledger(at)?);
    context.print(&ScoresView::of(&scores, &ledger, args.by, args.domain.as_deref().map(str::trim)))
}
