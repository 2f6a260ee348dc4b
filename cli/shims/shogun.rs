//! shogun's `inbox_write.sh`, `inbox_watcher.sh` and `stop_hook_inbox.sh`.

use super::{caller, caller_or, warn_about_rules};
use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::identity;
use crate::commands::hook;
use crate::output::terminal;
use daicho_adapters::agents::install::shims::Script;
use daicho_adapters::agents::is_nested_cli;
use daicho_adapters::dialects::words;
use daicho_adapters::notifier::{self, Presence};
use daicho_adapters::sync::Scope;
use daicho_journal::{AgentId, Outcome, Role};
use daicho_projections::queries::activity;
use daicho_projections::team::roster;
use daicho_projections::{DecisionContext, messaging};
use std::time::Duration;

const WRITE: &str = "Usage: inbox_write.sh TARGET CONTENT [TYPE [FROM]]";
const WATCH: &str = "Usage: inbox_watcher.sh AGENT PANE [CLI]";
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// One version of the script forbids it and the other, known by its default type, does not.
fn may_write_to_self(caller: &Caller) -> bool {
    std::fs::read_to_string(Script::InboxWrite.original(&caller.workspace.root))
        .is_ok_and(|script| script.contains(":-wake_up"))
}

pub fn write(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let argument = |index: usize, default| {
        arguments.get(index).map(String::as_str).or(default).filter(|text: &&str| !text.is_empty())
    };
    let given = (argument(0, None), argument(1, None), argument(2, Some("wake_up")), argument(3, Some("unknown")));
    let (Some(target), Some(text), Some(kind), Some(from)) = given else {
        return Err(CommandError::input("usage", "an argument is missing or empty", WRITE));
    };
    let sender = words::id::<AgentId>(from).filter(|name| !name.is_system());
    let sender = sender.ok_or_else(|| CommandError::input("usage", format!("{from:?} cannot be a sender"), WRITE))?;
    let caller = caller_or(context, |_| sender.clone())?;
    if from == target && !may_write_to_self(&caller) {
        return Err(CommandError::input(
            "usage",
            format!("{from} is both TARGET and FROM"),
            "FROM is your own name, and TARGET another's",
        ));
    }
    let own = Scope::WrittenBy(&caller.actor.name);
    warn_about_rules(&context.commit(&caller, own, |ctx| messaging::send(ctx, target, kind, text))?);
    if arguments.len() > 3 && caller.actor.name != sender {
        terminal::remark(&format!("WARNING: you are {0}, so the message is from {0}, not {from}", caller.actor.name));
    }
    if let Presence::Unavailable(cause) = notifier::ensure_running(&caller.workspace) {
        terminal::remark(&format!(
            "The message is stored and its wake-up is queued: no notifier runs ({cause}). Start one in tmux: daicho notify --detach"
        ));
    }
    caller.workspace.engine.leave_untidy();
    Ok(())
}

/// Stays alive, or its supervisor would start it again and again, and keeps the one notifier running.
pub fn watch(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    let [agent, _pane, ..] = arguments else {
        return Err(CommandError::input("usage", "AGENT and PANE are required", WATCH));
    };
    let (workspace, mut last) = (context.workspace()?, None);
    while workspace.journal().exists() {
        let trouble = match notifier::ensure_running(&workspace) {
            Presence::Unavailable(cause) => Some(cause),
            Presence::Running | Presence::Started => None,
        };
        if last.as_ref() != Some(&trouble) {
            terminal::remark(&match &trouble {
                Some(cause) => format!("{agent}: wake-ups stay queued until a notifier can start: {cause}"),
                None => format!("{agent}: daicho's notifier wakes this agent"),
            });
        }
        last = Some(trouble);
        std::thread::sleep(CHECK_EVERY);
    }
    Ok(())
}

/// Tells the lead when a worker stops on words of success or failure and has told nobody itself.
fn relay_last_words(context: &Context<'_>, caller: &Caller, last_message: &str) -> Result<()> {
    let Some(outcome) = words::last_words(last_message) else { return Ok(()) };
    let kind = if outcome == Outcome::Done { "report_completed" } else { "error_report" };
    let decide = |ctx: &mut DecisionContext<'_>| {
        if activity::has_spoken_since_asked(&ctx.state, &ctx.actor.name) {
            return Ok(());
        }
        let text = ctx.say(&format!("script-{kind}"), &[("agent", &ctx.me())]);
        messaging::send(ctx, ctx.team.first(Role::Lead).as_str(), kind, &text)
    };
    context.commit(caller, Scope::WrittenBy(&caller.actor.name), decide).map(drop)
}

pub fn stop_hook(context: &mut Context<'_>) -> Result<()> {
    let input = hook::hook_input();
    let mut caller = caller(context, Role::Lead)?;
    let agent = identity::known_agent(&caller.workspace, &caller.team)
        .and_then(|(name, _)| roster::find(&caller.team, &name).ok());
    let role = agent.as_ref().and_then(|agent| caller.team.agent(agent)).map(|agent| agent.role);
    let (Some(agent), Some(Role::Lead | Role::Reviewer | Role::Worker)) = (agent, role) else { return Ok(()) };
    if is_nested_cli(&caller.workspace, &agent, &input) {
        return Ok(());
    }
    caller.actor.name = agent;
    if role != Some(Role::Lead) {
        relay_last_words(context, &caller, input["last_assistant_message"].as_str().unwrap_or_default())?;
    }
    hook::stop(context, &input)
}
