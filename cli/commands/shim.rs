//! `shim`: what the wrappers of `install shims` run.

use crate::app::context::Context;
use crate::app::error::{CommandError, ErrorKind, Result};
use crate::output::terminal;
use crate::shims;
use daicho_adapters::agents::install::shims::Script;
use std::ffi::OsString;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = str::parse::<Script>)]
    script: Script,
    arguments: Vec<OsString>,
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    context.spelling.name = args.script.into_str().rsplit('/').next().unwrap_or_default().into();
    let texts: std::result::Result<Vec<String>, _> = args.arguments.into_iter().map(OsString::into_string).collect();
    let texts = texts.map_err(|_| {
        CommandError::input("invalid_utf8", "an argument is not valid UTF-8", "convert it to UTF-8 first")
    });
    let outcome = texts.and_then(|arguments| shims::run(context, args.script, &arguments));
    outcome.map_err(|failure| {
        if failure.kind == ErrorKind::EarlyExit {
            return failure;
        }
        terminal::remark(format!("ERROR: {}\n{}", failure.message, failure.hint).trim_end());
        CommandError::silent(match args.script {
            Script::SubmitPlan | Script::Finalize | Script::ClearJunior | Script::ResetReport => failure.kind,
            // These scripts have one exit code for every error.
            Script::InboxWrite | Script::InboxWatcher | Script::NewRun | Script::Evolve | Script::Trust => {
                ErrorKind::Failed
            }
            // Any other exit code would keep the agent from stopping.
            Script::StopHook => ErrorKind::EarlyExit,
        })
    })
}
