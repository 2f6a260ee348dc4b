//! What falls due by the clock alone. The notifier sees to it, and where none runs, the next command does.

use super::Workspace;
use crate::Result;
use daicho_journal::{Actor, Timestamp};
use daicho_projections::questions;

impl Workspace {
    /// Assumes the default of each overdue question. It takes the write lock only if there is one.
    pub fn meet_deadlines(&self) -> Result<()> {
        // Whatever reads the journal next says why it cannot be read.
        let next = self.engine.read(|state, _| questions::next_deadline(state)).unwrap_or_default();
        if next.is_some_and(|deadline| deadline <= Timestamp::now()) {
            self.engine.transact(Actor::system(), questions::assume_overdue)?;
        }
        Ok(())
    }
}
