//! Saved files that are stored as patches: rebuilding one, and keeping them whole through a redaction.

use crate::{Engine, Error, Result};
use daicho_journal::{Access, Content, Fact, Fault, Mask, Record, Seq, Store, Transaction, Version};
use std::collections::{BTreeMap, BTreeSet};

/// The kind of event whose content has pieces.
pub(super) const PATCHED: &str = "file.patched";

/// `replaced` stands in for what the store holds.
fn version(store: &dyn Store, seq: Seq, replaced: &BTreeMap<Seq, Content>) -> Result<Option<Version>> {
    let mut outcome = Ok(());
    let stored = |seq| store.record(seq)?.map_or(Ok(Content::NONE), |record| record.parsed_content());
    let version = Version::read(seq, |seq| {
        replaced.get(&seq).cloned().map_or_else(|| stored(seq), Ok).unwrap_or_else(|error| {
            outcome = Err(error);
            Content::NONE
        })
    });
    Ok(outcome.map(|()| version)?)
}

/// Whether a version holds the secret. That may show only once its pieces are joined.
pub(super) fn holds(store: &dyn Store, seq: Seq, mask: Mask<'_>) -> Result<bool> {
    Ok(version(store, seq, &BTreeMap::new())?.is_some_and(|version| mask(&version.bytes).is_some()))
}

/// Makes patches anew while a redaction changes events, oldest first. Masking moves the bytes that pieces point to.
pub(super) struct Repatcher<'a> {
    store: &'a dyn Store,
    mask: Mask<'a>,
    /// The patches that may have to change, each with the events that it is cut from.
    sources: BTreeMap<Seq, BTreeSet<Seq>>,
    /// For each of those events, the last patch that needs it.
    last_use: BTreeMap<Seq, Seq>,
    /// What they held before they were changed.
    originals: BTreeMap<Seq, Content>,
}

impl<'a> Repatcher<'a> {
    /// Needs the write lock.
    pub fn new(store: &'a dyn Store, mask: Mask<'a>, patches: impl Iterator<Item = Seq>) -> Result<Repatcher<'a>> {
        let (mut sources, mut last_use) = (BTreeMap::new(), BTreeMap::new());
        for seq in patches {
            let Some(record) = store.record(seq)? else { continue };
            let own = record.parsed_content()?.sources();
            last_use.extend(own.iter().map(|source| (*source, seq)));
            sources.insert(seq, own);
        }
        Ok(Repatcher { store, mask, sources, last_use, originals: BTreeMap::new() })
    }

    /// The record of a patch with its version masked, if it holds the secret or is cut from a changed event.
    pub fn repatched(&self, record: &Record, holds_secret: bool) -> Result<Option<Record>> {
        let is_moved = |sources: &BTreeSet<Seq>| sources.iter().any(|source| self.originals.contains_key(source));
        let Some(sources) = self.sources.get(&record.seq).filter(|it| holds_secret || is_moved(it)) else {
            return Ok(None);
        };
        let Some(old) = version(self.store, record.seq, &self.originals)? else { return Ok(None) };
        let bytes = (self.mask)(&old.bytes).unwrap_or(old.bytes);
        let base = sources.last().map(|latest| version(self.store, *latest, &BTreeMap::new())).transpose()?;
        let patch = Version::store(&bytes, || base.flatten());
        // Stretches that are apart in the file are side by side in a patch, and could spell the secret there.
        let is_clean = (self.mask)(&patch.clone().into_bytes()).is_none();
        Ok(record.with_saved(if is_clean { patch } else { Content::bytes(&bytes) })?)
    }

    /// To be called with each record that is replaced.
    pub fn note_change(&mut self, old: &Record) -> Result<()> {
        self.originals.retain(|source, _| self.last_use.get(source) > Some(&old.seq));
        if self.last_use.contains_key(&old.seq) {
            self.originals.insert(old.seq, old.parsed_content()?);
        }
        Ok(())
    }
}

impl Engine {
    /// The path and the exact bytes that an event captured. `None` if it is no capture.
    pub fn saved_file(&self, seq: Seq) -> Result<Option<(String, Vec<u8>)>> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let record = if seq <= self.head()? { self.store().record(seq)? } else { None };
        let fact = record.map(|record| record.event()).transpose()?.map(|event| event.fact);
        let Some(Fact::FileCaptured { path, .. } | Fact::FilePatched { path, .. }) = fact else { return Ok(None) };
        let broken = || Error::from(Fault::invalid(seq, "its pieces do not fit the events that they name"));
        Ok(Some((path, version(self.store(), seq, &BTreeMap::new())?.ok_or_else(broken)?.bytes)))
    }
}
