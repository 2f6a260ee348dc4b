//! Colour, for a terminal only.

use std::io::{self, IsTerminal};

#[derive(Clone, Copy)]
pub enum Tone {
    Plain = 0,
    Strong = 1,
    Faint = 2,
    Bad = 31,
    Good = 32,
    Urgent = 33,
}

/// The default paints nothing.
#[derive(Clone, Copy, Default)]
pub struct Styler(bool);

pub fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

impl Styler {
    pub fn for_stdout() -> Styler {
        let is_unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Styler(io::stdout().is_terminal() && !is_unwanted && !is_dumb_terminal())
    }

    /// The text made safe to print, and then painted.
    pub fn paint(self, tone: Tone, text: &str) -> String {
        let text = super::terminal::safe(text);
        if self.0 && !matches!(tone, Tone::Plain) { format!("\x1b[{}m{text}\x1b[0m", tone as u8) } else { text }
    }
}
