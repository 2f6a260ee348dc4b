//! From a file's bytes to what it claims, together with whatever is wrong with it.

use super::yaml::{self, Node, Parsed};
use super::{Finding, FindingKind, family_of, words};
use daicho_journal::{Team, Timestamp};
use daicho_projections::intake::Claim;
use daicho_projections::work::warnings::{REQUIRED_FIELD_MISSING, SCHEMA_MISMATCH};
use daicho_projections::{Zone, closest, shorten};

#[derive(Clone, Copy, PartialEq)]
pub enum ReadMode {
    /// An agent has just saved the file, and may not have finished.
    Edit,
    /// The file is finished, as one that `init` finds is, so it may leave out what a half-written one would lack.
    Adopting,
}

#[derive(Debug)]
pub struct Reading {
    /// False if the file is not YAML or is not the kind of document that belongs at its path.
    pub readable: bool,
    pub claims: Vec<(u32, Claim)>,
    pub findings: Vec<Finding>,
    pub(super) zone: Zone,
    pub(super) adopting: bool,
    bad_date: Option<Finding>,
}

impl Reading {
    pub(crate) fn new(zone: Zone, mode: ReadMode) -> Reading {
        let adopting = mode == ReadMode::Adopting;
        Reading { readable: true, claims: Vec::new(), findings: Vec::new(), zone, adopting, bad_date: None }
    }

    pub(super) fn claim(&mut self, node: &Node, claim: Claim) {
        self.claims.push((node.line.max(1), claim));
    }

    pub(super) fn find(&mut self, code: &'static str, node: &Node, cause: String) {
        Finding::new(code, node.line, cause).add_to(&mut self.findings);
    }

    pub(super) fn lacks(&mut self, node: &Node, key: &str) {
        self.find(REQUIRED_FIELD_MISSING, node, format!("`{key}` is missing"));
    }

    /// Notes an entry that has no text, but a key that is nearly `key`.
    pub(super) fn misspelt(&mut self, node: &Node, key: &str) {
        if let Some((slip, value)) =
            node.entries().iter().find(|(name, _)| !yaml::same_key(name, key) && closest(name, [key]).is_some())
        {
            self.find(REQUIRED_FIELD_MISSING, value, format!("`{key}` is missing; is `{slip}` meant for it?"));
        }
    }

    pub(super) fn unknown_word(&mut self, node: &Node, key: &str, known: &str) {
        self.unknown_value(node.get(key).unwrap_or(node), key, known);
    }

    pub(super) fn unknown_value(&mut self, value: &Node, key: &str, known: &str) {
        let word = shorten(&value.prose().unwrap_or_default(), 60).to_owned();
        self.find(SCHEMA_MISMATCH, value, format!("`{key}` is {word:?}, which is not one of {known}"));
    }

    pub(super) fn wrong_shape(&mut self, node: &Node, expected: &str) {
        self.find(SCHEMA_MISMATCH, node, format!("{expected} is expected here"));
    }

    /// An entry's time. Of those that cannot be read, a file's first is reported.
    pub(super) fn time(&mut self, node: &Node) -> Option<Timestamp> {
        let key = ["timestamp", "completed_at", "assigned_at", "created_at"]
            .into_iter()
            .find(|key| node.word(&[key]).is_some())?;
        let text = node.word(&[key])?;
        let time = words::time(text, &self.zone);
        if time.is_none() && self.bad_date.is_none() {
            let cause = format!(
                "`{key}` is {:?}, which is no date or can be read as two; write it as 2026-02-17T09:30:00",
                shorten(text, 60)
            );
            self.bad_date = Some(Finding::new(SCHEMA_MISMATCH, node.get(key).unwrap_or(node).line, cause));
        }
        time
    }

    /// Adds what is wrong with the YAML itself, once its documents have been read.
    pub(super) fn finish(&mut self, parsed: Parsed) {
        if let Some(error) = parsed.error {
            // A broken file never counts as empty, and what else seems wrong with it may be only a misreading.
            self.claims.retain(|(_, claim)| !matches!(claim, Claim::Vacant(_)));
            (self.readable, self.findings) = (false, vec![error]);
            return;
        }
        let is_empty = |claim: &Claim| {
            matches!(claim, Claim::Unclear(_))
                || matches!(claim, Claim::Messages { messages, .. } if messages.is_empty())
        };
        self.readable = self.findings.is_empty() || self.claims.iter().any(|(_, claim)| !is_empty(claim));
        self.findings.extend(self.bad_date.take().into_iter().chain(parsed.notes));
        if let Some(second) = parsed.documents.get(1).filter(|_| self.adopting) {
            let cause = "it holds several documents; daicho reads them all, but scripts that expect one cannot".into();
            let line = second.line.saturating_sub(1).max(1);
            self.findings.push(Finding { kind: FindingKind::SeveralDocuments, line, column: 1, cause });
        }
    }
}

pub fn read(team: &Team, path: &str, bytes: &[u8], mode: ReadMode) -> Reading {
    let mut reading = Reading::new(Zone::of(team), mode);
    match family_of(team, path) {
        Some(family) => family.read(team, path, bytes, &mut reading),
        None => reading.finish(yaml::parse(bytes)),
    }
    reading
}
