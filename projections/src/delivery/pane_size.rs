//! How much a pane of a given size can show.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaneSize {
    pub columns: usize,
    pub rows: usize,
}

/// No shorter than `wake-short` in any language.
const SHORTEST_LINE: &str = "Run `daicho next` now.";

impl PaneSize {
    /// Stands in for the real size where a composer has shown less than was expected.
    pub const CRAMPED: PaneSize = PaneSize { columns: 24, rows: 8 };

    /// Whether a composer shows all of `line`. Claude Code's is the smallest: it wraps at words, and gets three rows, or
    /// half of the pane less five.
    pub(super) fn fits(self, line: &str) -> bool {
        let width = self.columns.saturating_sub(4).max(1);
        let room = (self.rows / 2).saturating_sub(5).max(3).min(self.rows.saturating_sub(4));
        let (mut rows, mut used) = (1, 0);
        for word in line.split(' ') {
            let length: usize = word.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum();
            if used > 0 && used + length > width {
                (rows, used) = (rows + 1, 0);
            }
            let breaks = length.saturating_sub(1) / width;
            (rows, used) = (rows + breaks, used + length - breaks * width + 1);
        }
        rows <= room
    }

    pub fn fits_a_wake_up(self) -> bool {
        self.fits(SHORTEST_LINE)
    }

    /// Whether its size is the likely reason that a screen is not recognised.
    pub fn is_tiny(self) -> bool {
        self.columns < 34 || self.rows < 9
    }
}
