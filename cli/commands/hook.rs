//! `hook`, which an agent CLI's hooks run.

use crate::app::caller::meet_deadlines;
use crate::app::context::Context;
use crate::app::data;
use crate::app::error::{CommandError, Result};
use crate::app::identity;
use crate::output::terminal;
use daicho_adapters::agents::{HookEvent, HookFormat, HookReply, Profiles, answer_hook, is_nested_cli, note_turn};
use daicho_adapters::sync::{Files, Scope};
use daicho_projections::delivery;
use daicho_projections::team::roster;
use serde_json::Value;
use std::io::{self, IsTerminal};

#[derive(clap::Args)]
pub struct Args {
    /// start, prompt or stop [default: the event that standard input describes]
    event: Option<String>,
    /// The CLI that calls, which decides the form of the answer [default: Claude Code's form]
    #[arg(long, value_name = "NAME")]
    cli: Option<String>,
}

/// Only the first value is read, so a caller that keeps the pipe open holds nothing up.
pub fn hook_input() -> Value {
    let input = io::Read::take(io::stdin(), daicho_adapters::sys::limits::TEXT);
    let first = || serde_json::Deserializer::from_reader(io::BufReader::new(input)).into_iter::<Value>().next()?.ok();
    if io::stdin().is_terminal() { None } else { first() }.unwrap_or_default()
}

fn answer(context: &Context<'_>, args: &Args, input: &Value) -> Result<HookReply> {
    let event = match &args.event {
        Some(name) => Some(name.to_lowercase().parse().map_err(|cause| CommandError::input("usage", cause, ""))?),
        None => HookEvent::of_input(input),
    };
    // Settings are shared with sessions that are no part of a team, and those must notice nothing.
    let (Some(event), Ok(workspace)) = (event, context.workspace()) else { return Ok(HookReply::Nothing) };
    let team = workspace.team()?;
    let known = identity::known_agent(&workspace, &team).map(|(name, _)| name);
    let Some(name) = known.or(context.globals.actor.clone()) else { return Ok(HookReply::Nothing) };
    let agent = roster::find(&team, &name)?;
    if is_nested_cli(&workspace, &agent, input) {
        return Ok(HookReply::Nothing);
    }
    let profiles = args.cli.as_ref().map(|_| Profiles::of(data::CATALOG, &team)).transpose()?;
    let format = |cli: &str| Some(profiles.as_ref()?.get(cli).ok()?.hooks.as_ref()?.format);
    let running = workspace.engine.read(|state, _| delivery::running_cli(state, team.agent(&agent)?))?;
    let caller = args.cli.as_deref().and_then(format).unwrap_or(HookFormat::Claude);
    // Copilot may also run the hooks in Claude Code's settings, and must not be answered twice.
    if caller == HookFormat::Claude && running.and_then(|running| format(&running.cli)) == Some(HookFormat::Copilot) {
        return Ok(HookReply::Nothing);
    }
    note_turn(&workspace.private(), &agent, event, input);
    // Kimi heeds one objection in a row. A second would be recorded as told, and the wake-up be lost.
    if caller == HookFormat::Kimi && input["stop_hook_active"] == true {
        return Ok(HookReply::Nothing);
    }
    if event != HookEvent::Prompt {
        // The agent may have met what it owes by editing a file a moment ago.
        let mut files = Files::new(&workspace, team);
        files.import_edits(Scope::Work);
        meet_deadlines(&workspace);
        files.publish();
    }
    Ok(answer_hook(&workspace, &agent, event, caller)?)
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    respond(context, &args, &hook_input())
}

/// A stop hook that answers in Claude Code's form.
pub fn stop(context: &mut Context<'_>, input: &Value) -> Result<()> {
    respond(context, &Args { event: Some(HookEvent::Stop.to_string()), cli: None }, input)
}

/// Whether this process was started as `daicho hook`, however wrong the rest of its arguments are.
pub fn is_hook_call() -> bool {
    let lenient = <crate::args::Cli as clap::CommandFactory>::command().ignore_errors(true).try_get_matches();
    lenient.is_ok_and(|matches| matches.subcommand_name() == Some("hook"))
}

/// Exit 2 keeps an agent going, so it is given only on purpose: whatever goes wrong ends in exit 0.
fn respond(context: &mut Context<'_>, args: &Args, input: &Value) -> Result<()> {
    // Copilot runs a hook at the top of the repository, which may be above the workspace.
    let folder = input["cwd"].as_str().map(std::path::PathBuf::from).filter(|folder| folder.is_dir());
    context.globals.directory = context.globals.directory.take().or(folder);
    match answer(context, args, input) {
        Ok(HookReply::Nothing) => {}
        Ok(HookReply::Print(text)) => drop(writeln!(context.out, "{text}").and_then(|()| context.out.flush())),
        Ok(HookReply::Object(text)) => {
            terminal::remark(&text);
            std::process::exit(2);
        }
        Err(failure) => terminal::remark(&format!("daicho hook: {}", failure.message)),
    }
    Ok(())
}
