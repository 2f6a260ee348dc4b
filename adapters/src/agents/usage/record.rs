//! What the collector asks of one conversation's record, however its CLI stores it.

use super::reader::Replies;
use crate::agents::records::Conversations;
use daicho_journal::ReadPositions;
use daicho_projections::usage::decisions::Outstanding;
use std::io;

/// The name under which the journal has the position in the conversation itself. Each subagent has another.
pub(super) const MAIN: &str = "main";

/// `booked` are the positions in the journal. A record that is not there gives [`io::ErrorKind::NotFound`].
pub(super) trait Record: Send {
    /// Whether [`Record::read_on`] may find anything.
    fn has_grown(&mut self, profile: &Conversations, booked: &ReadPositions) -> io::Result<bool>;

    /// Goes over what is booked already, to know which replies those were.
    fn catch_up(&mut self, profile: &Conversations, booked: &ReadPositions, replies: &mut Replies) -> io::Result<()>;

    /// Adds what has been written since the last reading to `found`. It follows a `has_grown` that said yes.
    fn read_on(
        &mut self,
        profile: &Conversations,
        booked: &ReadPositions,
        replies: &mut Replies,
        found: &mut Outstanding,
    ) -> io::Result<()>;

    /// Whether anything that was read had tokens.
    fn has_tokens(&self) -> bool;
}
