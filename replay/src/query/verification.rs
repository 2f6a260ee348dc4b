//! Verifying a stored journal: this thread reads and hashes, while another follows the chain.

use crate::engine::progress::Meter;
use crate::{Engine, Result};
use daicho_journal::{Access, Columns, Filter, Hashes, Proof, Record, Seq, Transaction, Verifier};
use std::ops::ControlFlow;
use std::sync::mpsc;

/// The bytes of records that are passed on at once, and how many such bundles may wait.
const BUNDLE_BYTES: usize = 256 << 10;
const WAITING: usize = 2;

type Bundle = Vec<(Record, Columns, Hashes)>;

impl Engine {
    /// `note` is an event whose hash the proof is to hold.
    pub fn verify(&self, note: Option<Seq>) -> Result<Proof> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let (mut verifier, meter) = (Verifier::noting(note), Meter::new("verifying", self.head().ok()));
        // Bundles come back to be freed, which is slow on any other thread than the one that made them.
        let ((send, bundles), (give_back, spent)) = (mpsc::sync_channel::<Bundle>(WAITING), mpsc::channel::<Bundle>());
        let scanned = std::thread::scope(|scope| {
            scope.spawn(|| {
                for bundle in bundles {
                    bundle
                        .iter()
                        .for_each(|(record, columns, hashes)| verifier.check_hashed(record, Some(columns), hashes));
                    let _ = give_back.send(bundle);
                }
            });
            let (mut bundle, mut bytes) = (Bundle::new(), 0);
            let scanned = self.store().scan(&Filter::default(), &mut |record, columns| {
                meter.reach(record.seq);
                bytes += record.body.len() + record.content.as_ref().map_or(0, String::len) + size_of::<Columns>();
                let hashes = Hashes::of(&record);
                bundle.push((record, columns, hashes));
                if bytes > BUNDLE_BYTES {
                    bytes = 0;
                    let _ = send.send(std::mem::take(&mut bundle));
                    spent.try_iter().for_each(drop);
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
