//! A server that has stopped answering. Each call would wait for its time limit and leave a connection queued there,
//! so a process that runs on makes one call that waits, and fails all others at once until that returns.

use crate::sys::process;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const PROBE_TIME_LIMIT: Duration = Duration::from_secs(3_600);

#[derive(Clone, Debug, Default)]
pub(super) struct Outage(Arc<AtomicBool>);

impl Outage {
    pub fn is_ongoing(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// It lasts until `probe` ends.
    pub fn begin(&self, mut probe: Command) {
        if self.0.swap(true, Ordering::SeqCst) {
            return;
        }
        let ongoing = self.0.clone();
        std::thread::spawn(move || {
            let _ = process::run(&mut probe, b"", PROBE_TIME_LIMIT);
            ongoing.store(false, Ordering::SeqCst);
        });
    }
}
