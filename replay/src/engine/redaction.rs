//! Masking a secret in the journal.

use super::progress::Meter;
use crate::{Engine, Error, Result};
use daicho_journal::{Access, Actor, Content, Fact, Fault, Filter, Mask, Redaction, Seq, Transaction};
use std::collections::BTreeMap;

/// Where a secret is in the journal.
#[derive(Debug, Default)]
pub struct Exposure {
    /// The events whose content holds it.
    pub maskable: Vec<Seq>,
    /// Those that hold it in an id, a path or a key, which cannot be changed without breaking the chain.
    pub sealed: Vec<Seq>,
    searched: Option<Seq>,
    /// The content hashes that earlier redactions gave.
    redacted: BTreeMap<Seq, String>,
}

impl Engine {
    fn extend_search(&self, mask: Mask<'_>, exposure: &mut Exposure) -> Result<()> {
        let meter = Meter::new("searching", self.head()?);
        self.store().each(&Filter { after: exposure.searched, ..Filter::default() }, |record| {
            meter.reach(record.seq);
            exposure.maskable.extend(record.masked(mask)?.map(|_| record.seq));
            exposure.sealed.extend(record.seals(mask)?.then_some(record.seq));
            if record.body.contains("content.redacted")
                && let Fact::ContentRedacted { events } = record.event()?.fact
            {
                exposure.redacted.extend(events.into_iter().map(|entry| (entry.seq, entry.content_hash)));
            }
            exposure.searched = Some(record.seq);
            Ok::<(), Error>(())
        })
    }

    /// Searches the whole journal, and holds up no writer.
    pub fn exposure(&self, mask: Mask<'_>) -> Result<Exposure> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let mut exposure = Exposure::default();
        self.extend_search(mask, &mut exposure).map(|()| exposure)
    }

    fn mask_all(&self, mask: Mask<'_>, exposure: &mut Exposure) -> Result<Vec<Redaction>> {
        self.extend_search(mask, exposure)?;
        let mut redactions = Vec::new();
        for &seq in &exposure.maskable {
            let Some(record) = self.store().record(seq)? else { continue };
            let Some(masked) = record.masked(mask)? else { continue };
            let expected = exposure.redacted.get(&seq).map(String::as_str).or(record.header()?.content_hash);
            // A new hash would make an earlier tampering look lawful.
            if record.content_hash().as_deref() != expected {
                return Err(Fault::invalid(seq, "its content does not match its content hash").into());
            }
            self.store().replace_content(&masked)?;
            redactions.extend(masked.content_hash().map(|content_hash| Redaction { seq, content_hash }));
        }
        exposure.maskable = redactions.iter().map(|entry| entry.seq).collect();
        Ok(redactions)
    }

    /// Masks every content that holds the secret, and appends who did so and why, in one transaction.
    pub fn redact(&self, actor: Actor, mask: Mask<'_>, reason: &str) -> Result<Exposure> {
        self.store().require_owner()?;
        let mut exposure = self.exposure(mask)?;
        let reason =
            mask(reason.as_bytes()).map_or(reason.into(), |masked| String::from_utf8_lossy(&masked).into_owned());
        self.try_transact(actor, |ctx| {
            let events = self.mask_all(mask, &mut exposure)?;
            if !events.is_empty() {
                ctx.emit(Fact::ContentRedacted { events }, Content::text(reason));
            }
            Ok(())
        })?;
        Ok(exposure)
    }

    /// Clears what replaced rows have left in the database's files. False if a reader keeps that from finishing.
    pub fn scrub(&self) -> Result<bool> {
        Ok(self.store().scrub()?)
    }
}
