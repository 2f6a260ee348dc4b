//! The bytes of a slot's file: the agent's own, with only those values changed that have to be, or else a new one.

use super::{Queue, dashboard, inbox, report, response, review, runs, task};
use crate::dialects::projection::View;
use crate::dialects::yaml::{self, Lists, Node, emit};
use daicho_journal::{Role, Seq, Team};
use daicho_projections::intake::captures;
use daicho_projections::queries::changes::touched;
use daicho_projections::{Lane, Slot};

/// Whether a slot has a file from the start, before anything has happened in it.
fn has_placeholder(queue: &Queue, team: &Team, slot: &Slot) -> bool {
    match slot {
        Slot::Task(agent) | Slot::Report(agent) => team.agent(agent).is_some_and(|agent| {
            agent.role == Role::Worker || (agent.role == Role::Reviewer && !queue.has_review_files)
        }),
        Slot::Inbox(agent) => !agent.is_operator(),
        _ => true,
    }
}

pub(super) fn project(queue: &Queue, view: &View<'_>, slot: &Slot, path: &str) -> Option<Vec<u8>> {
    let (state, team, schema) = (view.state, view.team, queue.schema);
    let file = captures::get(state, path).unwrap_or_default();
    let touch = touched(state, slot);
    let changed = |capture: Seq| touch.as_ref().is_some_and(|touch| touch.changed.outdates(capture));
    let replaced = |capture: Seq| touch.as_ref().is_some_and(|touch| touch.filled.outdates(capture));
    if let Some(broken) = file.broken.filter(|broken| !replaced(broken.seq)) {
        return Some(captures::bytes(state, broken.seq));
    }
    if let Some(adopted) = file.accepted.filter(|capture| capture.adopted && !changed(capture.seq)) {
        return Some(captures::bytes(state, adopted.seq));
    }
    let capture = file.accepted.map(|capture| capture.seq);
    let in_use = touch.is_some() || !file.path.is_empty();
    if !(in_use || has_placeholder(queue, team, slot) && touched(state, &Slot::Team).is_some()) {
        return None;
    }
    // The agent's document, brought up to date by `patch`; untouched if it needs no change.
    let patched = |capture: Option<Seq>, lists: Lists, patch: &dyn Fn(&mut Vec<Node>) -> bool| {
        let bytes = captures::bytes(state, capture?);
        let written = yaml::parse(&bytes).documents;
        let mut documents = written.clone();
        patch(&mut documents).then(|| yaml::rewrite(&bytes, &written, &documents, lists))
    };
    let occupant = capture.filter(|capture| !replaced(*capture));
    let as_written = || occupant.map(|capture| captures::bytes(state, capture));
    let indented = |node: Node| emit(&node, Lists::Indented).into_bytes();
    Some(match slot {
        Slot::Inbox(agent) => patched(capture, Lists::Flush, &|documents| inbox::patch(view, agent, documents))
            .unwrap_or_else(|| emit(&inbox::render(view, agent), Lists::Flush).into_bytes()),
        Slot::Runs => {
            match patched(capture, Lists::Indented, &|documents| runs::patch(view, schema, documents, capture)) {
                Some(bytes) => bytes,
                None => indented(runs::render(view, schema)?),
            }
        }
        Slot::Task(agent) => {
            let waits = |documents: &[Node]| occupant.is_some() && task::has_unknown_task(view, agent, documents);
            patched(capture, Lists::Indented, &|documents| {
                task::patch(view, schema, agent, documents) || waits(documents)
            })
            .unwrap_or_else(|| {
                [format!("# Task for {agent}\n").into_bytes(), indented(task::render(view, schema, agent))].concat()
            })
        }
        Slot::Report(agent) => as_written().unwrap_or_else(|| indented(report::render(view, schema, agent))),
        Slot::Request(Lane::Plan) => as_written().unwrap_or_else(|| review::render_plan_request(view).into_bytes()),
        Slot::Request(Lane::Result) => {
            patched(occupant, Lists::Indented, &|documents| review::patch_result_request(view, documents))
                .unwrap_or_else(|| indented(review::render_result_request(view)))
        }
        Slot::Verdict(lane) => as_written().unwrap_or_else(|| indented(response::render(view, *lane))),
        Slot::Board => dashboard::render(view, schema).into_bytes(),
        Slot::Team | Slot::Texts | Slot::Item(..) => return None,
    })
}
