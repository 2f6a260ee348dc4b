//! A persona's YAML: its figures read out of it, and written back into it.

use super::{Reading, finding, quoted};
use crate::dialects::ReadMode;
use crate::dialects::yaml::{self, Lists, Node};
use crate::{Error, Result};
use daicho_journal::{AgentId, Content, Decimal, Expertise, Fact, PersonaProfile, Team};
use daicho_projections::intake::captures;
use daicho_projections::personas::{Definition, Persona, trust};
use daicho_projections::{ErrorCode, State, Zone};

fn fraction(reading: &mut Reading, node: Option<&Node>, key: &str) -> Option<Decimal> {
    let parse = |text: &str| text.parse().ok().filter(|number: &Decimal| (0.0..=1.0).contains(&number.get()));
    reading.value(node, key, "a number from 0 to 1", parse)
}

fn pattern(entry: &Node) -> Option<String> {
    entry.first_prose(&["pattern"]).or_else(|| entry.prose()).map(|text| text.trim().to_owned())
}

fn listed<'a>(group: Option<&'a Node>, key: &str) -> &'a [Node] {
    let node = group.and_then(|group| group.get(key)).filter(|node| !node.is_null());
    node.map_or(&[], |node| if node.is_list() { node.items() } else { std::slice::from_ref(node) })
}

fn domain_name(entry: &Node) -> Option<&str> {
    entry.word(&["name"]).or(entry.text().map(str::trim))
}

fn profile(reading: &mut Reading, root: &Node) -> PersonaProfile {
    let (performance, evolution, half) = (root.get("performance"), root.get("evolution"), Decimal::rounded(0.5, 1));
    let mut domains = Vec::new();
    for entry in listed(root.get("knowledge"), "domains") {
        let Some(name) = domain_name(entry) else {
            reading.give_up(finding(entry.line, "a domain has no `name`"));
            continue;
        };
        let proficiency = fraction(reading, Some(entry), "proficiency").unwrap_or(half);
        let task_count = reading.count(Some(entry), "task_count").unwrap_or(0);
        domains.push(Expertise { name: name.into(), proficiency, task_count });
    }
    let total_tasks = reading.count(performance, "total_tasks").unwrap_or(0);
    let rate = fraction(reading, performance, "success_rate").map_or(0.0, Decimal::get);
    let score = |text: &str| text.strip_suffix(".0").unwrap_or(text).parse().ok().filter(|score| *score <= 100);
    let event = listed(evolution, "last_evolution_event").last();
    PersonaProfile {
        domains,
        risk_tolerance: fraction(reading, root.get("behavior"), "risk_tolerance").unwrap_or(half),
        trust: reading
            .value(performance, "trust_score", "a whole number from 0 to 100", score)
            .unwrap_or(trust::INITIAL),
        total_tasks,
        successes: (rate * f64::from(total_tasks)).round() as u32,
        fitness: fraction(reading, evolution, "fitness_score"),
        last_run: event.and_then(|event| event.word(&["cmd"])?.rsplit('/').next()?.parse().ok()),
    }
}

/// `filed_as` is the id that the file is named after, which is the one that counts.
pub(super) fn read(reading: &mut Reading, filed_as: Option<&AgentId>, bytes: &[u8]) -> Option<Definition> {
    let root = reading.mapping(bytes, "persona")?;
    let (own, name) = (root.word(&["id"]), root.get("identity").and_then(|identity| identity.word(&["name"])));
    let id = filed_as.cloned().or_else(|| own?.parse().ok());
    match (own, &id) {
        (None, _) => reading.lacks(&root, "id"),
        (Some(own), None) => reading.give_up(finding(root.line, format!("{} cannot be an id", quoted(own)))),
        (Some(own), Some(id)) if own != id.as_str() => {
            let cause = format!("`id` is {}, but the file's name makes it {id}", quoted(own));
            reading.findings.push(finding(root.line, cause));
        }
        _ => {}
    }
    if name.is_none() {
        reading.lacks(&root, "identity.name");
    }
    reading.readable &= own.is_some() || name.is_some();
    let profile = profile(reading, &root);
    let comments = listed(root.get("knowledge"), "anti_patterns").iter().filter_map(pattern).collect();
    let content = Content { title: name.map(Into::into), comments, ..Content::NONE };
    Some(Definition { id: id?, profile, content }).filter(|_| reading.readable)
}

/// A persona's file after a change to its mapping. Whatever else it holds stays as it was written.
fn edited(written: &[u8], change: impl FnOnce(&mut Node)) -> Vec<u8> {
    let old = yaml::parse(written).documents;
    let mut new = old.clone();
    match new.iter_mut().rev().find_map(|document| document.get_mut("persona")) {
        Some(root) => change(root),
        None => new.last_mut().map_or((), change),
    }
    yaml::rewrite(written, &old, &new, Lists::Indented)
}

/// The persona that a text describes, under another id if one is given.
pub fn definition(text: &str, id: Option<&AgentId>) -> Result<Definition> {
    let (mut reading, mut text) = (Reading::new(Zone::of(&Team::default()), ReadMode::Adopting), text.to_owned());
    if let Some((id, _)) = id.zip(reading.mapping(text.as_bytes(), "persona")) {
        text = String::from_utf8_lossy(&edited(text.as_bytes(), |root| root.set("id", id.as_str()))).into();
    }
    reading.findings.clear();
    let found = read(&mut reading, None, text.as_bytes()).ok_or_else(|| {
        let causes: Vec<String> = reading.findings.iter().map(|it| format!("line {}: {}", it.line, it.cause)).collect();
        Error::invalid(
            ErrorCode::BadPersona,
            causes.join("\n"),
            "fix the file; `daicho persona add generalist_v1` writes an example",
        )
    })?;
    Ok(Definition { content: Content { document: Some(text), ..found.content }, ..found })
}

