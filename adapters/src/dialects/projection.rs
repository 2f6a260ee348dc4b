//! From the state to a file's bytes. What an agent wrote stands as written until a later event changes it.

use super::yaml::{self, Lists, Node, emit};
use super::{Dialect, Kind, agentteams, dashboard, inbox, path, paths, report, review, runs, slots, tanebi, task};
use base64::{Engine, engine::general_purpose::STANDARD};
use daicho_journal::{Content, Role, Seq, Team};
use daicho_projections::captures::{self, Captured};
use daicho_projections::reviews::Lane;
use daicho_projections::slots::{Shelf, Slot, touched};
use daicho_projections::{Phrases, State, Zone, dossiers, tasks};
use std::collections::BTreeSet;

/// What a renderer works from.
pub(super) struct View<'a> {
    pub state: &'a State<'a>,
    pub team: &'a Team,
    pub dialect: Dialect,
    pub zone: Zone,
}

pub(crate) fn capture_content(bytes: &[u8]) -> Content {
    match std::str::from_utf8(bytes) {
        Ok(text) => Content::text(text),
        Err(_) => Content { base64: Some(STANDARD.encode(bytes)), ..Content::NONE },
    }
}

pub(super) fn captured_bytes(state: &State<'_>, capture: Seq) -> Vec<u8> {
    let content = state.content(capture);
    let binary = content.base64.and_then(|encoded| STANDARD.decode(encoded).ok());
    binary.or(content.text.map(String::into_bytes)).unwrap_or_default()
}

/// Whether a slot has a file from the start, before anything has happened in it.
fn has_placeholder(team: &Team, slot: &Slot) -> bool {
    match slot {
        Slot::Task(agent) | Slot::Report(agent) => team.agent(agent).is_some_and(|agent| {
            agent.role == Role::Worker || (agent.role == Role::Reviewer && Dialect::of(team) == Dialect::Shogun)
        }),
        Slot::Inbox(agent) => !agent.is_operator(),
        _ => true,
    }
}

/// Every path that [`project`] may have something for.
pub(crate) fn projected_paths(state: &State<'_>, team: &Team) -> BTreeSet<String> {
    let usual = slots(team).into_iter().chain([Slot::Board]).filter_map(|slot| path(team, &slot));
    let has_sheets = Dialect::of(team) == Dialect::AgentTeams;
    let sheets = if has_sheets { tasks::all(state) } else { Vec::new() };
    let sheets = sheets.into_iter().flat_map(|task| paths(state, team, &Slot::Item(Shelf::Task, task.id.to_string())));
    let derived = sheets.chain(has_sheets.then(|| agentteams::INDEX.into()));
    // A restored journal is input too, so a captured path is not trusted to stay inside the workspace.
    let is_inside = |path: &String| {
        Dialect::of(team).folders().iter().any(|(folder, _)| path.starts_with(&format!("{folder}/")))
            && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
    };
    let usual = usual.chain(tanebi::projected_paths(state, team));
    usual.chain(captures::all(state).into_iter().map(|file| file.path).chain(derived).filter(is_inside)).collect()
}

fn project_sheet(view: &View<'_>, path: &str, file: &Captured) -> Option<Vec<u8>> {
    let saved = file.accepted.map(|capture| (capture, captured_bytes(view.state, capture.seq)));
    let Some(task) = agentteams::task_at(view.state, path) else { return saved.map(|(_, bytes)| bytes) };
    if agentteams::path_of(view.state, &task).as_deref() != Some(path) {
        // The task has moved to another file, or this one never was its own.
        return saved.filter(|_| dossiers::filed_at(view.state, path).is_none()).map(|(_, bytes)| bytes);
    }
    let is_untouched = touched(view.state, &Slot::Item(Shelf::Task, task.id.to_string())).is_none();
    let mut document = None;
    if let Some((capture, bytes)) = saved {
        let written = agentteams::load(&bytes).documents.pop();
        document =
            written.clone().and_then(|mut document| agentteams::patch(view, &task, &mut document).then_some(document));
        if (capture.adopted && is_untouched) || (document.is_some() && document == written) {
            return Some(bytes);
        }
    }
    Some(emit(&document.unwrap_or_else(|| agentteams::render(view, &task)), Lists::Indented).into_bytes())
}

