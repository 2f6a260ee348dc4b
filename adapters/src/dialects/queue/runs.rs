//! The list of requests: BANK's `manager_to_senior.yaml`, which has no statuses, and shogun's `shogun_to_karo.yaml`.

use super::Schema;
use crate::dialects::projection::View;
use crate::dialects::yaml::{self, Lists, Node, Value, emit};
use crate::dialects::{ReadMode, Reading, words};
use daicho_journal::{Content, RunId, Seq};
use daicho_projections::Origin;
use daicho_projections::intake::{Claim, RunClaim};
use daicho_projections::queries::read_ahead;
use daicho_projections::work::runs::{self, Run};
use std::collections::BTreeSet;

const ID_KEYS: [&str; 3] = ["id", "request_id", "cmd_id"];
const TEXT_KEYS: [&str; 3] = ["command", "objective", "description"];
/// The further keys whose change amends a request.
const TERMS: [&str; 3] = ["details", "constraints", "acceptance_criteria"];
const CONTAINERS: [&str; 3] = ["commands", "queue", "requests"];

fn container_key(document: &Node) -> Option<&'static str> {
    CONTAINERS.into_iter().find(|key| document.get(key).is_some())
}

fn id_of(item: &Node, key: Option<&str>) -> Option<RunId> {
    words::id(item.word(&ID_KEYS).or(key)?)
}

fn content(item: &Node) -> Content {
    let (text, purpose) = (item.first_prose(&TEXT_KEYS), item.first_prose(&["purpose", "title"]));
    let (text, title) = if text.is_some() { (text, purpose) } else { (purpose, None) };
    let fields = TERMS.into_iter().filter_map(|key| Some((key.to_owned(), said(item.get(key)?)?))).collect();
    Content { text, title, fields, ..Content::NONE }
}

/// A value as text, unless it is empty.
fn said(node: &Node) -> Option<String> {
    let is_empty = (node.is_list() || node.is_map()) && node.items().is_empty() && node.entries().is_empty();
    node.prose().filter(|_| !is_empty).map(|text| text.trim_end().to_owned())
}

/// What a request says beside its text: its title, or all the other keys of the entry that it was read from.
pub fn request_fields(request: &Content) -> Vec<(String, String)> {
    let Some(item) = request.document.as_ref().and_then(|text| yaml::parse(text.as_bytes()).documents.pop()) else {
        let title = request.title.iter().map(|title| ("title".to_owned(), title.clone()));
        return title.chain(request.fields.iter().cloned()).collect();
    };
    let is_bookkeeping = |key: &str| ID_KEYS.iter().chain(&["status", "timestamp"]).any(|it| yaml::same_key(it, key));
    let entries = item.entries().iter().filter(|(key, node)| !is_bookkeeping(key) && node.prose() != request.text);
    entries.filter_map(|(key, node)| Some((key.clone(), said(node)?))).collect()
}

/// A document's entries, each with its key if they are a mapping. `None` if it is no list of requests.
fn entries(document: &Node) -> Option<Vec<(Option<&str>, &Node)>> {
    let list = container_key(document).and_then(|key| document.get(key)).unwrap_or(document);
    Some(match &list.value {
        Value::List(items) => items.iter().map(|item| (None, item)).collect(),
        Value::Map(_) if id_of(list, None).is_some() => vec![(None, list)],
        Value::Map(entries) if container_key(document).is_some() => {
            entries.iter().map(|(key, item)| (Some(key.as_str()), item)).collect()
        }
        _ if list.is_null() => Vec::new(),
        _ => return None,
    })
}

/// The ids that several entries have.
fn shared_ids(documents: &[Node]) -> BTreeSet<RunId> {
    let ids = documents.iter().filter_map(entries).flatten().filter_map(|(key, item)| id_of(item, key));
    let mut seen = BTreeSet::new();
    ids.filter(|id| !seen.insert(id.clone())).collect()
}

fn claim(reading: &mut Reading, shared: &BTreeSet<RunId>, key: Option<&str>, item: &Node) -> Option<RunClaim> {
    let id = id_of(item, key).filter(|_| item.is_map())?;
    let status = item.word(&["status"]).map(|word| {
        words::run_status(word).unwrap_or_else(|| {
            reading.unknown_word(
                item,
                "status",
                "pending, in_progress, paused, done, cancelled; the request is paused",
            );
            runs::RunStatus::Paused
        })
    });
    Some(RunClaim { shares_id: shared.contains(&id), id, content: content(item), status, at: reading.time(item) })
}

/// `whole` means that what the file leaves out is known to be absent.
pub(super) fn read(reading: &mut Reading, schema: Schema, documents: &[Node], whole: bool) {
    let (mut listed, shared) = (Vec::new(), shared_ids(documents));
    for document in documents {
        let Some(entries) = entries(document) else {
            return reading.wrong_shape(
                container_key(document).and_then(|key| document.get(key)).unwrap_or(document),
                "a list of requests",
            );
        };
        for (key, item) in entries {
            let Some(mut claim) = claim(reading, &shared, key, item) else {
                reading.lacks(item, if schema == Schema::Bank { "request_id" } else { "id" });
                continue;
            };
            if claim.content.text.is_none() {
                reading.misspelt(item, if schema == Schema::Bank { "objective" } else { "command" });
            }
            claim.content.document = Some(emit(item, Lists::Indented));
            listed.push(claim.id.clone());
            reading.claim(item, Claim::Run(claim));
        }
    }
    // `queue:` alone is also how a longer list begins, so only `queue: []` says that there is nothing.
    let is_list = |document: &Node| document.get("queue").is_some_and(Node::is_list);
    if whole
        && schema == Schema::Bank
        && shared.is_empty()
        && reading.findings.is_empty()
        && documents.iter().any(is_list)
    {
        reading.claims.push((1, Claim::RunList(listed)));
    }
}

