//! The `daicho` program: arguments in, one line or one JSON value out. It holds no rule and no SQL.

mod app;
mod args;
mod commands;
mod mcp;
mod output;
mod shims;
mod web;

use app::context::Context;
use app::error::ErrorKind;
use app::view::View;
use output::{progress, terminal};
use std::io::{self, BufWriter};
use std::process::ExitCode;

fn main() -> ExitCode {
    daicho_adapters::outlive_size_limit();
    daicho_replay::report_progress_to(progress::show);
    let arguments: Vec<_> = std::env::args_os().collect();
    let json = arguments.iter().take_while(|argument| *argument != "--").any(|argument| argument == "--json");
    // Not locked, as the MCP server writes from another thread.
    let mut out = BufWriter::new(io::stdout());
    let outcome = args::parse(arguments).and_then(|invocation| {
        let mut context = Context::new(invocation.globals, invocation.spelling, &mut out);
        commands::run(&mut context, invocation.command)
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // To an agent CLI, a hook's exit 2 means "keep going", so not even a bad option may end in it.
        Err(failure) if failure.kind != ErrorKind::EarlyExit && commands::hook::is_hook_call() => {
            terminal::remark(&failure.view().text());
            ExitCode::SUCCESS
        }
        Err(failure) => failure.report(json, &mut out),
    }
}
