//! Masking a secret in the journal.

use super::patches::{self, PATCHED, Repatcher};
use super::progress::Meter;
use crate::{Engine, Error, Result};
use daicho_journal::{
    Access, Actor, Blinding, Content, Digested, Fact, Fault, Filter, GitId, Mask, Record, Redaction, Seq, Timestamp,
    Transaction,
};
use std::collections::{BTreeMap, BTreeSet};

/// An event whose content has digests.
struct Digests {
    seq: Seq,
    end: Seq,
    source: Option<Seq>,
    of: Vec<Digested>,
}

/// Where a secret is in the journal. Each search goes on from the last.
pub struct Exposure<'a> {
    mask: Mask<'a>,
    is_in_name: &'a dyn Fn(&str) -> bool,
    /// The events whose content holds it.
    pub maskable: Vec<Seq>,
    /// Those in which it has been masked.
    pub masked: Vec<Seq>,
    /// Those that hold it in an id, a path or a key, which cannot be changed without breaking the chain.
    pub sealed: Vec<Seq>,
    /// Every commit that daicho has made, as these hold texts too.
    pub commits: Vec<GitId>,
    searched: Option<Seq>,
    /// The content hashes that earlier redactions gave.
    redacted: BTreeMap<Seq, String>,
    /// The last event of each command that has it anywhere.
    commands: BTreeSet<Seq>,
    digests: Vec<Digests>,
    /// Every patch of a saved file, with the last event of its command.
    patches: Vec<(Seq, Seq)>,
    /// How many of them have been searched with their pieces joined.
    joined: usize,
    is_work_blinded: bool,
}

impl<'a> Exposure<'a> {
    /// `is_in_name` finds the secret in an id or a path, where it may have been cut or respelled.
    pub fn new(mask: Mask<'a>, is_in_name: &'a dyn Fn(&str) -> bool) -> Exposure<'a> {
        Exposure {
            mask,
            is_in_name,
            maskable: Vec::new(),
            masked: Vec::new(),
            sealed: Vec::new(),
            commits: Vec::new(),
            searched: None,
            redacted: BTreeMap::new(),
            commands: BTreeSet::new(),
            digests: Vec::new(),
            patches: Vec::new(),
            joined: 0,
            is_work_blinded: false,
        }
    }

    fn note(&mut self, record: &Record) -> Result<()> {
        let (seq, header) = (record.seq, record.header()?);
        let (is_maskable, is_sealed) = (record.masked(self.mask)?.is_some(), record.seals(self.is_in_name)?);
        self.maskable.extend(is_maskable.then_some(seq));
        self.sealed.extend(is_sealed.then_some(seq));
        self.commands.extend((is_maskable || is_sealed).then_some(header.end));
        self.patches.extend((header.kind == PATCHED).then_some((seq, header.end)));
        let of = record.digests()?;
        if !of.is_empty() {
            self.digests.push(Digests { seq, end: header.end, source: header.source, of });
        }
        if matches!(&*header.kind, "content.redacted" | "landing.started") {
            match record.event()?.fact {
                Fact::ContentRedacted { events } => {
                    self.redacted.extend(events.into_iter().map(|entry| (entry.seq, entry.content_hash)));
                }
                Fact::LandingStarted { commit, .. } => self.commits.extend(commit),
                _ => {}
            }
        }
        self.searched = Some(seq);
        Ok(())
    }

    /// The events to change, each with the sorts of its digests that may depend on the secret.
    fn changes(&self) -> BTreeMap<Seq, Vec<Digested>> {
        let holds = |seq: &Seq| [&self.maskable, &self.sealed].iter().any(|events| events.binary_search(seq).is_ok());
        let mut changes: BTreeMap<_, _> = self.maskable.iter().map(|&seq| (seq, Vec::new())).collect();
        for event in &self.digests {
            let depends = |of: &Digested| match of {
                Digested::Arguments => self.commands.contains(&event.end),
                Digested::Document => holds(&event.seq) || event.source.as_ref().is_some_and(holds),
                Digested::Work => !self.is_work_blinded,
            };
            let sorts: Vec<Digested> = event.of.iter().copied().filter(depends).collect();
            changes.extend((!sorts.is_empty()).then_some((event.seq, sorts)));
        }
        changes
    }
}

