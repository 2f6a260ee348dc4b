//! Does the code work that is due, on threads and connections of its own, so that no wake-up waits for a check.

use super::{Hints, Shared};
use crate::Workspace;
use crate::code::{self, Lane};
use crate::workspace::config::Catalog;
use daicho_journal::Seq;
use std::sync::Weak;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

/// How often it looks without news: a deleted worktree and a branch that is free again leave no event.
const LOOK_INTERVAL: Duration = Duration::from_secs(3);
/// A step that failed may have run all the checks first.
const RETRY_DELAY: Duration = Duration::from_secs(15);

fn serve(shared: &Weak<Shared>, catalog: Catalog, hints: &Hints, lane: Lane, news: &Receiver<Seq>) -> Option<()> {
    let mut workspace = None;
    loop {
        let shared = shared.upgrade()?;
        let opened = workspace.take().map_or_else(|| Workspace::open(&shared.root, catalog), Ok);
        let synced = opened.and_then(|opened| {
            code::sync(workspace.insert(opened), catalog, &[lane], &mut |_| hints.journal.notify_one())
        });
        let failures = synced.map_or_else(|problem| vec![problem.to_string()], |synced| synced.failures);
        failures.first().into_iter().for_each(|problem| shared.report_problem(problem));
        drop(shared);
        if news.recv_timeout(if failures.is_empty() { LOOK_INTERVAL } else { RETRY_DELAY })
            == Err(mpsc::RecvTimeoutError::Disconnected)
        {
            return None;
        }
    }
}

/// Each sender tells one lane that the journal has a new head. The lanes end when those are dropped.
pub(super) fn start(shared: Weak<Shared>, catalog: Catalog, hints: &Hints) -> Vec<SyncSender<Seq>> {
    let start = |lane: Lane| {
        let ((sender, news), shared, hints) = (mpsc::sync_channel(1), shared.clone(), hints.clone());
        std::thread::spawn(move || serve(&shared, catalog, &hints, lane, &news));
        sender
    };
    [Lane::Worktrees, Lane::Checks].map(start).into()
}
