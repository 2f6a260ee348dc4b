//! From a file's bytes to what it claims, together with whatever is wrong with it.

use super::yaml::{self, Node};
use super::{Kind, agentteams, inbox, report, review, runs, tanebi, task, words};
use daicho_journal::{Team, Timestamp};
use daicho_projections::Zone;
use daicho_projections::intake::Claim;
use daicho_projections::reviews::Lane;
use daicho_projections::slots::Slot;
use daicho_projections::warnings::{Finding, REQUIRED_FIELD_MISSING, SCHEMA_MISMATCH};

#[derive(Debug)]
pub struct Reading {
    /// False if the file is not YAML or is not the kind of document that belongs at its path.
    pub readable: bool,
    pub claims: Vec<(u32, Claim)>,
    pub findings: Vec<Finding>,
    pub(super) zone: Zone,
    /// A file found by `init` is finished, so it may leave out what a half-written one would also lack.
    pub(super) adopting: bool,
}

impl Reading {
    pub(crate) fn new(zone: Zone, adopting: bool) -> Reading {
        Reading { readable: true, claims: Vec::new(), findings: Vec::new(), zone, adopting }
    }

    pub(super) fn claim(&mut self, node: &Node, claim: Claim) {
        self.claims.push((node.line.max(1), claim));
    }

    pub(super) fn find(&mut self, code: &'static str, node: &Node, cause: String) {
        self.findings.push(Finding { code, line: node.line.max(1), column: 1, cause });
    }

    pub(super) fn lacks(&mut self, node: &Node, key: &str) {
        self.find(REQUIRED_FIELD_MISSING, node, format!("`{key}` is missing"));
    }

    pub(super) fn unknown_word(&mut self, node: &Node, key: &str, known: &str) {
        self.unknown_value(node.get(key).unwrap_or(node), key, known);
    }

    pub(super) fn unknown_value(&mut self, value: &Node, key: &str, known: &str) {
        let word = daicho_projections::shorten(&value.prose().unwrap_or_default(), 60).to_owned();
        self.find(SCHEMA_MISMATCH, value, format!("`{key}` is {word:?}, which is not one of {known}"));
    }

    pub(super) fn wrong_shape(&mut self, node: &Node, expected: &str) {
        self.find(SCHEMA_MISMATCH, node, format!("{expected} is expected here"));
    }

    pub(super) fn time(&self, node: &Node) -> Option<Timestamp> {
        words::time(node.word(&["timestamp", "completed_at", "assigned_at", "created_at"])?, &self.zone)
    }
}

pub fn read(team: &Team, path: &str, bytes: &[u8], adopting: bool) -> Reading {
    let (kind, mut reading) = (Kind::of(team, path), Reading::new(Zone::of(team), adopting));
    if let Some(file) = tanebi::File::of(team, path) {
        tanebi::read(&file, bytes, &mut reading);
        return reading;
    }
    let yaml::Parsed { documents, error, notes } =
        if kind == Kind::Sheet { agentteams::load(bytes) } else { yaml::parse(bytes) };
    // Only a list of reports or requests has a history; elsewhere the last document is the one that counts.
    let last = documents.last();
    match &kind {
        Kind::Slot(Slot::Inbox(agent)) => inbox::read(&mut reading, agent, &documents, false),
        Kind::InboxArchive(agent) => inbox::read(&mut reading, agent, &documents, true),
        Kind::Slot(Slot::Runs) => runs::read(&mut reading, team, &documents, error.is_none()),
        Kind::RunArchive => runs::read(&mut reading, team, &documents, false),
        Kind::Slot(Slot::Task(agent)) => {
            documents.iter().for_each(|node| task::read(&mut reading, agent, node, documents.len() == 1))
        }
        Kind::Slot(Slot::Report(agent)) => {
            documents.iter().for_each(|node| report::read(&mut reading, agent, node, None))
        }
        Kind::ExtraReport(agent) => {
            documents.iter().for_each(|node| report::read(&mut reading, agent, node, Some(path)))
        }
        Kind::Slot(Slot::Request(Lane::Plan)) if error.is_none() || adopting => {
            last.into_iter().for_each(|node| review::read_plan_request(&mut reading, node, bytes));
        }
        Kind::Slot(Slot::Request(Lane::Result)) => {
            last.into_iter().for_each(|node| review::read_result_request(&mut reading, node))
        }
        Kind::Slot(Slot::Verdict(lane)) => {
            last.into_iter().for_each(|node| review::read_response(&mut reading, *lane, node))
        }
        Kind::Sheet => last.into_iter().for_each(|node| agentteams::read(&mut reading, path, node)),
        Kind::Slot(_) | Kind::SheetIndex | Kind::Other => {}
    }
    if let Some(error) = error {
        // A broken file never counts as empty, and what else seems wrong with it may be only a misreading.
        reading.claims.retain(|(_, claim)| !matches!(claim, Claim::Vacant(_)));
        (reading.readable, reading.findings) = (false, vec![error]);
        return reading;
    }
    let is_empty = |claim: &Claim| matches!(claim, Claim::Messages { messages, .. } if messages.is_empty());
    reading.readable = reading.findings.is_empty() || reading.claims.iter().any(|(_, claim)| !is_empty(claim));
    reading.findings.extend(notes);
    if let Some(second) = documents.get(1).filter(|_| adopting) {
        let cause = "it holds several documents; daicho reads them all, but scripts that expect one cannot".into();
        reading.findings.push(Finding {
            code: SCHEMA_MISMATCH,
            line: second.line.saturating_sub(1).max(1),
            column: 1,
            cause,
        });
    }
    reading
}
