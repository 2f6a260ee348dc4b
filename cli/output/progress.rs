//! The progress of long work, as one line that rewrites itself on a terminal.

use daicho_replay::Progress;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Makes room for a line of output.
pub fn clear() {
    if IS_SHOWN.load(Ordering::Relaxed) {
        show(Progress::Ended);
    }
}

pub fn show(progress: Progress) {
    if !io::stderr().is_terminal() || super::colour::is_dumb_terminal() {
        return;
    }
    let line = match progress {
        Progress::At(what, done, Some(all)) => format!("{what}: {}% of {all} events", done.0 * 100 / all.0.max(1)),
        Progress::At(what, done, None) => format!("{what}: {done} events"),
        Progress::Ended => String::new(),
    };
    IS_SHOWN.store(!line.is_empty(), Ordering::Relaxed);
    // The cursor goes back to the start, so that any other output takes the line's place.
    let _ = write!(io::stderr(), "\r\x1b[K{line}\r");
}
