//! A journal as JSON lines: checking and restoring an export.

use crate::progress::Meter;
use crate::{Error, Ledger, Result};
use daicho_journal::{Access, Head, Proof, Record, Seq, Transaction, Verifier};
use std::io::BufRead;

pub struct Restored {
    pub head: Head,
    /// Why the events could not be projected, when a later release wrote some of them.
    pub newer: Option<String>,
}

/// Verifies the lines of an export, and passes on each record for as long as the chain holds.
fn read(input: &mut dyn BufRead, note: Option<Seq>, mut keep: impl FnMut(&Record) -> Result<()>) -> Result<Proof> {
    let (mut verifier, meter) = (Verifier::noting(note), Meter::new("reading the export", None));
    for line in input.split(b'\n') {
        let (line, seq) = (line?, verifier.expected());
        meter.reach(seq);
        let Ok(line) = std::str::from_utf8(&line) else {
            verifier.fail("it is not UTF-8".into());
            continue;
        };
        let line = line.trim_start_matches('\u{feff}');
        if line.trim().is_empty() {
            continue;
        }
        match Record::from_line(seq, line) {
            Ok(record) => {
                verifier.check(&record, None);
                if verifier.expected() > seq {
                    keep(&record)?;
                }
            }
            Err(cause) => verifier.fail(cause.to_string()),
        }
    }
    Ok(verifier.finish()?)
}

pub fn verify_export(input: &mut dyn BufRead, note: Option<Seq>) -> Result<Proof> {
    read(input, note, |_| Ok(()))
}

/// Fills an empty journal from an export: with all of it, or with nothing.
pub fn restore(ledger: &Ledger, input: &mut dyn BufRead) -> Result<Restored> {
    let transaction = Transaction::begin(ledger.store(), Access::Write)?;
    let head = read(input, None, |record| Ok(ledger.store().append(record)?))?.head;
    let newer = match ledger.catch_up() {
        Ok(_) => None,
        Err(Error::Journal(newer @ daicho_journal::Error::Newer(_))) => Some(newer.to_string()),
        Err(error) => return Err(error),
    };
    ledger.commit(transaction, Some(&head))?;
    Ok(Restored { head, newer })
}
