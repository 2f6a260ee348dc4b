//! Reading a pane's screen. Only a composer that is positively recognised, empty and free of markers is idle.

use super::cells::{self, Cell, Row};
use super::marker::{Marker, matches};
use super::profile::{CliProfile, Composer, Markers};
use crate::sys::shell::is_shell;
use daicho_projections::delivery::{LimitNotice, Reading};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use unicode_width::UnicodeWidthStr;

/// A capture, and what tmux says beside it. What is not known is left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Screen<'a> {
    pub capture: &'a str,
    pub cursor_row: Option<usize>,
    pub cursor_hidden: bool,
    pub title: Option<&'a str>,
    pub command: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Classification {
    pub reading: Reading,
    pub composer: Option<String>,
    /// The screen says that every permission check is skipped.
    pub unattended: bool,
    /// A hash of the rows above the composer.
    pub output: u64,
    pub hides_busy: bool,
    pub has_background_job: bool,
    pub limit: Option<LimitNotice>,
}

/// With no cursor to go by, a frame with more than this under it is taken for an old one.
const FOOTER_ROWS: usize = 3;

fn any(marker: &Option<Marker>, rows: &[Row]) -> bool {
    rows.iter().any(|row| matches(marker, &row.text))
}

/// The rows of text in a composer, and the same with its frame.
pub(super) struct Frame {
    pub inside: Range<usize>,
    pub whole: Range<usize>,
}

impl Composer {
    /// The rows of a capture, without any sidebar.
    fn rows(&self, capture: &str) -> Vec<Row> {
        let mut rows = cells::rows(capture);
        let right_end = |bottom: &Marker| {
            rows.iter().rev().find_map(|row| Some(row.text[..bottom.0.find(&row.text)?.end()].width()))
        };
        if let Some(columns) = self.bottom.as_ref().filter(|_| self.sidebar).and_then(right_end) {
            rows.iter_mut().for_each(|row| row.crop(columns));
        }
        rows
    }

    /// The lowest composer on the screen. The prompt glyph alone proves nothing: menus and old prompts have it too.
    fn find(&self, rows: &[Row], cursor: Option<usize>) -> Option<Frame> {
        let last_bottom = || rows.iter().rposition(|row| matches(&self.bottom, &row.text));
        if self.padding.is_some() {
            return self.find_padded(rows, last_bottom()?);
        }
        let end = if self.top.is_some() { last_bottom()? } else { rows.len() };
        let prompts = (0..end).rev().filter(|row| self.prompt.0.is_match(&rows[*row].text));
        let mut frames = prompts.filter_map(|first| {
            if self.top.is_none() {
                let end = cursor.map_or(first, |cursor| cursor.clamp(first, rows.len() - 1)) + 1;
                return Some(Frame { inside: first..end, whole: first..end });
            }
            let top = first.checked_sub(1).filter(|top| matches(&self.top, &rows[*top].text))?;
            let bottom = (first + 1..rows.len()).find(|row| matches(&self.bottom, &rows[*row].text))?;
            Some(Frame { inside: first..bottom, whole: top..bottom + 1 })
        });
        frames.next()
    }

    /// A composer around the cursor that a small pane has cut: its first rows have scrolled away, or its bottom has.
    fn find_cut(&self, rows: &[Row], cursor: usize) -> Option<Frame> {
        if self.padding.is_some() {
            return self.find_padded_cut(rows, cursor);
        }
        let top = (0..cursor.min(rows.len() - 1)).rev().find(|row| matches(&self.top, &rows[*row].text))?;
        let bottom = (top + 1..rows.len()).find(|row| matches(&self.bottom, &rows[*row].text));
        match bottom {
            Some(bottom) => (cursor < bottom).then(|| Frame { inside: top + 1..bottom, whole: top..bottom + 1 }),
            None => {
                let end = rows.iter().rposition(|row| !row.text.is_empty())? + 1;
                self.prompt.0.is_match(&rows[top + 1].text).then(|| Frame { inside: top + 1..end, whole: top..end })
            }
        }
    }

    /// The cells of a row that are neither prompt nor box.
    fn body(&self, row: &Row, first: bool) -> Vec<Cell> {
        let prompt = first.then(|| self.prompt.0.find(&row.text)).flatten();
        let edges = self.edge.iter().flat_map(|edge| edge.0.find_iter(&row.text));
        let trim: Vec<Range<usize>> = prompt.into_iter().chain(edges).map(|found| found.range()).collect();
        let cells = row.text.char_indices().zip(&row.cells);
        cells.filter(|((at, _), _)| !trim.iter().any(|range| range.contains(at))).map(|(_, cell)| *cell).collect()
    }

