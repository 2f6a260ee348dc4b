//! `code …`.

mod clean;
mod sync;
mod verify;

use crate::app::context::Context;
use crate::app::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Prepare worktrees, run checks and land approved changes, until nothing is left to do
    Sync,
    /// Check that daicho landed each commit of a range, with passing checks and an independent ok
    Verify(verify::Args),
    /// Remove the worktrees that are not in use and have no unlanded work
    Clean,
}

pub fn run(context: &mut Context<'_>, action: Action) -> Result<()> {
    match action {
        Action::Sync => sync::run(context),
        Action::Verify(args) => verify::run(context, args),
        Action::Clean => clean::run(context),
    }
}
