//! Passes each queue file to the reader of its kind.

use super::status::Source;
use super::{Schema, inbox, report, response, review, runs, task};
use crate::dialects::{Kind, Reading, yaml};
use daicho_journal::{Role, Team};
use daicho_projections::{Lane, Slot};

pub(super) fn read(schema: Schema, team: &Team, kind: &Kind, path: &str, bytes: &[u8], reading: &mut Reading) {
    let parsed = yaml::parse(bytes);
    let (documents, is_valid) = (parsed.documents.as_slice(), parsed.error.is_none());
    // Only a list of reports or requests has a history; elsewhere the last document is the one that counts.
    let last = documents.last();
    let source = Source::of(&parsed, bytes);
    let read_reports = |reading: &mut Reading, agent, extra| {
        let is_reviewer = team.agent(agent).is_some_and(|agent| agent.role == Role::Reviewer);
        report::read(reading, &report::Author { agent, is_reviewer, extra }, &source, documents);
    };
    match kind {
        Kind::Slot(Slot::Inbox(agent)) => inbox::read(reading, agent, documents, false),
        Kind::InboxArchive(agent) => inbox::read(reading, agent, documents, true),
        Kind::Slot(Slot::Runs) => runs::read(reading, schema, documents, is_valid),
        Kind::RunArchive => runs::read(reading, schema, documents, false),
        Kind::Slot(Slot::Task(agent)) => {
            documents.iter().for_each(|node| task::read(reading, agent, &source, node, documents.len() == 1))
        }
        Kind::Slot(Slot::Report(agent)) => read_reports(reading, agent, None),
        Kind::ExtraReport(agent) => read_reports(reading, agent, Some(path)),
        Kind::Slot(Slot::Request(Lane::Plan)) if is_valid || reading.adopting => {
            last.into_iter().for_each(|node| review::read_plan_request(reading, node, bytes));
        }
        Kind::Slot(Slot::Request(Lane::Result)) => {
            last.into_iter().for_each(|node| review::read_result_request(reading, node))
        }
        Kind::Slot(Slot::Verdict(lane)) => last.into_iter().for_each(|node| response::read(reading, *lane, node)),
        Kind::Slot(_) | Kind::Sheet | Kind::SheetIndex | Kind::Other => {}
    }
    reading.finish(parsed);
}
