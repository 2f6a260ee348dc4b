//! Checks a chain, one record at a time, and names the first bad `seq`.

use crate::envelope::GENESIS;
use crate::{Columns, Head, Header, Losses, Record, Row, Seq, redaction::Redactions};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("first bad seq {seq}: {cause}")]
pub struct Fault {
    pub seq: Seq,
    pub kind: FaultKind,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// The store failed to give the event.
    Unreadable,
    /// The event is missing, or is not what the chain says.
    Invalid,
}

impl Fault {
    pub fn invalid(seq: Seq, cause: impl Into<String>) -> Fault {
        Fault { seq, kind: FaultKind::Invalid, cause: cause.into() }
    }

    pub fn is_unreadable(&self) -> bool {
        self.kind == FaultKind::Unreadable
    }
}

/// What a sound chain shows.
#[derive(Clone, Debug)]
pub struct Proof {
    pub journal: String,
    pub head: Head,
    /// The hash of the event that the verifier was to note, if the chain gets that far.
    pub noted: Option<String>,
    pub losses: Losses,
}

/// What a record's bytes hash to.
pub struct Hashes {
    body: blake3::Hash,
    content: Option<blake3::Hash>,
}

impl Hashes {
    pub fn of(record: Row<'_>) -> Hashes {
        let hash = |text: &str| blake3::hash(text.as_bytes());
        Hashes { body: hash(record.body), content: record.content.map(hash) }
    }
}

fn spells(text: &str, hash: &blake3::Hash) -> bool {
    let mut hex = [0; 64];
    hex::encode_to_slice(hash.as_bytes(), &mut hex).is_ok() && hex == text.as_bytes()
}

#[derive(Default)]
pub struct Verifier {
    journal: String,
    to_note: Option<Seq>,
    noted: Option<String>,
    head: Option<Head>,
    losses: Losses,
    /// The first and last event of the command being read.
    command: (Seq, Seq),
    broken: Option<Fault>,
    /// The hash of each content that is not what its envelope says. Only a later redaction excuses it.
    altered: BTreeMap<Seq, String>,
    redacted: BTreeMap<Seq, String>,
}

#[derive(Deserialize)]
struct Creation {
    id: String,
}

impl Verifier {
    pub fn noting(seq: Option<Seq>) -> Verifier {
        Verifier { to_note: seq, ..Verifier::default() }
    }

    /// The position of the record that should come next.
    pub fn expected(&self) -> Seq {
        self.head.as_ref().map_or(Seq(1), |head| head.seq.next())
    }

    pub fn check(&mut self, record: &Record) {
        self.check_row(record.row(), None, &Hashes::of(record.row()));
    }

    /// `stored` are the index columns, when the record comes from a store. Another thread may have hashed it.
    pub fn check_row(&mut self, record: Row<'_>, stored: Option<Columns<&str>>, hashes: &Hashes) {
        let header = match Header::of(record.seq, record.body) {
            Ok(header) => header,
            Err(cause) => return self.fail(cause.to_string()),
        };
        // Redactions past a break still count, or an honest one would be named in place of the break.
        if header.kind == "content.redacted"
            && let Ok(Redactions { events }) = serde_json::from_str(header.data.get())
        {
            let earlier = events.into_iter().filter(|entry| entry.seq < header.seq);
            self.redacted.extend(earlier.map(|entry| (entry.seq, entry.content_hash)));
        }
        if self.broken.is_none() {
            match self.link(record, &header, stored, hashes) {
                Ok(()) => {
                    let head = self.head.get_or_insert_with(|| Head { seq: record.seq, hash: String::new() });
                    head.seq = record.seq;
                    record.hash.clone_into(&mut head.hash);
                }
                Err(cause) => self.fail(cause),
            }
        }
    }

    /// Reports that the store failed to give the next record.
    pub fn fail_to_read(&mut self, cause: &crate::Error) {
        let (seq, cause) = (self.expected(), format!("it cannot be read: {cause}"));
        self.broken.get_or_insert(Fault { seq, kind: FaultKind::Unreadable, cause });
    }

    /// Reports what is wrong with the next record.
    pub fn fail(&mut self, cause: String) {
        let seq = self.expected();
        self.broken.get_or_insert(Fault::invalid(seq, cause));
    }

