//! Exporting a journal: all of it, or of a damaged database the part that can be proven.

use crate::engine::progress::Meter;
use crate::{Engine, Result};
use daicho_journal::{Access, Fault, Proof, Record, Salvage, Seq, Transaction, Verifier};
use std::ops::ControlFlow::{self, Break, Continue};

type Scan<'a> = &'a dyn Fn(&mut dyn FnMut(Record) -> ControlFlow<()>) -> daicho_journal::Result<()>;

pub struct Exported {
    /// The last proven event. It ends a command, and a restore accepts everything up to it.
    pub through: Seq,
    /// What the events up to there show, if there are any.
    pub proof: Option<Proof>,
    /// The journal's last event, if that is known.
    pub last: Option<Seq>,
    /// Why no more is proven.
    pub fault: Option<Fault>,
    /// The events after `through` were passed on too.
    pub has_unproven: bool,
}

/// The longest sound beginning, and the fault that follows it.
///
/// Cutting off a fault can also cut off a redaction, without which an earlier event is not proven. So what is left is
/// verified again, until it holds.
fn sound_prefix(scan: Scan<'_>, meter: &Meter) -> Result<(Option<Proof>, Option<Fault>)> {
    let (mut limit, mut fault) = (Seq(u64::MAX), None);
    while limit > Seq::default() {
        let (mut verifier, mut ends) = (Verifier::default(), Vec::new());
        scan(&mut |record| {
            meter.reach(record.seq);
            verifier.check(&record);
            // Commands need telling apart only once there is a fault to stop short of.
            if fault.is_some() && record.header().is_ok_and(|header| header.end == record.seq) {
                ends.push(record.seq);
            }
            if record.seq == limit { Break(()) } else { Continue(()) }
        })?;
        let found = match verifier.finish() {
            Ok(proof) => return Ok((Some(proof), fault)),
            Err(found) => found,
        };
        let before = Seq(found.seq.min(limit).0.saturating_sub(1));
        if fault.is_none() {
            limit = before;
        } else {
            let is_cut_short = found.seq > limit;
            limit = ends.into_iter().filter(|end| *end <= before).max().unwrap_or_default();
            if is_cut_short {
                continue;
            }
        }
        fault = Some(found);
    }
    Ok((None, fault))
}

/// Whether every row is still an event. Then a fault is a change that somebody may have made, and cutting the export
/// short would make it verify.
fn is_legible(scan: Scan<'_>) -> bool {
    let is_json = |text: &String| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let mut all = true;
    let scanned = scan(&mut |record| {
        all = record.header().is_ok() && record.content.as_ref().is_none_or(is_json);
        if all { Continue(()) } else { Break(()) }
    });
    all && scanned.is_ok()
}

/// `proof` is that of all the events, if they have been verified already.
fn export(
    scan: Scan<'_>,
    proof: Option<Proof>,
    last: Option<Seq>,
    is_intact: bool,
    metered: bool,
    mut visit: impl FnMut(Record) -> Result<()>,
) -> Result<Exported> {
    let (proof, fault) = match proof {
        Some(proof) => (Some(proof), None),
        None => sound_prefix(scan, &Meter::new("verifying", last))?,
    };
    let end = proof.as_ref().map(|proof| proof.head.seq).unwrap_or_default();
    let (mut through, mut outcome, meter) = (Seq::default(), Ok(()), Meter::new("reading", end));
    let has_unproven = fault.is_some() && is_intact && is_legible(scan);
    scan(&mut |record| {
        if !has_unproven && (through == end || record.seq != through.next()) {
            return Break(());
        }
        through = record.seq;
        if metered {
            meter.reach(through);
        }
        outcome = visit(record);
        if outcome.is_ok() { Continue(()) } else { Break(()) }
    })?;
    outcome?;
    if through < end {
        return Err(Fault::invalid(through.next(), "it changed while it was being read").into());
    }
    Ok(Exported { through: end, proof, last, fault, has_unproven })
}

impl Engine {
    /// Visits the events, after the chain has been verified. `metered` reports the visits' progress.
    pub fn export(&self, metered: bool, visit: impl FnMut(Record) -> Result<()>) -> Result<Exported> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let scan: Scan<'_> = &|visit| self.store().scan_all(&mut |row, _| visit(row.record()));
        export(scan, self.verify_in_transaction(None).ok(), Some(self.head()?), true, metered, visit)
    }
}

/// [`Engine::export`] for a database that cannot be opened or walked.
pub fn export_salvaged(salvage: &Salvage, metered: bool, visit: impl FnMut(Record) -> Result<()>) -> Result<Exported> {
    let scan: Scan<'_> = &|visit| {
        salvage.scan(visit);
        Ok(())
    };
    export(scan, None, salvage.last(), false, metered, visit)
}
