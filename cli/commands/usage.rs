//! `usage`: tokens and their cost.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::moments;
use crate::app::views::usage::UsageTable;
use daicho_projections::Zone;
use daicho_projections::usage::summary::{Grouping, Selection};
use daicho_projections::work::runs;

#[derive(clap::Args)]
pub struct Args {
    /// What each row is for
    #[arg(long, value_name = "agent|task|run|model|day", default_value = "agent", value_parser = str::parse::<Grouping>)]
    by: Grouping,
    /// Only what was spent on this run
    #[arg(long)]
    run: Option<String>,
    /// Only what was spent at this time or later: 12h, yesterday, a date, or RFC 3339
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let caller = context.read_only()?;
    let since = args.since.map(|text| moments::time(&text, &Zone::of(&caller.team), false)).transpose()?;
    let run = caller.read(|state| args.run.map(|typed| runs::find(state, &typed)).transpose())??.map(|run| run.id);
    caller.sync_files_and_tokens();
    let summary = caller.workspace.engine.usage(args.by, &Selection { run, since })?;
    context.print(&caller.read(|state| UsageTable::of(state, &caller.team, args.by, summary))?)
}
