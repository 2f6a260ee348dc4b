//! Lines that fit their pane. Enter follows only a line that shows whole, and a composer scrolls a line that is too long.

use super::inputs::DeliveryInputs;
use super::observation::{PaneObservation, letters};
use crate::kernel::context::DecisionContext;
use crate::messaging::{self, inbox};
use daicho_journal::{Content, Purpose, Seq};

/// `line` and what it `covers`, or a short line in its place. A prompt then goes to the inbox.
pub(super) fn shortened(
    ctx: &mut DecisionContext<'_>,
    inputs: &DeliveryInputs,
    purpose: Purpose,
    line: String,
    covers: Seq,
) -> (String, Seq) {
    let is_command = matches!(purpose, Purpose::Reset | Purpose::Exit);
    if is_command || inputs.pane_size.is_none_or(|size| size.fits(&line)) {
        return (line, covers);
    }
    let is_prompt = matches!(purpose, Purpose::Notice | Purpose::FollowUp);
    if is_prompt {
        let unread = inbox::get(&ctx.state, &inputs.agent).map(|inbox| inbox.unread).unwrap_or_default();
        // An earlier attempt may have put it there.
        if !unread.iter().any(|seq| ctx.state.content(*seq).text.as_ref() == Some(&line)) {
            let message = messaging::new_message(ctx, inputs.agent.clone(), "notice", None);
            ctx.emit(message, Content::text(line));
        }
    }
    (ctx.say("wake-short", &[]), if is_prompt { ctx.next_seq() } else { covers })
}

/// Fewer letters than this could be anybody's.
const TELLING_PART: usize = 8;
/// An end of this length identifies a line, whatever a composer shows in place of the rows that have scrolled away.
const TELLING_END: usize = 16;

impl PaneObservation {
    /// Whether the composer shows some of `text`, but not all: the program has lost the rest, or scrolled it away.
    pub(super) fn holds_part_of(&self, text: &str) -> bool {
        let (shown, text) = (letters(self.composer.as_deref().unwrap_or_default()), letters(text));
        let start = shown.chars().zip(text.chars()).take_while(|(a, b)| a == b).count();
        let end = shown.chars().rev().zip(text.chars().rev()).take_while(|(a, b)| a == b).count();
        let length = shown.chars().count();
        (TELLING_PART..text.chars().count()).contains(&length)
            && (start + end >= length || end >= TELLING_END || text.contains(&shown))
    }
}
