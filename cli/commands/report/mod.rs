//! `report`: a digest in Markdown, or the audit page as one file.

mod html;

use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::moments;
use crate::app::views::digest::DigestView;
use daicho_projections::Zone;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The run [default: the latest]
    #[arg(long, conflicts_with_all = ["html", "last"])]
    run: Option<String>,
    /// Every run that was open at this time or later: 12h, yesterday, a date, or RFC 3339
    #[arg(long, value_name = "TIME", conflicts_with_all = ["html", "last"])]
    since: Option<String>,
    /// Write the audit page to this file instead; `-` is standard output
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// How many of the latest events the page holds
    #[arg(long, value_name = "N", requires = "html", default_value_t = 5000, value_parser = clap::value_parser!(u64).range(1..))]
    last: u64,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    if let Some(file) = &args.html {
        return html::run(context, file, args.last);
    }
    let caller = context.read_only()?;
    let since = args.since.map(|text| moments::time(&text, &Zone::of(&caller.team), false)).transpose()?;
    caller.sync_files_and_tokens();
    context.print(&DigestView::of(&caller.workspace.engine, &caller.team, args.run.as_deref(), since)?)
}
