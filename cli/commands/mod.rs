//! The commands: one module for each, named after it.

pub mod accept_loss;
pub mod agent;
pub mod answer;
pub mod ask;
pub mod check;
pub mod checkpoint;
pub mod code;
pub mod completions;
pub mod config;
pub mod declare;
pub mod demo;
pub mod doctor;
pub mod down;
pub mod evidence;
pub mod export;
pub mod handoff;
pub mod hook;
pub mod inbox;
pub mod init;
pub mod install;
pub mod log;
pub mod mcp;
pub mod next;
pub mod notify;
pub mod pane;
pub mod pause;
pub mod persona;
pub mod plan;
pub mod playbook;
pub mod prompt;
pub mod rebuild;
pub mod redact;
pub mod replay;
pub mod report;
pub mod restore;
pub mod run;
pub mod scores;
pub mod send;
pub mod serve;
pub mod shim;
pub mod status;
pub mod sync;
pub mod task;
pub mod up;
pub mod usage;
pub mod verdict;
pub mod verify;
pub mod warning;
pub mod why;

use crate::app::context::Context;
use crate::app::error::Result;
use crate::args::Command;

pub fn run(context: &mut Context<'_>, command: Command) -> Result<()> {
    context.require_cli_permission()?;
    match command {
        Command::Init(args) => init::run(context, args),
        Command::Config(action) => config::run(context, action),
        Command::Send(args) => send::run(context, args),
        Command::Ask(args) => ask::run(context, args),
        Command::Answer(args) => answer::run(context, args),
        Command::Inbox(args) => inbox::run(context, args),
        Command::Next(args) => next::run(context, args),
        Command::Status(args) => status::run(context, args),
        Command::Run(action) => run::run(context, action),
        Command::Plan(action) => plan::run(context, action),
        Command::Task(action) => task::run(context, action),
        Command::Code(action) => code::run(context, action),
        Command::Verdict(args) => verdict::run(context, args),
        Command::Declare(args) => declare::run(context, args),
        Command::Handoff(args) => handoff::run(context, args),
        Command::Check(args) => check::run(context, args),
        Command::Playbook(action) => playbook::run(context, action),
        Command::Evidence(action) => evidence::run(context, action),
        Command::Warning(action) => warning::run(context, action),
        Command::Persona(action) => persona::run(context, action),
        Command::Prompt(args) => prompt::run(context, args),
        Command::Replay(args) => replay::run(context, args),
        Command::Scores(args) => scores::run(context, args),
        Command::Usage(args) => usage::run(context, args),
        Command::Log(args) => log::run(context, args),
        Command::Why(args) => why::run(context, args),
        Command::Serve(args) => serve::run(context, args),
        Command::Report(args) => report::run(context, args),
        Command::Sync => sync::run(context),
        Command::Rebuild(args) => rebuild::run(context, args),
        Command::Export => export::run(context),
        Command::Restore(args) => restore::run(context, args),
        Command::Verify(args) => verify::run(context, args),
        Command::Checkpoint(args) => checkpoint::run(context, args),
        Command::AcceptLoss(args) => accept_loss::run(context, args),
        Command::Redact(args) => redact::run(context, args),
        Command::Up(args) => up::run(context, args),
        Command::Down => down::run(context),
        Command::Pause(args) => pause::pause(context, args),
        Command::Resume(args) => pause::resume(context, args),
        Command::Notify(args) => notify::run(context, args),
        Command::Agent(action) => agent::run(context, action),
        Command::Pane(action) => pane::run(context, action),
        Command::Install(action) => install::run(context, action),
        Command::Shim(args) => shim::run(context, args),
        Command::Hook(args) => hook::run(context, args),
        Command::Mcp => mcp::run(context),
        Command::Doctor => doctor::run(context),
        Command::Demo(args) => demo::run(context, args),
        Command::Completions(args) => completions::run(context, args),
    }
}
