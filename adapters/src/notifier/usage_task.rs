//! Books tokens as work goes on. It has a thread and a connection of its own, as a long record must delay no wake-up.
//! The snapshots of the past are taken there too.

use super::{Shared, locked};
use crate::Workspace;
use crate::agents::usage::{Collector, Pace};
use std::sync::Weak;
use std::time::Duration;

/// A budget is noticed within this time of the reply that reaches it.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn serve(shared: Weak<Shared>, workspace: Workspace) {
    let mut collector = Collector::default();
    let mut snapshots = daicho_replay::SnapshotTaker::default();
    loop {
        std::thread::sleep(LOOK_INTERVAL);
        let Some(shared) = shared.upgrade() else { return };
        let profiles = locked(&shared.profiles).clone();
        collector
            .collect(&workspace, &profiles, Pace::Batched)
            .unwrap_or_else(|problem| shared.report_problem(problem));
        snapshots.advance(&workspace.engine);
    }
}
