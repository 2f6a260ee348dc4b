//! What falls due by the clock alone. The notifier sees to it, and where none runs, the next command does.

use super::Workspace;
use crate::Result;
use daicho_journal::{Actor, Timestamp};
use daicho_projections::usage::{budgets, decisions};
use daicho_projections::{State, questions};

pub(crate) fn next_deadline(state: &State<'_>) -> Option<Timestamp> {
    questions::next_deadline(state).into_iter().chain(budgets::next_deadline(state)).min()
}

impl Workspace {
    /// Assumes the default of each overdue question, and lifts the budget of a day that has ended. It takes the write
    /// lock only if something is due.
    pub fn meet_deadlines(&self) -> Result<()> {
        // Whatever reads the journal next says why it cannot be read.
        let next = self.engine.read(|state, _| next_deadline(state)).unwrap_or_default();
        if next.is_some_and(|deadline| deadline <= Timestamp::now()) {
            self.engine.transact(Actor::system(), |ctx| {
                questions::assume_overdue(ctx);
                decisions::apply_budgets(ctx);
            })?;
        }
        Ok(())
    }
}
