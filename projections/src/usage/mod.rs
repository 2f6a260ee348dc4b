//! Tokens: whose they are, what they cost, and the budgets that hold work back.

pub mod budgets;
pub(crate) mod credit;
pub mod decisions;
pub mod figures;
pub(crate) mod holds;
pub mod ledger;
pub mod meters;
pub mod settings;
pub mod summary;
pub mod totals;

use crate::kernel::state::State;
use daicho_journal::Event;

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    totals::fold(state, event);
    ledger::fold(state, event);
    meters::fold(state, event);
    credit::fold(state, event);
    holds::fold(state, event);
}
