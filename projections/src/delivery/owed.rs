//! An obligation as the notifier sees it.

use crate::queries::obligations::Obligation;
use daicho_journal::{Seq, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Owed {
    pub obligation: Obligation,
    /// When it began. For an inbox that is the oldest unread message, so that a stream of new ones hides no stall.
    pub began: (Seq, Timestamp),
    pub wakes: bool,
}

impl Owed {
    /// What an agent owed when it was resumed wakes it again, as it may have stopped in the middle of that.
    pub(super) fn renewed_at(mut self, resumed: Seq) -> Owed {
        if self.obligation.since.seq < resumed {
            (self.obligation.since.seq, self.wakes) = (resumed, true);
        }
        self
    }
}
