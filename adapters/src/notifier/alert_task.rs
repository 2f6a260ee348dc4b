//! Runs `alert_command` for each new item of "Needs you". Each run has a thread, so one that hangs holds nothing up.

use super::{Shared, locked};
use crate::Result;
use crate::sys::process;
use daicho_journal::{Actor, Seq, Timestamp};
use daicho_projections::attention::alerts::{self, Claim};
use daicho_projections::delivery::relaunch;
use daicho_projections::shorten;
use daicho_projections::team::roster;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How often it looks although the journal is unchanged, as a retry falls due without an event.
const LOOK_INTERVAL: Duration = Duration::from_secs(15);
const MOST_AT_ONCE: usize = 8;
const LOGGED_OUTPUT: usize = 500;

/// Why the command failed, and its error output. That may quote a secret address, so it stays out of the journal.
fn failure_of(claim: &Claim, root: &Path) -> Option<(String, String)> {
    let mut command = Command::new("sh");
    command.args(["-c", &claim.command]).current_dir(root).env("DAICHO_ALERT", &claim.text);
    command.env("DAICHO_ALERT_AGENT", claim.agent.as_str()).env("DAICHO_ALERT_REASON", &claim.reason);
    match process::run(&mut command, b"", alerts::TIME_LIMIT) {
        Ok(output) if output.status.success() => None,
        Ok(output) => Some((output.status.to_string(), String::from_utf8_lossy(&output.stderr).into())),
        Err(cause) => Some((cause.to_string(), String::new())),
    }
}

fn run(shared: &Weak<Shared>, claim: &Claim, root: &Path) {
    let failure = failure_of(claim, root);
    let Some(shared) = shared.upgrade() else { return };
    if let Some((cause, output)) = &failure {
        shared.report_problem(format!("`alert_command` failed ({cause}) {}", shorten(output.trim(), LOGGED_OUTPUT)));
    }
    let cause = failure.as_ref().map(|(cause, _)| cause.as_str());
    let recorded =
        locked(&shared.workspace).engine.transact(Actor::system(), |ctx| alerts::finish(ctx, &claim.item, cause));
    recorded.map(drop).unwrap_or_else(|problem| shared.report_problem(problem));
}

#[derive(Default)]
struct AlertTask {
    /// The head at which nothing was due, and when that was.
    settled: Option<(Seq, Instant)>,
    running: Vec<JoinHandle<()>>,
}

impl AlertTask {
    fn look(&mut self, shared: &Arc<Shared>) -> Result<()> {
        self.running.retain(|thread| !thread.is_finished());
        let (workspace, room) = (locked(&shared.workspace), MOST_AT_ONCE - self.running.len());
        let head = workspace.engine.head()?;
        if room == 0 || self.settled.is_some_and(|(seq, at)| seq == head && at.elapsed() < LOOK_INTERVAL) {
            return Ok(());
        }
        if workspace.engine.read(|state, _| alerts::due(state, &roster::team(state), Timestamp::now()).is_empty())? {
            self.settled = Some((head, Instant::now()));
            return Ok(());
        }
        let (claims, _) =
            workspace.engine.transact(Actor::system(), |ctx| alerts::claim(ctx, shared.catalog.phrases, room))?;
        for claim in claims {
            let (shared, root) = (Arc::downgrade(shared), shared.root.clone());
            self.running.push(thread::spawn(move || run(&shared, &claim, &root)));
        }
        Ok(())
    }
}

/// The notifier's last step when its tmux server has gone: the operator is told of each agent that had work to do.
pub(super) fn report_lost_server(shared: &Arc<Shared>) -> Result<()> {
    // An alert that the other thread took would be cut off when the process ends.
    shared.is_ending.store(true, Ordering::Relaxed);
    for inputs in &shared.inputs()?.agents {
        let workspace = locked(&shared.workspace);
        if workspace.sees_to(&inputs.agent)? {
            workspace.engine.transact(Actor::system(), |ctx| relaunch::report_no_pane(ctx, inputs))?;
        }
    }
    let mut task = AlertTask::default();
    task.look(shared)?;
    task.running.into_iter().for_each(|thread| drop(thread.join()));
    Ok(())
}

/// It ends with the notifier.
pub(super) fn start(shared: Weak<Shared>) {
    thread::spawn(move || {
        let mut task = AlertTask::default();
        while let Some(shared) = shared.upgrade().filter(|shared| !shared.is_ending.load(Ordering::Relaxed)) {
            task.look(&shared).unwrap_or_else(|problem| shared.report_problem(problem));
            drop(shared);
            thread::sleep(POLL_INTERVAL);
        }
    });
}
