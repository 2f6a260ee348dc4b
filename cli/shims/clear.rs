//! BANK's `senior_clear_junior.sh` and `senior_reset_report.sh`.

use super::flags::help_if_asked;
use super::{caller, reach};
use crate::app::caller::Caller;
use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use daicho_adapters::sync::Scope;
use daicho_adapters::{dialects, tmux};
use daicho_journal::{AgentId, Role, Seq};
use daicho_projections::delivery::resets::{self, Progress};
use daicho_projections::team::roster;
use daicho_projections::{DecisionContext, Slot, intake};
use std::time::{Duration, Instant};

const CLEAR: &str = "Usage: senior_clear_junior.sh PANE MESSAGE [JUNIOR_NUMBER]
Resets the junior's context once it is idle, then types MESSAGE. With a number, its task file is reset first.
It waits for DAICHO_CLEAR_TIMEOUT seconds (45 by default), and then cancels both.";
const RESET: &str = "Usage: senior_reset_report.sh JUNIOR_NUMBER";

const PANE_MAP: &str = ".claude/runtime/agent-pane-map.tsv";
const POLL: Duration = Duration::from_millis(50);

fn numbered(caller: &Caller, number: &str, folder: &str) -> Result<AgentId> {
    let junior = caller
        .team
        .with_role(Role::Worker)
        .find(|name| name.as_str().trim_start_matches(|c: char| !c.is_ascii_digit()) == number);
    let junior = junior.filter(|_| !number.is_empty()).ok_or_else(|| {
        CommandError::input("usage", format!("there is no junior number {number:?}"), "give its number, such as 1")
    })?;
    if !caller.workspace.root.join(folder).is_dir() {
        return Err(CommandError::failed(
            "io",
            format!("{folder} is missing"),
            "`daicho rebuild` brings the files back",
        ));
    }
    Ok(junior.clone())
}

/// The agent in a pane, by the pane's own tag, else by the launcher's map.
fn occupant(caller: &Caller, pane: &str) -> Result<AgentId> {
    let mapped = || {
        let map = std::fs::read_to_string(caller.workspace.root.join(PANE_MAP)).ok()?;
        map.lines()
            .find_map(|line| line.split_once([' ', '\t']).filter(|(id, _)| *id == pane))
            .map(|(_, name)| name.trim().to_owned())
    };
    let unknown = || {
        CommandError::failed(
            "no_pane",
            format!("no agent is known to be in pane {pane}"),
            "add the junior's number as a third argument",
        )
    };
    Ok(roster::find(&caller.team, &tmux::agent_of_pane(&caller.workspace, pane).or_else(mapped).ok_or_else(unknown)?)?)
}

fn empty_slot(context: &Context<'_>, caller: &Caller, slot: &Slot) -> Result<()> {
    let vacate = |ctx: &mut DecisionContext<'_>| {
        intake::vacate(ctx, slot);
        Ok(())
    };
    context.commit(caller, Scope::Work, vacate).map(drop)
}

/// Waits for a reset and its follow-up. When time is up it is cancelled, as a late one would wipe the next task.
fn await_reset(
    context: &Context<'_>,
    caller: &Caller,
    junior: &AgentId,
    reset: Seq,
    timeout: Duration,
) -> Result<Progress> {
    let start = Instant::now();
    loop {
        let mut progress = caller.workspace.engine.read(|state, _| resets::progress(state, junior, reset))?;
        if matches!(progress, Progress::Done | Progress::Cancelled) {
            return Ok(progress);
        }
        if start.elapsed() >= timeout {
            context.execute(caller, |ctx| {
                progress = resets::cancel(ctx, junior, reset);
                Ok(())
            })?;
            return Ok(progress);
        }
        std::thread::sleep(POLL);
    }
}

pub fn junior(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    help_if_asked(arguments, CLEAR)?;
    let (pane, message, number) = match arguments {
        [pane, message] if !pane.is_empty() && !message.trim().is_empty() => (pane, message, None),
        [pane, message, number] if !pane.is_empty() && !message.trim().is_empty() => (pane, message, Some(number)),
        [] | [_] | [_, _] => return Err(CommandError::failed("usage", "PANE and MESSAGE are required", CLEAR)),
        _ => {
            return Err(CommandError::input("usage", "the arguments are PANE, MESSAGE and the junior's number", CLEAR));
        }
    };
    let timeout = std::env::var("DAICHO_CLEAR_TIMEOUT").map_or(Some(45.0), |seconds| seconds.parse().ok());
    let timeout = timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let timeout = timeout
        .ok_or_else(|| CommandError::input("usage", "DAICHO_CLEAR_TIMEOUT is not a number of seconds", CLEAR))?;
    let caller = caller(context, Role::Lead)?;
    let junior = number.map_or_else(|| occupant(&caller, pane), |number| numbered(&caller, number, "queue/tasks"))?;
    if let Some(other) = tmux::agent_of_pane(&caller.workspace, pane).filter(|other| other != junior.as_str()) {
        return Err(CommandError::input(
            "usage",
            format!("pane {pane} is {other}'s, not {junior}'s"),
            "check the pane and the number",
        ));
    }
    if number.is_some() {
        empty_slot(context, &caller, &Slot::Task(junior.clone()))?;
    }
    let given_up = |why: String| {
        let message = format!(
            "{junior} was not cleared: {why}. The reset and its message are cancelled and will not be sent later"
        );
        CommandError::failed("not_cleared", message, "run the script again once that has changed")
    };
    reach(&caller, &junior).map_err(given_up)?;
    let mut reset = Seq::default();
    context.commit(&caller, Scope::Work, |ctx| {
        resets::request_within(ctx, &junior, message, timeout).map(|seq| reset = seq)
    })?;
    match await_reset(context, &caller, &junior, reset, timeout)? {
        Progress::Done => context.confirm(&format!("cleared {junior} (pane {pane}) and sent the message")),
        Progress::Cleared => {
            context.confirm(&format!("cleared {junior} (pane {pane}); the message is queued until it is idle"))
        }
        Progress::Waiting | Progress::Cancelled => {
            Err(given_up(format!("timed out, as its pane was not idle within {} s", timeout.as_secs_f64())))
        }
    }
}

pub fn report(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    help_if_asked(arguments, RESET)?;
    let [number] = arguments else {
        return Err(CommandError::input("usage", "the junior's number is required", RESET));
    };
    let caller = caller(context, Role::Lead)?;
    let slot = Slot::Report(numbered(&caller, number, "queue/reports")?);
    empty_slot(context, &caller, &slot)?;
    context.confirm(&format!("reset {}", dialects::path(&caller.team, &slot).unwrap_or_default()))
}
