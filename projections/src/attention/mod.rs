//! What needs the operator, and the alerts that say so.

pub mod alerts;
pub(crate) mod attempts;
pub(crate) mod causes;
pub mod needs;

use crate::kernel::state::State;
use daicho_journal::Event;

pub(crate) fn fold(state: &mut State<'_>, event: &Event) {
    causes::fold(state, event);
    attempts::fold(state, event);
}
