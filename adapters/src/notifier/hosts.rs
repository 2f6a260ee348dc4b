//! The notifier's extra work when other hosts share its journal: leases and notifications.

use super::{Shared, hints::Hints, locked};
use crate::tmux::{Found, Panes};
use crate::{Result, Workspace};
use daicho_journal::AgentId;
use std::sync::Weak;
use std::time::Duration;

const RETRY_DELAY: Duration = Duration::from_millis(500);

impl Shared {
    /// Renews this host's lease on the agents whose panes it has.
    pub(super) fn renew_lease(&self, panes: &Panes) -> Result<()> {
        let workspace = locked(&self.workspace);
        let Some(host) = workspace.machine() else { return Ok(()) };
        let agents = workspace.team()?.agents.into_iter().map(|agent| agent.name);
        let here: Vec<AgentId> = agents.filter(|agent| panes.of(agent) != Found::None).collect();
        Ok(workspace.engine.renew_lease(host, Some(&here)).map(drop)?)
    }
}

/// Turns the server's notifications into hints, for as long as the notifier runs. It needs a connection of its own.
pub(super) fn listen(shared: Weak<Shared>, workspace: Workspace, hints: Hints) {
    while shared.strong_count() > 0 {
        match workspace.engine.wait(Duration::from_secs(1)) {
            Ok(true) => [&hints.journal, &hints.files].into_iter().for_each(|hint| hint.notify_one()),
            Ok(false) => {}
            Err(_) => std::thread::sleep(RETRY_DELAY),
        }
    }
}
