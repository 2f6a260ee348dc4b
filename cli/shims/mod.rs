//! The teams' own scripts, reimplemented. Each keeps its flags, messages and exit codes.

mod bank;
mod clear;
mod flags;
mod shogun;
mod tanebi;

use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::Result;
use crate::app::identity;
use crate::output::terminal;
use daicho_adapters::Workspace;
use daicho_adapters::agents::install::shims::Script;
use daicho_adapters::notifier::{self, Presence};
use daicho_journal::{Actor, AgentId, Fact, Role, Team, Via};
use daicho_projections::team::roster;
use daicho_replay::Receipt;
use std::env;

/// The agent that runs the script, if that is known.
fn runner(workspace: &Workspace, team: &Team) -> Option<AgentId> {
    // Unless `daicho up` launched it, Codex runs commands in a daemon that has the environment of its first pane.
    if env::var_os("CODEX_THREAD_ID").is_some() && env::var_os("DAICHO_AGENT").is_none() {
        return None;
    }
    roster::find(team, &identity::known_agent(workspace, team)?.0).ok()
}

/// A step is credited to whoever runs the script, and to `presumed` only when nothing says who that is.
fn caller_or(context: &Context<'_>, presumed: impl FnOnce(&Team) -> AgentId) -> Result<Caller> {
    let workspace = context.workspace()?;
    let team = workspace.team()?;
    let name = runner(&workspace, &team).unwrap_or_else(|| presumed(&team));
    Ok(Caller { actor: Actor::new(name, Via::Shim), workspace, team })
}

/// The caller of a script that the team's instructions give to `role`.
fn caller(context: &Context<'_>, role: Role) -> Result<Caller> {
    caller_or(context, |team| team.first(role))
}

fn warn_about_rules(receipt: &Receipt) {
    for event in &receipt.events {
        if let Fact::RuleWarned { rule, .. } = &event.fact {
            terminal::remark(&format!("WARNING ({rule}): {}", event.content.headline()));
        }
    }
}

/// Starts the notifier if need be. An error says why `agent` cannot be woken for now.
fn reach(caller: &Caller, agent: &AgentId) -> std::result::Result<(), String> {
    match notifier::ensure_running(&caller.workspace) {
        Presence::Unavailable(cause) => Err(format!(
            "no notifier runs and none could be started ({cause}); start one in tmux: daicho notify --detach"
        )),
        _ if !notifier::has_pane(&caller.workspace, agent) => Err(format!("no pane is tagged as {agent}'s")),
        Presence::Running | Presence::Started => Ok(()),
    }
}

pub fn run(context: &mut Context<'_>, script: Script, arguments: &[String]) -> Result<()> {
    match script {
        Script::SubmitPlan => bank::submit_plan(context, arguments),
        Script::Finalize => bank::finalize(context, arguments),
        Script::ClearJunior => clear::junior(context, arguments),
        Script::ResetReport => clear::report(context, arguments),
        Script::InboxWrite => shogun::write(context, arguments),
        Script::InboxWatcher => shogun::watch(context, arguments),
        Script::StopHook => shogun::stop_hook(context),
        Script::NewRun => tanebi::new_run(context, arguments),
        Script::Evolve => tanebi::evolve(context, arguments),
        Script::Trust => tanebi::trust(context, arguments),
    }
}
