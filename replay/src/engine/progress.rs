//! Long passes over the journal say how far they are, to whoever has asked to be told.

use daicho_journal::Seq;
use std::cell::Cell;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Work that ends sooner than this is never reported.
const QUIET: Duration = Duration::from_millis(400);
const STEP: u64 = 4096;

#[derive(Clone, Copy)]
pub enum Progress {
    /// What is being done, the events done, and all of them if that is known.
    At(&'static str, Seq, Option<Seq>),
    Ended,
}

static LISTENER: OnceLock<fn(Progress)> = OnceLock::new();

/// Sets the listener of this process, once.
pub fn report_progress_to(listener: fn(Progress)) {
    LISTENER.get_or_init(|| listener);
}

pub(crate) struct Meter {
    what: &'static str,
    total: Option<Seq>,
    began: Instant,
    has_spoken: Cell<bool>,
}

impl Meter {
    pub fn new(what: &'static str, total: impl Into<Option<Seq>>) -> Meter {
        Meter { what, total: total.into(), began: Instant::now(), has_spoken: Cell::new(false) }
    }

    fn tell(&self, progress: Progress) {
        LISTENER.get().into_iter().for_each(|listener| listener(progress));
    }

    pub fn reach(&self, seq: Seq) {
        if seq.0.is_multiple_of(STEP) && self.began.elapsed() > QUIET {
            self.has_spoken.set(true);
            self.tell(Progress::At(self.what, seq, self.total));
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.has_spoken.get() {
            self.tell(Progress::Ended);
        }
    }
}
