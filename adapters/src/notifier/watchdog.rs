//! The watchdog: a second process that replaces a background notifier which has died, hangs or is outdated. The
//! notifier in turn restarts the watchdog. Both are wanted for as long as the watchdog's lock file exists.

use super::health::{Health, Heartbeat, OWN_BUILD, health_in};
use super::process::{self, Presence};
use crate::error::At;
use crate::tmux::{Tmux, TmuxError};
use crate::workspace::{PRIVATE, config::Catalog};
use crate::{Result, Workspace};
use daicho_journal::{Actor, AgentId};
use daicho_projections::messaging;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

const LOCK: &str = "watchdog.lock";
const CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// After a laptop's sleep every notifier looks hung until its next heartbeat.
const HANG_CONFIRMED_AFTER: Duration = Duration::from_secs(3);
/// A notifier that has worked for this long ends a series of restarts. It is also the longest pause between two.
const STABLE_AFTER: Duration = Duration::from_secs(60);
const RESTARTS_BEFORE_ALERT: u32 = 3;

pub(super) fn enable(private: &Path) -> Result<()> {
    let path = private.join(LOCK);
    File::options().create(true).append(true).open(&path).map(drop).at(&path)
}

/// Says whether a watchdog was running. It ends at its next check.
pub(super) fn disable(private: &Path) -> bool {
    let path = private.join(LOCK);
    let was_running = process::is_locked(&path);
    fs::remove_file(path).is_ok() && was_running
}

/// Whether a notifier that fails would be replaced.
pub fn is_watched(workspace: &Workspace) -> bool {
    process::is_locked(&workspace.private().join(LOCK))
}

/// Starts the watchdog if it is wanted and does not run.
pub(super) fn ensure_running(root: &Path) -> Result<()> {
    let lock = root.join(PRIVATE).join(LOCK);
    if lock.exists() && !process::is_locked(&lock) {
        let mut child = process::spawn(&OWN_BUILD.path, root, &["--watchdog".as_ref()]).at(&OWN_BUILD.path)?;
        std::thread::spawn(move || child.wait());
    }
    Ok(())
}

fn alert(root: &Path, catalog: Catalog) -> Result<()> {
    Workspace::open(&root.canonicalize().at(root)?, catalog)?.engine.transact(Actor::system(), |ctx| {
        let text = ctx.say("alert-notifier", &[]);
        messaging::tell(ctx, &AgentId::operator(), "alert", None, text);
    })?;
    Ok(())
}

/// Watches the notifier of the current folder until it is stopped on purpose, or its workspace or tmux server is gone.
pub fn watch(catalog: Catalog, report: fn(&str)) {
    // Relative paths follow the folder when it is renamed.
    let (root, private, own) = (Path::new("."), Path::new(PRIVATE), &*OWN_BUILD);
    let path = private.join(LOCK);
    let Some(lock) = File::open(&path).ok().filter(|lock| process::acquire(lock, 20).unwrap_or(false)) else { return };
    let inode = lock.metadata().map(|file| file.ino()).ok();
    let is_wanted = || path.metadata().is_ok_and(|file| Some(file.ino()) == inode);
    let (mut restarts, mut last_seen, mut since) = (0u32, Health::Working, Instant::now());
    while is_wanted() {
        std::thread::sleep(CHECK_INTERVAL);
        let health = health_in(private);
        if health != last_seen {
            (last_seen, since) = (health, Instant::now());
        }
        let Some(problem) = health.problem() else {
            if own.is_replaced() {
                // The notifier starts a watchdog of the new build.
                return;
            }
            if since.elapsed() > STABLE_AFTER {
                restarts = 0;
            }
            continue;
        };
        let patience = if health == Health::Hung { HANG_CONFIRMED_AFTER } else { CHECK_INTERVAL };
        let back_off = (CHECK_INTERVAL * 2u32.saturating_pow(restarts)).min(STABLE_AFTER);
        if since.elapsed() < patience.max(back_off) || !Workspace::exists(root) {
            continue;
        }
        let _turn = process::take_turn(private);
        let Some((_, server)) = process::note(private).filter(|_| is_wanted() && health_in(private) == health) else {
            continue;
        };
        if matches!(Tmux::at(server.clone().into()).socket_path(), Err(TmuxError::NoServer)) {
            disable(private);
            return;
        }
        report(&format!("the notifier {problem}; starting another"));
        let noted = Heartbeat::read(private).map(|heartbeat| heartbeat.build);
        let program = noted.filter(|it| it.path.exists() && !it.is_older_than(own)).unwrap_or_else(|| own.clone()).path;
        if let Presence::Unavailable(cause) = process::replace(&program, root, server.as_ref()) {
            report(&cause);
        }
        (restarts, since) = (restarts + 1, Instant::now());
        if restarts == RESTARTS_BEFORE_ALERT {
            alert(root, catalog).unwrap_or_else(|problem| report(&problem.to_string()));
        }
    }
}
