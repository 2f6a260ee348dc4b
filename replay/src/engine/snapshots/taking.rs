//! Adding snapshots: a question about the past adds those that it needs, and the notifier adds them ahead of time.

use super::file::{Folded, INTERVAL, SnapshotFile};
use super::{Place, Snapshots};
use crate::Engine;
use crate::engine::memory::Memory;
use crate::engine::progress::Meter;
use crate::engine::sources::Backing;
use daicho_journal::{Access, Head, Seq, Transaction};

/// The events that are folded in one transaction. A long one would hold up `redact`.
const BATCH: u64 = 32 * INTERVAL;

#[derive(PartialEq)]
enum Step {
    /// None is due, or the file is not this process's to write.
    Idle,
    Advanced,
}

impl Engine {
    /// `None` if it failed. If the journal is the cause, whoever reads that event is told.
    fn take_batch(&self, place: &Place, until: Seq, reached: &dyn Fn(Seq)) -> Option<Step> {
        let file = (until.0 >= INTERVAL).then(|| place.open_to_write()).flatten();
        let Some(file) = file.filter(|file| file.try_lock().is_ok()) else { return Some(Step::Idle) };
        let _transaction = Transaction::begin(self.store(), Access::Read).ok()?;
        let Some(redaction) = self.last_redaction() else { return Some(Step::Idle) };
        let file = match file.metadata().ok()?.len() {
            0 => Ok(SnapshotFile::empty(file, redaction.clone())),
            _ => SnapshotFile::read(file),
        };
        let snapshots = match file.map(|file| Snapshots { place: place.clone(), file }) {
            Ok(snapshots) if snapshots.are_of(self, &redaction).ok()? => snapshots,
            _ => return place.discard().ok().map(|()| Step::Advanced),
        };
        let mut due = snapshots.file.header.due;
        if due > until {
            return Some(Step::Idle);
        }
        let last = snapshots.into_snapshot(due)?;
        let (mut folded, end) = (last.seq(), until.min(Seq(due.0 + BATCH - 1)));
        let (mut memory, mut since) = (Memory::over(last), Folded::default());
        while due <= end {
            let backing = Backing::in_memory(self.store(), memory);
            let fold = backing.fold_showing(Some(folded), due, |_, record, event| {
                since.bytes += (record.body.len() + record.content.as_ref().map_or(0, String::len)) as u64;
                since.earliest = Some(since.earliest.map_or(event.at, |earliest| earliest.min(event.at)));
                Ok(())
            });
            (memory, folded) = (fold.ok().map(|()| backing.into_memory())?, due);
            reached(folded);
            let (last, changes) = memory.parts()?;
            let head = Head { seq: folded, hash: self.hash_of(folded).ok()?? };
            let added = last.of.file.add(&last.point, &changes, head, &since);
            due = last.of.file.header.due;
            // On a full disk, the journal needs the room more.
            if let Some(point) = last.of.or_discard(added)? {
                (last.point, since) = (point, Folded::default());
                memory.forget_changes();
            }
        }
        Some(Step::Advanced)
    }

    /// Adds the snapshots up to `until`, as far as it can.
    pub(crate) fn take_snapshots(&self, until: Seq) {
        let (Some(place), meter) = (&self.snapshots, Meter::new("replaying", until)) else { return };
        // One more batch is for deleting a stale file.
        for _ in 0..=until.0.div_ceil(BATCH) {
            if self.take_batch(place, until, &|seq| meter.reach(seq)) != Some(Step::Advanced) {
                break;
            }
        }
    }
}

/// Keeps the snapshots up with the journal, for a process that runs on.
#[derive(Default)]
pub struct SnapshotTaker {
    /// The head at the last failure.
    failed_at: Option<Seq>,
}

impl SnapshotTaker {
    /// Adds a batch of them, if any is due. After a failure it rests until the journal has grown.
    pub fn advance(&mut self, engine: &Engine) {
        let (Some(place), Ok(head)) = (&engine.snapshots, engine.head()) else { return };
        if self.failed_at.is_none_or(|failed_at| head.0.abs_diff(failed_at.0) >= INTERVAL) {
            self.failed_at = engine.take_batch(place, head, &|_| {}).is_none().then_some(head);
        }
    }
}
