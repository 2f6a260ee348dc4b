//! `queue/tasks/AGENT.yaml`.

use super::Schema;
use super::status::Source;
use crate::dialects::ReadMode;
use crate::dialects::projection::View;
use crate::dialects::yaml::{Node, Value};
use crate::dialects::{Reading, words};
use daicho_journal::{AgentId, Content, TaskId};
use daicho_projections::Slot;
use daicho_projections::intake::{CHECKS, Claim, TaskClaim, TaskRef};
use daicho_projections::work::tasks::{Status, Task};
use daicho_projections::work::warnings::SCHEMA_MISMATCH;
use daicho_projections::work::{criteria, dependencies, queues};

const FEEDBACK: &str = "review_feedback";

/// A document and the mappings nested in it under `task`, innermost first.
fn layers(document: &Node) -> Vec<&Node> {
    let mut layers: Vec<&Node> =
        std::iter::successors(Some(document), |node| node.get("task").filter(|task| task.is_map())).collect();
    layers.reverse();
    layers
}

fn word<'a>(layers: &[&'a Node], keys: &[&str]) -> Option<&'a str> {
    layers.iter().find_map(|layer| layer.word(keys))
}

/// The task that a task file or a report names.
pub(super) fn task_ref(layers: &[&Node], worker: Option<AgentId>) -> TaskRef {
    let name = word(layers, &["task_id", "subtask_id"]).filter(|name| !words::is_idle(name));
    let run = word(layers, &["parent_cmd", "cmd_id", "cmd"]).and_then(words::id);
    match name.and_then(|name| name.parse::<TaskId>().ok()) {
        Some(id) => TaskRef { run: Some(id.run()), name: words::id(id.name()), worker },
        None => TaskRef { run, name: name.and_then(words::id), worker },
    }
}

fn claim(reading: &mut Reading, agent: &AgentId, source: &Source<'_>, document: &Node, in_slot: bool) -> Option<Claim> {
    let layers = layers(document);
    if !document.is_map() {
        reading.wrong_shape(document, "a mapping under `task`");
        return None;
    }
    let mut task = task_ref(&layers, Some(agent.clone()));
    task.name = task.name.or_else(|| words::id(word(&layers, &["id"])?));
    if let Some(garbled) = source.garbled_id(&layers).filter(|_| task.name.is_none()) {
        reading.findings.push(garbled);
        return None;
    }
    let said: Vec<&str> = layers.iter().filter_map(|layer| layer.word(&["status"])).collect();
    // Some teams' scripts write the status beside `task` and leave the one inside behind.
    let furthest = said.iter().filter_map(|word| words::task_status(word)).max();
    let unnamed = task.name.is_none() && task.run.is_none();
    let status = match furthest {
        None if said.iter().any(|word| words::is_idle(word)) => return Some(Claim::Vacant(Slot::Task(agent.clone()))),
        None if unnamed
            && document.get("task").is_some_and(|task| task.text().is_none())
            && said.is_empty()
            && reading.adopting =>
        {
            return None;
        }
        _ if unnamed => {
            reading.lacks(layers[0], "task_id");
            return None;
        }
        Some(Status::Done) => {
            let mut all = layers.iter().flat_map(|layer| source.values(layer, "status"));
            // `blocked` is what it said before its prerequisites were done.
            let objects = |word: &str| words::is_shortfall(word) && words::task_status(word) != Some(Status::Blocked);
            if let Some(other) = all.find(|value| value.text().is_some_and(objects)) {
                reading.find(
                    SCHEMA_MISMATCH,
                    other,
                    format!("`status` is both done and {:?}; give one", other.text().unwrap_or_default()),
                );
                return None;
            }
            Status::Done
        }
        Some(status) => status,
        None if !said.is_empty() => {
            let layer = layers.iter().find(|layer| layer.word(&["status"]).is_some())?;
            reading.unknown_word(layer, "status", "idle, assigned, blocked, in_progress, done, failed, cancelled");
            return None;
        }
        // A file that ends after its id may be half written.
        None if reading.adopting || layers.iter().any(|layer| layer.get("description").is_some()) => Status::Assigned,
        None => {
            reading.lacks(layers[0], "status");
            return None;
        }
    };
    let field = |keys: &[&str]| {
        keys.iter().find_map(|key| layers.iter().find_map(|layer| layer.get(key).filter(|node| !node.is_null())))
    };
    let text = field(&["description", "command", "purpose", "objective"]).and_then(Node::prose);
    let title = field(&["title"]).and_then(Node::prose);
    let (text, title) = if text.is_some() { (text, title) } else { (title, None) };
    if text.is_none() {
        reading.misspelt(layers[0], "description");
    }
    let blocked_by = layers.iter().find_map(|layer| layer.get("blocked_by").or(layer.get("depends_on"))).map(|list| {
        let texts = list.texts();
        let names =
            texts.iter().flat_map(|text| text.split(',')).filter(|name| !words::is_idle(name) && *name != "なし");
        names
            .filter_map(|name| {
                name.parse::<TaskId>()
                    .map(|id| id.to_string())
                    .ok()
                    .or_else(|| words::id::<daicho_journal::TaskName>(name).map(|name| name.to_string()))
            })
            .collect()
    });
    let checks = word(&layers, &["context_task_id", "ashigaru_task_id"]).map(|id| (CHECKS.into(), id.into()));
    let content = Content { text, title, fields: Vec::from_iter(checks), ..Content::NONE };
    Some(Claim::Task(TaskClaim {
        task,
        content: criteria::with(content, field(&[criteria::KEY]).map(Node::texts).unwrap_or_default()),
        status,
        blocked_by,
        outputs: field(&["outputs", "output_path", "target_path"]).map(Node::texts).unwrap_or_default(),
        redo_of: word(&layers, &["redo_of"]).and_then(words::id),
        at: layers.iter().find_map(|layer| reading.time(layer)),
        in_slot,
    }))
}