/// Gives an entry the id that its run has, where that is another.
fn set_id(item: &mut Node, run: &Run) {
    if id_of(item, None).as_ref() != Some(&run.id) {
        item.set(ID_KEYS.into_iter().find(|key| item.word(&[key]).is_some()).unwrap_or("id"), run.id.as_str());
    }
}

fn update(view: &View<'_>, schema: Schema, item: &mut Node, run: &Run) {
    let word = item.word(&["status"]);
    // In a team's own words `queued` means pending. On a run that daicho has queued, it is daicho's word.
    let was_queued = run.after.is_some() && word == Some(runs::RunStatus::Queued.into_str());
    let shown = if was_queued { Some(runs::RunStatus::Queued) } else { word.and_then(words::run_status) };
    let differs = shown.map_or(word.is_none() && run.status != runs::RunStatus::Pending, |status| status != run.status);
    if differs && (schema == Schema::Shogun || word.is_some() || run.waits_for().is_some()) {
        item.set("status", run.status.into_str());
    }
    if let Some(after) = &run.after {
        item.set("after", after.as_str());
    }
    if !run.amendments.is_empty() {
        item.set("amendments", Node::list(run.amendment_texts(view.state)));
    }
}

fn item(view: &View<'_>, schema: Schema, run: &Run) -> Node {
    let request = run.request.map(|seq| view.state.content(seq)).unwrap_or_default();
    // Its lines are those of another text, so they must not pass for lines of the file.
    let written = request
        .document
        .and_then(|text| yaml::parse(text.as_bytes()).documents.pop())
        .map(|node| Node::from(node.value));
    let id = Node::from(run.id.as_str());
    let mut item = written.unwrap_or_else(|| match schema {
        Schema::Bank => Node::map([
            ("request_id", id.clone()),
            ("objective", request.text.into()),
            ("ticker", Node::null()),
            ("universe", Node::null()),
            ("analysis_type", Node::null()),
            ("timeframe", Node::null()),
            ("output_format", Node::list::<Node>([])),
            ("priority", "medium".into()),
            ("due_date", Node::null()),
            ("constraints", Node::list::<Node>([])),
        ]),
        Schema::Shogun => Node::map([
            ("id", id.clone()),
            ("timestamp", words::stamp(run.requested_at, &view.zone).into()),
            ("purpose", request.title.clone().into()),
            ("command", request.text.into()),
            ("priority", "medium".into()),
            ("status", run.status.into_str().into()),
        ]),
    });
    if let Some(title) = request.title.filter(|_| content(&item).title.is_none()) {
        item.set("title", title);
    }
    set_id(&mut item, run);
    update(view, schema, &mut item, run);
    item
}

/// The runs that the file must show: those open, and those that ended since it was saved.
fn due(view: &View<'_>, schema: Schema, saved: Option<Seq>) -> Vec<Run> {
    let mut due = runs::open(view.state);
    if schema == Schema::Shogun {
        let unseen = |run: &Run| run.changed.origin == Origin::Command && Some(run.opened.seq) > saved;
        due.extend(runs::lately_ended(view.state).into_iter().filter(unseen));
    }
    due.retain(|run| run.request.is_some());
    due.sort_by_key(|run| run.opened.seq);
    read_ahead::runs(view.state, &due);
    due
}

pub(super) fn patch(view: &View<'_>, schema: Schema, documents: &mut [Node], saved: Option<Seq>) -> bool {
    let (mut missing, mut listed) = (due(view, schema, saved), BTreeSet::new());
    let (count, shared) = (documents.len(), shared_ids(documents));
    let mut reading = Reading::new(view.zone.clone(), ReadMode::Edit);
    for (index, document) in documents.iter_mut().enumerate() {
        let list = match container_key(document) {
            Some(key) => document.get_mut(key),
            None => Some(document),
        };
        let Some(list) = list else { continue };
        let lone = id_of(list, None).is_some();
        let mut visit = |key: Option<&str>, item: &mut Node| {
            let claim = claim(&mut reading, &shared, key, item);
            if let Some((run, claim)) = claim.and_then(|claim| Some((claim.known(view.state)?, claim))) {
                if claim.id != run.id {
                    set_id(item, &run);
                }
                update(view, schema, item, &run);
                listed.insert(run.id);
            }
        };
        match &mut list.value {
            _ if lone => visit(None, list),
            Value::List(items) => items.iter_mut().for_each(|item| visit(None, item)),
            Value::Map(entries) => entries.iter_mut().for_each(|(key, item)| visit(Some(key), item)),
            Value::Plain(_) | Value::Text(_) => {}
        }
        if index + 1 < count {
            continue;
        }
        missing.retain(|run| !listed.contains(&run.id));
        if !missing.is_empty() {
            let added = missing.iter().map(|run| (run.id.to_string(), item(view, schema, run)));
            match &mut list.value {
                _ if lone => *list = Node::list([list.clone()].into_iter().chain(added.map(|(_, item)| item))),
                Value::List(items) => items.extend(added.map(|(_, item)| item)),
                Value::Map(entries) => entries.extend(added),
                Value::Plain(_) | Value::Text(_) => *list = Node::list(added.map(|(_, item)| item)),
            }
        }
    }
    count > 0
}

pub(super) fn render(view: &View<'_>, schema: Schema) -> Option<Node> {
    let items = Node::list(due(view, schema, None).iter().map(|run| item(view, schema, run)));
    Some(Node::map([(if schema == Schema::Bank { "queue" } else { "commands" }, items)]))
}
