//! The progress of long work, as one line on a terminal.

use daicho_replay::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use std::sync::{Mutex, PoisonError};

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Makes room for a line of output.
pub fn clear() {
    show(Progress::Ended);
}

pub fn show(progress: Progress) {
    let mut shown = BAR.lock().unwrap_or_else(PoisonError::into_inner);
    let Progress::At(what, done, total) = progress else {
        shown.take().inspect(ProgressBar::finish_and_clear);
        return;
    };
    let bar = shown.get_or_insert_with(|| {
        let template = if total.is_some() { "{msg}: {percent}% of {len} events" } else { "{msg}: {pos} events" };
        let style = ProgressStyle::with_template(template).expect("both templates are valid");
        ProgressBar::new(total.unwrap_or_default().0).with_style(style).with_message(what)
    });
    bar.set_position(done.0);
}
