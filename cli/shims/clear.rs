//! BANK's `senior_clear_junior.sh` and `senior_reset_report.sh`.

use super::flags::help_if_asked;
use super::{reach, seat};
use crate::app::context::{Caller, Context};
use crate::app::error::{CommandError, Result};
use daicho_adapters::sync::Scope;
use daicho_adapters::{dialects, tmux};
use daicho_journal::{AgentId, Role, Seq};
use daicho_projections::resets::{self, Progress};
use daicho_projections::slots::Slot;
use daicho_projections::{intake, roster};
use serde_json::Value;
use std::time::{Duration, Instant};

const CLEAR: &str = "Usage: senior_clear_junior.sh PANE MESSAGE [JUNIOR_NUMBER]
Resets the junior's context once it is idle, then types MESSAGE. With a number, its task file is reset first.
It waits for DAICHO_CLEAR_TIMEOUT seconds (45 by default), and then cancels both.";
const RESET: &str = "Usage: senior_reset_report.sh JUNIOR_NUMBER";

const PANE_MAP: &str = ".claude/runtime/agent-pane-map.tsv";
const POLL: Duration = Duration::from_millis(50);

fn numbered(seat: &Caller, number: &str, folder: &str) -> Result<AgentId> {
    let junior = seat
        .team
        .with_role(Role::Worker)
        .find(|name| name.as_str().trim_start_matches(|c: char| !c.is_ascii_digit()) == number);
    let junior = junior.filter(|_| !number.is_empty()).ok_or_else(|| {
        CommandError::input("usage", format!("there is no junior number {number:?}"), "give its number, such as 1")
    })?;
    if !seat.workspace.root.join(folder).is_dir() {
        return Err(CommandError::failed(
            "io",
            format!("{folder} is missing"),
            "`daicho rebuild` brings the files back",
        ));
    }
    Ok(junior.clone())
}

/// The agent in a pane, by the pane's own tag, else by the launcher's map.
fn occupant(seat: &Caller, pane: &str) -> Result<AgentId> {
    let mapped = || {
        let map = std::fs::read_to_string(seat.workspace.root.join(PANE_MAP)).ok()?;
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
    Ok(roster::find(&seat.team, &tmux::agent_of_pane(&seat.workspace, pane).or_else(mapped).ok_or_else(unknown)?)?)
}

fn empty_slot(context: &Context<'_>, seat: &Caller, slot: &Slot) -> Result<()> {
    let vacate = |ctx: &mut daicho_projections::DecisionContext<'_>| {
        intake::vacate(ctx, slot);
        Ok(())
    };
    seat.with_synced_files(Scope::Work, || context.execute(seat, vacate)).map(drop)
}

/// Waits for a reset and its follow-up. When time is up it is called off, as a late one would wipe the next task.
fn await_reset(
    context: &Context<'_>,
    seat: &Caller,
    junior: &AgentId,
    reset: Seq,
    patience: Duration,
) -> Result<Progress> {
    let start = Instant::now();
    loop {
        let mut progress = seat.workspace.engine.read(|state, _| resets::progress(state, junior, reset))?;
        if matches!(progress, Progress::Done | Progress::Cancelled) {
            return Ok(progress);
        }
        if start.elapsed() >= patience {
            context.execute(seat, |ctx| {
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
    let patience = std::env::var("DAICHO_CLEAR_TIMEOUT").map_or(Some(45.0), |seconds| seconds.parse().ok());
    let patience = patience.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let patience = patience
        .ok_or_else(|| CommandError::input("usage", "DAICHO_CLEAR_TIMEOUT is not a number of seconds", CLEAR))?;
    let seat = seat(context, Role::Lead)?;
    let junior = number.map_or_else(|| occupant(&seat, pane), |number| numbered(&seat, number, "queue/tasks"))?;
    if let Some(other) = tmux::agent_of_pane(&seat.workspace, pane).filter(|other| other != junior.as_str()) {
        return Err(CommandError::input(
            "usage",
            format!("pane {pane} is {other}'s, not {junior}'s"),
            "check the pane and the number",
        ));
    }
    if number.is_some() {
        empty_slot(context, &seat, &Slot::Task(junior.clone()))?;
    }
    let given_up = |why: String| {
        let message = format!(
            "{junior} was not cleared: {why}. The reset and its message are cancelled and will not be sent later"
        );
        CommandError::failed("not_cleared", message, "run the script again once that has changed")
    };
    reach(&seat, &junior).map_err(given_up)?;
    let mut reset = Seq::default();
    seat.with_synced_files(Scope::Work, || {
        context.execute(&seat, |ctx| resets::request_within(ctx, &junior, message, patience).map(|seq| reset = seq))
    })?;
    match await_reset(context, &seat, &junior, reset, patience)? {
        Progress::Done => context.reply(&format!("cleared {junior} (pane {pane}) and sent the message"), Value::Null),
        Progress::Cleared => context
            .reply(&format!("cleared {junior} (pane {pane}); the message is queued until it is idle"), Value::Null),
        Progress::Waiting | Progress::Cancelled => {
            Err(given_up(format!("timed out, as its pane was not idle within {} s", patience.as_secs_f64())))
        }
    }
}

pub fn report(context: &mut Context<'_>, arguments: &[String]) -> Result<()> {
    help_if_asked(arguments, RESET)?;
    let [number] = arguments else {
        return Err(CommandError::input("usage", "the junior's number is required", RESET));
    };
    let seat = seat(context, Role::Lead)?;
    let slot = Slot::Report(numbered(&seat, number, "queue/reports")?);
    empty_slot(context, &seat, &slot)?;
    context.reply(&format!("reset {}", dialects::path(&seat.team, &slot).unwrap_or_default()), Value::Null)
}
