//! The progress of long work, as one line that rewrites itself on a terminal.

use daicho_replay::Progress;
use std::io::{self, IsTerminal, Write};

pub fn show(progress: Progress) {
    if !io::stderr().is_terminal() || crate::colour::is_dumb_terminal() {
        return;
    }
    let line = match progress {
        Progress::At(what, done, Some(all)) => format!("{what}: {}% of {all} events", done.0 * 100 / all.0.max(1)),
        Progress::At(what, done, None) => format!("{what}: {done} events"),
        Progress::Ended => String::new(),
    };
    // The cursor goes back to the start, so that any other output takes the line's place.
    let _ = write!(io::stderr(), "\r\x1b[K{line}\r");
}
