//! `shim`: what the wrappers run. Each script keeps its own flags, messages and exit codes.

mod bank;
mod clear;
mod flags;
mod shogun;
mod tanebi;

use crate::app::context::{Caller, Context};
use crate::app::error::{CommandError, ErrorKind, Result};
use crate::output::terminal;
use daicho_adapters::agents::install::shims::Script;
use daicho_adapters::notifier::{self, Presence};
use daicho_journal::{Actor, AgentId, Fact, Role, Via};
use daicho_replay::Receipt;
use std::ffi::OsString;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = str::parse::<Script>)]
    script: Script,
    arguments: Vec<OsString>,
}

/// A wrapper speaks for its script's role, whatever the environment says: old launchers let two panes share one.
fn seat(context: &Context<'_>, role: Role) -> Result<Caller> {
    let workspace = context.workspace()?;
    let team = workspace.team()?;
    Ok(Caller { actor: Actor::new(team.first(role), Via::Shim), workspace, team })
}

fn remark_on_rules(receipt: &Receipt) {
    for event in &receipt.events {
        if let Fact::RuleWarned { rule, .. } = &event.fact {
            terminal::remark(&format!("WARNING ({rule}): {}", event.content.headline()));
        }
    }
}

/// Starts the notifier if need be. An error says why `agent` cannot be woken for now.
fn reach(seat: &Caller, agent: &AgentId) -> std::result::Result<(), String> {
    match notifier::ensure_running(&seat.workspace) {
        Presence::Unavailable(cause) => Err(format!(
            "no notifier runs and none could be started ({cause}); start one in tmux: daicho notify --detach"
        )),
        _ if !notifier::has_pane(&seat.workspace, agent) => Err(format!("no pane is tagged as {agent}'s")),
        Presence::Running | Presence::Started => Ok(()),
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    context.spelling.name = args.script.as_str().rsplit('/').next().unwrap_or_default().into();
    let texts: std::result::Result<Vec<String>, _> = args.arguments.into_iter().map(OsString::into_string).collect();
    let texts = texts.map_err(|_| {
        CommandError::input("invalid_utf8", "an argument is not valid UTF-8", "convert it to UTF-8 first")
    });
    let outcome = texts.and_then(|arguments| match args.script {
        Script::SubmitPlan => bank::submit_plan(context, &arguments),
        Script::Finalize => bank::finalize(context, &arguments),
        Script::ClearJunior => clear::junior(context, &arguments),
        Script::ResetReport => clear::report(context, &arguments),
        Script::InboxWrite => shogun::write(context, &arguments),
        Script::InboxWatcher => shogun::watch(context, &arguments),
        Script::StopHook => shogun::stop_hook(context),
        Script::NewRun => tanebi::new_run(context, &arguments),
        Script::Evolve => tanebi::evolve(context, &arguments),
        Script::Trust => tanebi::trust(context, &arguments),
    });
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
