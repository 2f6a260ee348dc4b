//! `playbook …`.

mod archive;
mod review;
mod show;
mod verdict;

use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity::Anonymous;
use daicho_adapters::dialects::playbook::{Located, Playbook};
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Print a playbook's goal and phases. It needs no workspace
    Show {
        /// The playbook
        file: PathBuf,
    },
    /// Open a round of review, and print the reviewer's brief
    Review {
        /// The playbook
        file: PathBuf,
        /// Who reviews it [default: playbook_reviewer, else the team's reviewer]
        #[arg(long, value_name = "AGENT")]
        reviewer: Option<String>,
    },
    /// Give the verdict, by flags or as a PASS or FAIL document
    Verdict(verdict::Args),
    /// Move a playbook that has passed to the archive
    Archive {
        /// The playbook
        file: PathBuf,
    },
}

fn open(context: &mut Context<'_>, file: &Path) -> Result<(Caller, Located, Playbook)> {
    // daicho prints a playbook's path from the top of the checkout, wherever it is run.
    let from_top = || Some(Located::checkout(&context.workspace().ok()?, context.start()).ok()?.join(file));
    let from_top = if context.locate(file).exists() { None } else { from_top().filter(|path| path.exists()) };
    let file = from_top.as_deref().unwrap_or(file);
    // The command changes the file, so a repeat under the same key must not look like other arguments.
    let arguments = context.spelling.arguments.len();
    let playbook = Playbook::read(&context.read_file(file)?);
    context.spelling.arguments.truncate(arguments);
    let caller = context.caller(Anonymous::Ask)?;
    let located = Located::of(&caller.workspace, &context.locate(file))?;
    Ok((caller, located, playbook))
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Show { file } => show::run(context, &file),
        Action::Review { file, reviewer } => review::run(context, &file, reviewer.as_deref()),
        Action::Verdict(args) => verdict::run(context, args),
        Action::Archive { file } => archive::run(context, &file),
    }
}
