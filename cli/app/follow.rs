//! Commands that keep running until something happens, and that outlast a restart of the server or a repair.

use super::error::{ErrorKind, Result};
use crate::output::terminal;
use daicho_adapters::Workspace;
use std::time::Duration;

/// A notification can be missed, so the journal is looked at this often in any case.
const POLL: Duration = Duration::from_millis(500);

/// Repeats `step` at each sign of new events, until it says that it is done. The store must be reachable the first time.
pub fn follow(workspace: &Workspace, mut step: impl FnMut() -> Result<bool>) -> Result<()> {
    let (mut is_done, mut is_unreachable) = (step()?, false);
    while !is_done && workspace.root.exists() {
        if workspace.engine.wait(POLL).is_err() {
            std::thread::sleep(POLL);
        }
        // While the journal is put aside, no step may make a folder in its place.
        match workspace.engine.head().map_err(Into::into).and_then(|_| step()) {
            Err(failure) if failure.kind == ErrorKind::Unreachable => {
                if !std::mem::replace(&mut is_unreachable, true) {
                    terminal::warn(format!("{}; waiting for it", failure.message));
                }
            }
            outcome => (is_done, is_unreachable) = (outcome?, false),
        }
    }
    Ok(())
}