fn number(value: Decimal) -> Node {
    Node::plain(if value.get().fract() == 0.0 { format!("{value:.1}") } else { value.to_string() })
}

fn rate(successes: u32, tasks: u32) -> Node {
    number(Decimal::rounded(f64::from(successes) / f64::from(tasks.max(1)), 3))
}

/// Sets a key, unless it has that number already in some spelling, such as `0.80`.
fn update(node: &mut Node, key: &str, value: Node) {
    let number = |node: &Node| node.text()?.parse::<f64>().ok();
    if number(&value).is_none() || node.get(key).and_then(number) != number(&value) {
        node.set(key, value);
    }
}

/// Sets keys of a group, which is created if it is missing.
fn set_in(root: &mut Node, group: &str, entries: impl IntoIterator<Item = (&'static str, Node)>) {
    let mut node = root.get(group).filter(|node| node.is_map()).cloned().unwrap_or(Node::map::<&str>([]));
    entries.into_iter().for_each(|(key, value)| update(&mut node, key, value));
    root.set(group, node);
}

fn patch_knowledge(root: &mut Node, state: &State<'_>, persona: &Persona) {
    let domains =
        listed(root.get("knowledge"), "domains").iter().zip(&persona.profile.domains).map(|(entry, domain)| {
            let mut entry = if entry.is_map() { entry.clone() } else { Node::map([("name", entry.clone())]) };
            update(&mut entry, "proficiency", number(domain.proficiency));
            update(&mut entry, "task_count", Node::plain(domain.task_count));
            entry
        });
    let domains = Node::list(domains);
    let mut patterns = listed(root.get("knowledge"), "anti_patterns").to_vec();
    let (known, shaped) = (patterns.iter().filter_map(pattern).collect::<Vec<_>>(), patterns.iter().any(Node::is_map));
    let learnt = persona.anti_patterns(state).into_iter().filter(|text| !known.contains(text));
    patterns.extend(learnt.map(|text| match shaped {
        true => Node::map([("pattern", text.into()), ("detected_count", Node::plain(1)), ("correction", "".into())]),
        false => text.into(),
    }));
    set_in(root, "knowledge", [("domains", domains), ("anti_patterns", Node::list(patterns))]);
}

fn patch_figures(root: &mut Node, state: &State<'_>, team: &Team, persona: &Persona) {
    let profile = &persona.profile;
    set_in(root, "behavior", [("risk_tolerance", number(profile.risk_tolerance))]);
    let success_rate = ("success_rate", rate(profile.successes, profile.total_tasks));
    set_in(root, "performance", [("total_tasks", Node::plain(profile.total_tasks)), success_rate]);
    set_in(root, "evolution", profile.fitness.map(|fitness| ("fitness_score", number(fitness))));
    let run = profile.last_run.as_ref().map(|run| run.as_str());
    let mut latest = Node::map([("event", "task_completion".into()), ("cmd", run.into())]);
    if let Some(event) = persona.evolved.and_then(|seq| state.event(seq))
        && let Fact::PersonaEvolved { tasks, successes, .. } = event.fact
    {
        let today = || Node::from(Zone::of(team).local(event.at).format("%Y-%m-%d").to_string());
        set_in(root, "performance", [("last_task_date", today())]);
        set_in(root, "evolution", [("last_updated", today())]);
        latest.set("date", today());
        latest.set("tasks_processed", Node::plain(tasks));
        latest.set("success_rate", rate(successes, tasks));
    }
    set_in(root, "evolution", [("last_evolution_event", Node::list([latest]))]);
}

fn bare_document(id: &AgentId) -> String {
    let entries = [("id", id.as_str().into()), ("identity", Node::map([("name", id.as_str().into())]))];
    yaml::emit(&Node::map([("persona", Node::map(entries))]), Lists::Indented)
}

/// A persona's file: as it was written, with whatever has happened to the persona since.
pub fn document(state: &State<'_>, team: &Team, persona: &Persona) -> Vec<u8> {
    let defined = state.event(persona.defined);
    let written = defined.and_then(|event| match event.content.document {
        None if persona.implied => Some(bare_document(&persona.id).into_bytes()),
        Some(text) => Some(text.into_bytes()),
        None => Some(captures::bytes(state, event.source?)),
    });
    let (written, profile) = (written.unwrap_or_default(), &persona.profile);
    if !persona.outgrown && !persona.trust_set {
        return written;
    }
    edited(&written, |root| {
        set_in(root, "performance", [("trust_score", Node::plain(profile.trust))]);
        if persona.outgrown {
            patch_knowledge(root, state, persona);
            patch_figures(root, state, team, persona);
        }
    })
}

/// Whether a persona's file gives its trust, as opposed to leaving it at the default.
pub fn shows_trust(state: &State<'_>, team: &Team, persona: &Persona) -> bool {
    let documents = yaml::parse(&document(state, team, persona)).documents;
    documents.iter().any(|it| {
        it.get("persona").unwrap_or(it).get("performance").is_some_and(|it| it.word(&["trust_score"]).is_some())
    })
}