fn list_of(document: &Node) -> Option<&Node> {
    [Some(document), document.get("tasks")].into_iter().flatten().find(|node| node.is_list())
}

pub(super) fn read(reading: &mut Reading, agent: &AgentId, source: &Source<'_>, document: &Node, alone: bool) {
    let list = list_of(document);
    let entries = list.map(Node::items).unwrap_or_default().iter().map(|item| (item, false));
    let own = (list.is_none() || document.get("task").is_some()).then_some((document, alone));
    for (node, in_slot) in entries.chain(own) {
        match claim(reading, agent, source, node, in_slot) {
            Some(Claim::Vacant(_)) if !in_slot => {}
            Some(claim) => reading.claim(node, claim),
            None => {}
        }
    }
}

/// Sets a key wherever it occurs among a document's layers, else in the innermost.
fn set(node: &mut Node, key: &str, value: &Node, found: bool) {
    let here = node.get(key).is_some();
    if here || (!found && !node.get("task").is_some_and(Node::is_map)) {
        node.set(key, value.clone());
    }
    if let Some(inner) = node.get_mut("task").filter(|task| task.is_map()) {
        set(inner, key, value, found || here);
    }
}

fn awaited(view: &View<'_>, task: &Task) -> Vec<String> {
    let spell = |id: TaskId| if id.run() == task.id.run() { id.name().to_owned() } else { id.to_string() };
    dependencies::unmet(view.state, task).into_iter().map(spell).collect()
}

fn feedback(view: &View<'_>, task: &Task) -> Option<Node> {
    let Content { comments, suggestions, fields, .. } = view.state.content(task.feedback?);
    let aspects = fields.into_iter().map(|(name, text)| format!("{name}: {text}"));
    Some(Node::list(comments.into_iter().chain(aspects).chain(suggestions)))
}

fn output_key(schema: Schema) -> &'static str {
    if schema == Schema::Bank { "output_path" } else { "target_path" }
}

