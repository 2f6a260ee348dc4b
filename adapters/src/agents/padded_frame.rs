//! Finding a composer that has no top rule: a bar runs down its side, with a blank row over the text and one under it.

use super::cells::Row;
use super::marker::matches;
use super::profile::Composer;
use super::screen::Frame;

impl Composer {
    fn has_bar(&self, row: &Row) -> bool {
        self.prompt.0.is_match(&row.text)
    }

    fn is_padding(&self, row: &Row) -> bool {
        matches(&self.padding, &row.text)
    }

    /// The top of the bar that ends just before row `end`. A draft may have blank rows too, so only that one counts.
    fn top_of_bar(&self, rows: &[Row], end: usize) -> Option<usize> {
        (0..end).rev().take_while(|row| self.has_bar(&rows[*row])).last().filter(|top| self.is_padding(&rows[*top]))
    }

    /// The rows under the lower padding, which name the mode and the model, count as below the composer.
    pub(super) fn find_padded(&self, rows: &[Row], bottom: usize) -> Option<Frame> {
        let top = self.top_of_bar(rows, bottom)?;
        let end = (top + 2..bottom).rev().find(|row| self.is_padding(&rows[*row]))?;
        Some(Frame { inside: top + 1..end, whole: top..end + 1 })
    }

    /// The same around the cursor, where a small pane has lost the bottom.
    pub(super) fn find_padded_cut(&self, rows: &[Row], cursor: usize) -> Option<Frame> {
        rows.get(cursor).filter(|row| self.has_bar(row))?;
        let top = self.top_of_bar(rows, cursor)?;
        let bar_end = (cursor..rows.len()).find(|row| !self.has_bar(&rows[*row])).unwrap_or(rows.len());
        let end = (cursor + 1..bar_end).rev().find(|row| self.is_padding(&rows[*row])).unwrap_or(bar_end);
        Some(Frame { inside: top + 1..end, whole: top..end })
    }
}
