//! `completions`.

use crate::app::context::Context;
use crate::app::error::Result;
use crate::args::Cli;
use clap::CommandFactory;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    // The generator panics if it cannot write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "daicho", &mut script);
    context.write_raw(&script)
}
