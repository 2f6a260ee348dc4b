//! Verifying a stored journal: this thread reads, another follows the chain, and whichever has time to spare hashes.

use crate::engine::progress::Meter;
use crate::{Engine, Result};
use daicho_journal::{Access, Columns, Hashes, Proof, Row, Seq, Transaction, Verifier};
use std::ops::{ControlFlow, Range};
use std::sync::mpsc::{self, TrySendError};

/// The bytes of rows that are passed on at once, and how many such bundles may wait.
const BUNDLE_BYTES: usize = 256 << 10;
const WAITING: usize = 3;

/// Rows with all their texts in one buffer, which is used again and again.
#[derive(Default)]
struct Bundle {
    texts: String,
    rows: Vec<(Seq, [Option<Range<usize>>; 8])>,
    /// Of the first rows.
    hashes: Vec<Hashes>,
}

impl Bundle {
    fn push(&mut self, row: Row<'_>, Columns { at, actor, kind, task, run }: Columns<&str>) {
        let texts = [Some(row.hash), Some(row.body), row.content, Some(at), Some(actor), Some(kind), task, run];
        let places = texts.map(|text| {
            let start = self.texts.len();
            self.texts.push_str(text?);
            Some(start..self.texts.len())
        });
        self.rows.push((row.seq, places));
    }

    fn row(&self, index: usize) -> Option<(Row<'_>, Columns<&str>)> {
        let (seq, places) = self.rows.get(index)?;
        let [hash, body, content, at, actor, kind, task, run] =
            places.each_ref().map(|place| Some(&self.texts[place.clone()?]));
        let row = Row { seq: *seq, hash: hash?, body: body?, content };
        Some((row, Columns { at: at?, actor: actor?, kind: kind?, task, run }))
    }

    fn hash(&mut self) {
        while let Some((row, _)) = self.row(self.hashes.len()) {
            self.hashes.push(Hashes::of(row));
        }
    }

    /// Leaves the bundle empty.
    fn check(&mut self, verifier: &mut Verifier) {
        self.hash();
        for ((row, columns), hashes) in (0..).map_while(|index| self.row(index)).zip(&self.hashes) {
            verifier.check_row(row, Some(columns), hashes);
        }
        self.texts.clear();
        self.texts.shrink_to(2 * BUNDLE_BYTES);
        self.rows.clear();
        self.hashes.clear();
    }
}

impl Engine {
    /// `note` is an event whose hash the proof is to hold.
    pub fn verify(&self, note: Option<Seq>) -> Result<Proof> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        self.verify_in_transaction(note)
    }

    pub(crate) fn verify_in_transaction(&self, note: Option<Seq>) -> Result<Proof> {
        let (mut verifier, meter) = (Verifier::noting(note), Meter::new("verifying", self.head().ok()));
        let ((send, bundles), (give_back, spent)) = (mpsc::sync_channel::<Bundle>(WAITING), mpsc::channel::<Bundle>());
        let scanned = std::thread::scope(|scope| {
            scope.spawn(|| {
                for mut bundle in bundles {
                    bundle.check(&mut verifier);
                    let _ = give_back.send(bundle);
                }
            });
            let mut bundle = Bundle::default();
            let scanned = self.store().scan_all(&mut |row, columns| {
                meter.reach(row.seq);
                bundle.push(row, columns);
                if bundle.texts.len() + size_of_val(&*bundle.rows) > BUNDLE_BYTES {
                    let full = std::mem::replace(&mut bundle, spent.try_recv().unwrap_or_default());
                    if let Err(TrySendError::Full(mut full)) = send.try_send(full) {
                        full.hash();
                        let _ = send.send(full);
                    }
                }
                ControlFlow::Continue(())
            });
            let _ = send.send(bundle);
            drop(send);
            scanned
        });
        match scanned {
            // That says nothing of the chain.
            Err(lost @ daicho_journal::Error::Unreachable { .. }) => return Err(lost.into()),
            Err(cause) => verifier.fail_to_read(&cause),
            Ok(()) => {}
        }
        Ok(verifier.finish()?)
    }
}