fn project_index(view: &View<'_>, file: &Captured) -> Option<Vec<u8>> {
    let capture = file.broken.or(file.accepted);
    let saved = capture.map(|capture| captured_bytes(view.state, capture.seq));
    if touched(view.state, &Slot::Board).is_none() && capture.is_none_or(|capture| capture.adopted) {
        return saved;
    }
    let written = saved.and_then(|bytes| yaml::parse(&bytes).documents.pop());
    Some(emit(&agentteams::render_index(view, written.as_ref()), Lists::Indented).into_bytes())
}

/// What belongs at a path, if anything does. For the dashboard, that is daicho's block.
pub(crate) fn project(state: &State<'_>, team: &Team, phrases: Phrases, path: &str) -> Option<Vec<u8>> {
    if let Some(file) = tanebi::File::of(team, path) {
        return tanebi::project(state, team, &file, path);
    }
    let file = captures::get(state, path).unwrap_or_default();
    let view = View { state, team, dialect: Dialect::of(team), zone: Zone::of(team) };
    let slot = match Kind::of(team, path) {
        Kind::Slot(slot) => slot,
        Kind::Sheet if file.broken.is_none() && !agentteams::is_archived(path) => {
            return project_sheet(&view, path, &file);
        }
        Kind::SheetIndex => return project_index(&view, &file),
        _ => return file.broken.or(file.accepted).map(|capture| captured_bytes(state, capture.seq)),
    };
    let touch = touched(state, &slot);
    let changed = |capture: Seq| touch.as_ref().is_some_and(|touch| touch.changed.outdates(capture));
    let replaced = |capture: Seq| touch.as_ref().is_some_and(|touch| touch.filled.outdates(capture));
    if let Some(broken) = file.broken.filter(|broken| !replaced(broken.seq)) {
        return Some(captured_bytes(state, broken.seq));
    }
    if let Some(adopted) = file.accepted.filter(|capture| capture.adopted && !changed(capture.seq)) {
        return Some(captured_bytes(state, adopted.seq));
    }
    let capture = file.accepted.map(|capture| capture.seq);
    let in_use = touch.is_some() || !file.path.is_empty();
    if !(in_use || has_placeholder(team, &slot) && touched(state, &Slot::Team).is_some()) {
        return None;
    }
    // The agent's document, brought up to date by `patch`; untouched if it needs no change.
    let patched = |capture: Option<Seq>, lists: Lists, patch: &dyn Fn(&mut Vec<Node>) -> bool| {
        let bytes = captured_bytes(state, capture?);
        let written = yaml::parse(&bytes).documents;
        let mut documents = written.clone();
        let rewritten =
            |documents: &[Node]| documents.iter().map(|node| emit(node, lists)).collect::<Vec<_>>().join("---\n");
        patch(&mut documents).then(|| if documents == written { bytes } else { rewritten(&documents).into_bytes() })
    };
    let occupant = capture.filter(|capture| !replaced(*capture));
    let as_written = || occupant.map(|capture| captured_bytes(state, capture));
    let indented = |node: Node| emit(&node, Lists::Indented).into_bytes();
    Some(match &slot {
        Slot::Inbox(agent) => {
            let unchanged = capture.filter(|capture| !changed(*capture));
            patched(unchanged, Lists::Flush, &|documents| inbox::agrees(&view, agent, documents))
                .unwrap_or_else(|| emit(&inbox::render(&view, agent), Lists::Flush).into_bytes())
        }
        Slot::Runs => match patched(capture, Lists::Indented, &|documents| runs::patch(&view, documents, capture)) {
            Some(bytes) => bytes,
            None => indented(runs::render(&view)?),
        },
        Slot::Task(agent) => patched(capture, Lists::Indented, &|documents| task::patch(&view, agent, documents))
            .unwrap_or_else(|| {
                [format!("# Task for {agent}\n").into_bytes(), indented(task::render(&view, agent))].concat()
            }),
        Slot::Report(agent) => as_written().unwrap_or_else(|| indented(report::render(&view, agent))),
        Slot::Request(Lane::Plan) => as_written().unwrap_or_else(|| review::render_plan_request(&view).into_bytes()),
        Slot::Request(Lane::Result) => {
            patched(occupant, Lists::Indented, &|documents| review::patch_result_request(&view, documents))
                .unwrap_or_else(|| indented(review::render_result_request(&view)))
        }
        Slot::Verdict(lane) => as_written().unwrap_or_else(|| indented(review::render_response(&view, *lane))),
        Slot::Board => dashboard::render(&view, phrases).into_bytes(),
        Slot::Team | Slot::Texts | Slot::Item(..) => return None,
    })
}