/// Brings one entry up to date, and returns the task it is about.
fn update(view: &View<'_>, schema: Schema, agent: &AgentId, node: &mut Node) -> Option<TaskId> {
    let Claim::Task(claim) =
        claim(&mut Reading::new(view.zone.clone(), ReadMode::Adopting), agent, &Source::default(), node, true)?
    else {
        return None;
    };
    let task = claim.known(view.state)?;
    // A task that went to another agent is over as far as this one is concerned.
    let status = if task.assignee.as_ref() == Some(agent) { task.status } else { Status::Cancelled };
    if claim.status != status {
        set(node, "status", &status.into_str().into(), false);
    }
    let (described, awaited) = (view.state.content(task.described), awaited(view, &task));
    let accepted = criteria::of(&described);
    if !accepted.is_empty() && accepted != criteria::of(&claim.content) {
        set(node, criteria::KEY, &Node::list(accepted), false);
    }
    if described.text.is_some() && described.text != claim.content.text {
        set(node, "description", &described.text.into(), false);
    }
    if described.title.is_some() && described.title != claim.content.title {
        set(node, "title", &described.title.into(), false);
    }
    if claim.blocked_by.unwrap_or_default() != awaited {
        set(node, "blocked_by", &Node::list(awaited), false);
    }
    if claim.outputs != task.outputs {
        set(node, output_key(schema), &task.outputs.first().cloned().into(), false);
        set(node, "outputs", &Node::list(task.outputs.clone()), false);
    }
    match feedback(view, &task) {
        Some(feedback) => set(node, FEEDBACK, &feedback, false),
        None => node.get_mut("task").into_iter().for_each(|inner| inner.remove(FEEDBACK)),
    }
    Some(task.id)
}

/// Whether a saved file holds a task that the journal could not take in.
pub(super) fn has_unknown_task(view: &View<'_>, agent: &AgentId, documents: &[Node]) -> bool {
    let mut reading = Reading::new(view.zone.clone(), ReadMode::Edit);
    documents.iter().for_each(|document| read(&mut reading, agent, &Source::default(), document, true));
    reading.claims.iter().any(|(_, claim)| matches!(claim, Claim::Task(task) if task.known(view.state).is_none()))
}

/// Brings a saved file up to date. False if it is about another task than the one in the slot.
pub(super) fn patch(view: &View<'_>, schema: Schema, agent: &AgentId, documents: &mut [Node]) -> bool {
    let shown = queues::shown(view.state, agent);
    let (mut named, count) = (Vec::new(), documents.len());
    for (index, document) in documents.iter_mut().enumerate() {
        named.extend(document.is_map().then(|| update(view, schema, agent, document)).flatten());
        let list = if document.is_list() { Some(document) } else { document.get_mut("tasks") };
        if let Some(Node { value: Value::List(items), .. }) = list {
            named.extend(items.iter_mut().filter_map(|item| update(view, schema, agent, item)));
            if let Some(task) = shown.as_ref().filter(|task| index + 1 == count && !named.contains(&task.id)) {
                items.push(entry(view, schema, Some(task)));
                named.push(task.id.clone());
            }
        }
    }
    match shown {
        Some(task) => named.contains(&task.id),
        None => count > 0 && (named.is_empty() || count > 1 || list_of(&documents[0]).is_some()),
    }
}

fn entry(view: &View<'_>, schema: Schema, task: Option<&Task>) -> Node {
    let described = task.map(|task| view.state.content(task.described)).unwrap_or_default();
    let accepted = criteria::of(&described);
    let mut entry = Node::map([
        ("task_id", task.map(|task| task.id.name()).into()),
        ("parent_cmd", task.map(|task| task.id.run().to_string()).into()),
        ("description", described.text.into()),
    ]);
    let bank = schema == Schema::Bank;
    if bank {
        ["ticker", "universe", "analysis_type", "timeframe"].into_iter().for_each(|key| entry.set(key, Node::null()));
    }
    entry.set(output_key(schema), task.and_then(|task| task.outputs.first().cloned()));
    if bank {
        entry.set("priority", "medium");
    }
    entry.set("status", task.map_or("idle", |task| task.status.into_str()));
    entry.set("timestamp", task.map(|task| words::stamp(task.created_at, &view.zone)).unwrap_or_default());
    if bank {
        entry.set("execution_command", Node::null());
    }
    let Some(task) = task else { return entry };
    let optional = [
        ("title", described.title.map(Node::from)),
        (criteria::KEY, (!accepted.is_empty()).then(|| Node::list(accepted))),
        ("outputs", (task.outputs.len() > 1).then(|| Node::list(task.outputs.clone()))),
        ("blocked_by", (!task.depends_on.is_empty()).then(|| Node::list(awaited(view, task)))),
        ("redo_of", task.redo_of.as_ref().map(|id| id.name().into())),
        (FEEDBACK, feedback(view, task)),
    ];
    optional.into_iter().for_each(|(key, value)| value.into_iter().for_each(|value| entry.set(key, value)));
    entry
}

pub(super) fn render(view: &View<'_>, schema: Schema, agent: &AgentId) -> Node {
    Node::map([("task", entry(view, schema, queues::shown(view.state, agent).as_ref()))])
}