impl Engine {
    fn extend_search(&self, exposure: &mut Exposure<'_>) -> Result<()> {
        let meter = Meter::new("searching", self.head()?);
        self.store().each(&Filter { after: exposure.searched, ..Filter::default() }, |record| {
            meter.reach(record.seq);
            exposure.note(&record)?;
            Ok::<(), Error>(())
        })?;
        for &(seq, end) in &exposure.patches[exposure.joined..] {
            if let Err(place) = exposure.maskable.binary_search(&seq)
                && patches::holds(self.store(), seq, exposure.mask)?
            {
                exposure.maskable.insert(place, seq);
                exposure.commands.insert(end);
            }
        }
        exposure.joined = exposure.patches.len();
        Ok(())
    }

    /// Searches the events that are new to `exposure`, and holds up no writer.
    pub fn find_secret(&self, exposure: &mut Exposure<'_>) -> Result<()> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        self.extend_search(exposure)
    }

    /// Needs the write lock.
    fn replace_contents(&self, exposure: &Exposure<'_>, blinding: &Blinding<'_>) -> Result<Vec<Redaction>> {
        let (mut redactions, mut is_state_stale) = (Vec::new(), false);
        let mut changes = exposure.changes();
        let is_at_stake = |seq: &Seq| exposure.maskable.first().is_some_and(|first| seq >= first);
        let patches = || exposure.patches.iter().map(|(seq, _)| *seq).filter(is_at_stake);
        let mut repatcher = Repatcher::new(self.store(), exposure.mask, patches())?;
        for seq in patches() {
            changes.entry(seq).or_default();
        }
        for (seq, sorts) in changes {
            let Some(record) = self.store().record(seq)? else { continue };
            let repatched = repatcher.repatched(&record, exposure.maskable.binary_search(&seq).is_ok())?;
            let masked = repatched.as_ref().unwrap_or(&record).masked(exposure.mask)?.or(repatched);
            let Some(new) = masked.as_ref().unwrap_or(&record).blinded(&sorts, blinding)?.or(masked) else { continue };
            let expected = exposure.redacted.get(&seq).map(String::as_str).or(record.header()?.content_hash);
            // A new hash would make an earlier tampering look lawful.
            if record.content_hash().as_deref() != expected {
                return Err(Fault::invalid(seq, "its content does not match its content hash").into());
            }
            is_state_stale |= new.withheld()? != record.withheld()?;
            repatcher.note_change(&record)?;
            self.store().replace_content(&new)?;
            redactions.extend(new.content_hash().map(|content_hash| Redaction { seq, content_hash }));
        }
        // The state has copies of withheld values.
        if is_state_stale {
            self.store().clear_values()?;
            self.catch_up()?;
        }
        Ok(redactions)
    }

    /// In one transaction, masks every content that holds the secret, blinds the digests that may depend on it, and
    /// appends who did so and why. `clean` are digests of playbooks and work trees that are known not to hold it.
    pub fn redact(
        &self,
        actor: Actor,
        exposure: &mut Exposure<'_>,
        clean: &BTreeSet<String>,
        reason: &str,
    ) -> Result<()> {
        self.store().require_owner()?;
        self.find_secret(exposure)?;
        let masked = (exposure.mask)(reason.as_bytes());
        let reason = masked.map_or(reason.into(), |masked| String::from_utf8_lossy(&masked).into_owned());
        let blinding = Blinding::new(clean)?;
        self.batch(|batch| {
            self.extend_search(exposure)?;
            let events = self.replace_contents(exposure, &blinding)?;
            batch.try_command(actor, Timestamp::now(), |ctx| {
                if !events.is_empty() {
                    ctx.emit(Fact::ContentRedacted { events }, Content::text(reason));
                }
                Ok(())
            })
        })?;
        exposure.masked.append(&mut exposure.maskable);
        exposure.is_work_blinded = true;
        Ok(())
    }

    /// Clears what replaced rows have left in the database's files, and deletes the snapshots, which have copies of
    /// withheld values. False if a reader keeps that from finishing.
    pub fn scrub(&self) -> Result<bool> {
        let (discarded, is_scrubbed) = (self.discard_snapshots(), self.store().scrub()?);
        discarded.map(|()| is_scrubbed)
    }
}
