//! The commands, one module for each group.

pub mod agent;
pub mod archive;
pub mod check;
pub mod config;
pub mod cycle;
pub mod demo;
pub mod doctor;
pub mod down;
pub mod evidence;
pub mod files;
pub mod hook;
pub mod init;
pub mod install;
pub mod log;
pub mod mcp;
pub mod messages;
pub mod next;
pub mod notify;
pub mod pane;
pub mod personas;
pub mod playbooks;
pub mod prompt;
pub mod proof;
pub mod protocol;
pub mod redact;
pub mod replay;
pub mod report;
pub mod reviews;
pub mod runs;
pub mod serve;
pub mod status;
pub mod tasks;
pub mod up;
pub mod warnings;
pub mod why;

use crate::app::context::Context;
use crate::app::error::Result;
use crate::args::{Cli, Command};
use clap::CommandFactory;

pub fn run(context: &mut Context<'_>, command: Command) -> Result<()> {
    match command {
        Command::Init(args) => init::run(context, args),
        Command::Config(action) => config::run(context, action),
        Command::Send(args) => messages::send(context, args),
        Command::Inbox(args) => messages::inbox(context, args),
        Command::Next => next::run(context),
        Command::Status(args) => status::run(context, args),
        Command::Run(action) => runs::run(context, action),
        Command::Plan(action) => reviews::plan(context, action),
        Command::Task(action) => tasks::run(context, action),
        Command::Verdict(args) => reviews::verdict(context, args),
        Command::Declare(args) => protocol::declare(context, args),
        Command::Handoff(args) => protocol::handoff(context, args),
        Command::Check(args) => check::run(context, args),
        Command::Playbook(action) => playbooks::run(context, action),
        Command::Evidence(action) => evidence::run(context, action),
        Command::Warning(action) => warnings::run(context, action),
        Command::Persona(action) => personas::run(context, action),
        Command::Prompt(args) => prompt::run(context, args),
        Command::Replay(args) => replay::run(context, args),
        Command::Log(args) => log::run(context, args),
        Command::Why(args) => why::run(context, args),
        Command::Serve(args) => serve::run(context, args),
        Command::Report(args) => report::run(context, args),
        Command::Sync => files::sync(context),
        Command::Rebuild(args) => files::rebuild(context, args),
        Command::Export => archive::export(context),
        Command::Restore(args) => archive::restore(context, args),
        Command::Verify(args) => proof::verify(context, args),
        Command::Checkpoint(args) => proof::checkpoint(context, args),
        Command::Redact(args) => redact::run(context, args),
        Command::Up(args) => up::run(context, args),
        Command::Down => down::run(context),
        Command::Notify(args) => notify::run(context, args),
        Command::Agent(action) => agent::run(context, action),
        Command::Pane(action) => pane::run(context, action),
        Command::Install(action) => install::run(context, action),
        Command::Shim(args) => crate::shims::run(context, args),
        Command::Hook(args) => hook::run(context, args),
        Command::Mcp => mcp::run(context),
        Command::Doctor => doctor::run(context),
        Command::Demo(args) => demo::run(context, args),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, so it gets a buffer.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "daicho", &mut script);
            Ok(context.out.write_all(&script).and_then(|()| context.out.flush())?)
        }
    }
}