    fn link(
        &mut self,
        record: Row<'_>,
        header: &Header<'_>,
        stored: Option<Columns<&str>>,
        hashes: &Hashes,
    ) -> Result<(), String> {
        let seq = self.expected();
        if header.seq != seq || record.seq != seq {
            let found = if header.seq == seq { record.seq } else { header.seq };
            return Err(format!("it is missing or out of order: event {found} stands in its place"));
        }
        if !spells(record.hash, &hashes.body) {
            return Err("its bytes do not match its hash".into());
        }
        if header.prev != self.head.as_ref().map_or(GENESIS, |head| &head.hash) {
            return Err("its `prev` is not the hash of the event before it".into());
        }
        if (seq == Seq(1)) != (header.kind == "journal.created") {
            return Err("`journal.created` must be the first event, and only that".into());
        }
        if seq == Seq(1) {
            let Creation { id } = serde_json::from_str(header.data.get()).map_err(|_| "it gives the journal no id")?;
            self.journal = id;
        }
        self.losses.note(header);
        if Some(seq) == self.to_note {
            self.noted = Some(record.hash.into());
        }
        if seq > self.command.1 {
            self.command = (seq, header.end);
        }
        if header.end != self.command.1 || header.end < seq {
            return Err("its `end` does not fit the command it belongs to".into());
        }
        if stored.is_some_and(|stored| header.with_columns(|columns| columns != stored)) {
            return Err("its index columns disagree with its hashed bytes".into());
        }
        match (header.content_hash, hashes.content) {
            (Some(_), None) => return Err("its content is missing".into()),
            (None, Some(_)) => return Err("it has content that was never hashed".into()),
            (Some(sealed), Some(actual)) if !spells(sealed, &actual) => {
                self.altered.insert(seq, actual.to_string());
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Proof, Fault> {
        if self.head.is_none() || self.expected() <= self.command.1 {
            let (first, last) = self.command;
            self.fail(match self.head {
                None => "there are no events".into(),
                Some(_) => format!("it is missing: the command of events {first} to {last} is cut short"),
            });
        }
        let unexplained = (self.altered.keys().chain(self.redacted.keys()))
            .filter(|seq| **seq < self.expected() && self.altered.get(seq) != self.redacted.get(seq))
            .min()
            .map(|&seq| Fault::invalid(seq, "its content does not match its content hash"));
        match (unexplained.or(self.broken), self.head) {
            (None, Some(head)) => Ok(Proof { journal: self.journal, head, noted: self.noted, losses: self.losses }),
            (fault, _) => Err(fault.unwrap_or(Fault::invalid(Seq(1), "there are no events"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Actor, Content, Event, Fact, Redaction, RunId, Timestamp, canonical};

    fn chain(facts: Vec<Fact>) -> Vec<Record> {
        let mut records: Vec<Record> = Vec::new();
        for fact in [Fact::JournalCreated { id: "j".into() }].into_iter().chain(facts) {
            let seq = Seq(records.len() as u64 + 1);
            let (at, actor, content) = (Timestamp::default(), Actor::system(), Content::text("secret"));
            let event = Event { seq, at, actor, source: None, key: None, fact, content };
            records.push(event.seal(seq, records.last().map(|record| record.hash.as_str())).unwrap());
        }
        records
    }

    fn first_bad(records: &[Record]) -> Option<u64> {
        let mut verifier = Verifier::default();
        records.iter().for_each(|record| verifier.check(record));
        verifier.finish().err().map(|fault| fault.seq.0)
    }

    #[test]
    fn only_the_latest_redaction_excuses_changed_content() {
        let masked = r#"{"salt":"00","text":"***"}"#;
        let events = vec![Redaction { seq: Seq(2), content_hash: canonical::hash(masked) }];
        let mut records = chain(vec![Fact::RunEdited { run: RunId::adhoc() }, Fact::ContentRedacted { events }]);
        assert_eq!(first_bad(&records), Some(2), "the secret is still there");
        records[1].content = Some(masked.into());
        assert_eq!(first_bad(&records), None);
        assert_eq!(first_bad(&records[..2]), Some(2), "masked without a record of it");
        records[1].content = None;
        assert_eq!(first_bad(&records), Some(2));
    }
}