    /// Its text without a suggestion, which is dim but for its first letter where the cursor is drawn over it.
    fn plain_text(&self, rows: &[Row]) -> String {
        let bodies: Vec<Vec<Cell>> = rows.iter().enumerate().map(|(n, row)| self.body(row, n == 0)).collect();
        let lines = bodies.iter().filter_map(|cells| {
            let suggested =
                |n: usize| cells[n].dim || (cells[n].reverse && cells.get(n + 1).is_some_and(|next| next.dim));
            let typed: String = (0..cells.len()).filter(|n| !suggested(*n)).map(|n| cells[n].glyph).collect();
            let only_suggestion = typed.trim().is_empty() && cells.iter().any(|cell| !cell.glyph.is_whitespace());
            (!only_suggestion).then(|| typed.trim().to_owned())
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// What has been typed.
    fn text(&self, rows: &[Row]) -> String {
        let text = self.plain_text(rows);
        match self.hint.as_ref().filter(|_| text.starts_with('/')) {
            Some(hint) => hint.0.replace(&text, "").into_owned(),
            None if matches(&self.placeholder, &text) => String::new(),
            None => text,
        }
    }
}

fn looks_like_shell_prompt(rows: &[Row]) -> bool {
    let last = rows.iter().rev().map(|row| row.text.as_str()).find(|text| !text.is_empty()).unwrap_or_default();
    let before = last.strip_suffix(['$', '#', '%']);
    before.is_some_and(|before| !last.starts_with(' ') && (!last.ends_with('%') || !before.ends_with(char::is_numeric)))
}

impl CliProfile {
    /// Whether a running program shows this CLI's whole composer. A cut one has no prompt, and could be any CLI's.
    pub(super) fn recognises(&self, screen: Screen<'_>) -> bool {
        !screen.command.is_some_and(is_shell)
            && self.composer.find(&self.composer.rows(screen.capture), screen.cursor_row).is_some()
    }

    pub fn classify(&self, screen: Screen<'_>) -> Classification {
        let rows = self.composer.rows(screen.capture);
        let blind = |reading| Classification {
            reading,
            composer: None,
            unattended: false,
            output: 0,
            hides_busy: false,
            has_background_job: false,
            limit: None,
        };
        if screen.command.map_or_else(|| looks_like_shell_prompt(&rows), is_shell) {
            return blind(Reading::Exited);
        }
        let titled = |markers: &Markers| screen.title.is_some_and(|title| matches(&markers.title, title));
        let shows = |markers: &Markers| titled(markers) || any(&markers.screen, &rows);
        let whole_frame = self.composer.find(&rows, screen.cursor_row);
        let is_cut = whole_frame.is_none();
        let cut_frame = || self.composer.find_cut(&rows, screen.cursor_row?).filter(|_| !shows(&self.dialog));
        let Some(Frame { inside, whole }) = whole_frame.or_else(cut_frame) else {
            if shows(&self.dialog) {
                return Classification { limit: self.limit.find(&rows, &[]), ..blind(Reading::Dialog) };
            }
            return blind(if shows(&self.busy) { Reading::Busy } else { Reading::Unknown });
        };
        let (above, below) =
            (&rows[whole.start.saturating_sub(self.composer.rows_above)..whole.start], &rows[whole.end..]);
        let shows = |markers: &Markers| titled(markers) || any(&markers.above, above) || any(&markers.below, below);
        let text = self.composer.text(&rows[inside.clone()]);
        // A cut may hide the busy marker, but not on a screen that comes before the first prompt.
        let is_start_screen = || {
            self.composer.placeholder_means_idle
                && matches(&self.composer.placeholder, &self.composer.plain_text(&rows[inside.clone()]))
        };
        let unfocused = screen.cursor_row.is_some_and(|row| !inside.contains(&row))
            || (screen.cursor_hidden && self.composer.shows_cursor);
        let buried =
            screen.cursor_row.is_none() && below.iter().filter(|row| !row.text.is_empty()).count() > FOOTER_ROWS;
        let reading = if unfocused || shows(&self.dialog) {
            Reading::Dialog
        } else if shows(&self.busy) {
            Reading::Busy
        } else if is_cut && text.trim().is_empty() && !is_start_screen() {
            Reading::Unknown
        } else if !text.is_empty() {
            Reading::Draft
        } else if buried || shows(&self.unknown) {
            Reading::Unknown
        } else {
            Reading::Idle
        };
        let mut output = DefaultHasher::new();
        rows[..whole.start].iter().filter(|row| !row.text.is_empty()).for_each(|row| row.text.hash(&mut output));
        Classification {
            reading,
            composer: Some(text),
            unattended: shows(&self.unattended),
            output: output.finish(),
            hides_busy: shows(&self.hides_busy),
            has_background_job: shows(&self.background),
            limit: self.limit.find(&rows[..whole.start], below),
        }
    }
}
