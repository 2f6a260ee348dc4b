//! Colour, where the terminal and the user's settings allow it.

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Bad,
    Good,
    Urgent,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Bad => AnsiColor::Red.on_default(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Urgent => AnsiColor::Yellow.on_default(),
        }
    }
}

/// The default uses no colour.
#[derive(Clone, Copy, Default)]
pub struct Styler {
    coloured: bool,
}

impl Styler {
    pub fn for_stdout() -> Styler {
        Styler { coloured: AutoStream::choice(&std::io::stdout()) != ColorChoice::Never }
    }

    /// The text made safe to print, and then coloured.
    pub fn paint(self, tone: Tone, text: &str) -> String {
        let style = if self.coloured { tone.style() } else { Style::new() };
        format!("{style}{}{style:#}", super::terminal::safe(text))
    }
}
