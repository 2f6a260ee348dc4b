//! Writes a task file that is valid YAML and also passes the team's validator, which reads lines: each value on one
//! line, and memos without quotes. A text that cannot be both gets a safe rendering; the journal has the original.

use super::{FLAGS, STACK_KEYS, TOP_KEYS, UNASSIGNED, read, sheet};
use crate::dialects::ReadMode;
use crate::dialects::Reading;
use crate::dialects::projection::View;
use crate::dialects::yaml::{Node, Value};
use daicho_journal::{AgentId, Role, TaskId, Timestamp};
use daicho_projections::intake::SheetClaim;
use daicho_projections::work::handoffs::{self, Handoff};
use daicho_projections::work::metadata::{self, TaskAnnotations};
use daicho_projections::work::tasks::{Status, Task};
use daicho_projections::work::warnings::{self, Warning, WarningStatus};
use daicho_projections::{Origin, same_words};
use std::collections::HashMap;

/// The validator wants a value where daicho has none.
pub(super) const UNSPECIFIED: &str = "unspecified";

pub(super) fn one_line(text: &str) -> String {
    let is_break =
        |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    text.split(is_break).map(str::trim).filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A memo as a plain scalar: `: ` and ` #` become their full-width forms.
fn memo(text: &str) -> Node {
    let (first, rest) = text.trim().split_once('\n').unwrap_or((text, ""));
    let needs_bar =
        handoffs::Declaration::parse(first).is_some() && !first.contains(" | ") && !one_line(rest).is_empty();
    let line = one_line(&format!("{first}{}{rest}", if needs_bar { " | " } else { " " }));
    let line = format!("{line} ").replace(": ", "： ").replace(" #", " ＃");
    let line = line.trim_end().trim_end_matches(" |");
    if handoffs::Declaration::is_attempted(line) { Node::plain(line) } else { line.into() }
}

pub(super) fn time(at: Timestamp) -> Node {
    Node::plain(at.utc().format("%Y-%m-%dT%H:%M:%SZ"))
}

pub(super) fn status(task: &Task) -> &'static str {
    match task.status {
        Status::Todo | Status::Assigned => "todo",
        Status::Failed | Status::Cancelled => "blocked",
        status => status.into_str(),
    }
}

pub(super) fn assignee(task: &Task) -> &str {
    task.assignee.as_ref().map_or(UNASSIGNED, AgentId::as_str)
}

pub(super) fn updated_at(view: &View<'_>, task: &Task) -> Timestamp {
    let changed = metadata::get(view.state, &task.id).changed.unwrap_or(task.changed.clone());
    if changed.origin == Origin::Import { task.created_at } else { changed.at }
}

fn names(ids: &[TaskId]) -> Node {
    Node::list(ids.iter().map(TaskId::name))
}

fn handoff(handoff: &Handoff) -> Node {
    Node::map([
        ("from", handoff.from.as_str().into()),
        ("to", handoff.to.as_str().into()),
        ("at", time(handoff.at)),
        ("memo", memo(&handoff.memo)),
    ])
}

fn warning(view: &View<'_>, warning: &Warning) -> Node {
    Node::map([
        ("id", warning.name().into()),
        ("level", warning.level.into_str().into()),
        ("code", warning.code.as_str().into()),
        ("detected_by", warning.raised.by.as_str().into()),
        ("source_role", warning.source.as_str().into()),
        ("target_role", warning.target.as_str().into()),
        ("detected_at", time(warning.detected_at)),
        ("summary", one_line(&view.state.content(warning.raised.seq).text.unwrap_or_default()).into()),
        ("status", warning.status.into_str().into()),
        ("resolution_task_ids", names(&warning.remediation)),
        ("updated_at", time(warning.changed.at)),
    ])
}

/// The list under `key`, made anew if what stands there is not one.
fn list<'a>(document: &'a mut Node, key: &str) -> Option<&'a mut Vec<Node>> {
    if !document.get(key).is_some_and(Node::is_list) {
        document.set(key, Node::list::<Node>([]));
    }
    if let Value::List(items) = &mut document.get_mut(key)?.value { Some(items) } else { None }
}

fn set_inside(document: &mut Node, section: &str, key: &str, value: Node) {
    if !document.get(section).is_some_and(Node::is_map) {
        document.set(section, Node::map::<String>([]));
    }
    document.get_mut(section).into_iter().for_each(|section| section.set(key, value.clone()));
}

fn patch_profile(view: &View<'_>, task: &Task, claim: &SheetClaim, document: &mut Node) {
    let profile = TaskAnnotations::of(view.state, &task.id);
    let differs =
        |known: Option<&str>, saved: Option<&str>| known.filter(|known| !same_words(Some(known), saved)).map(one_line);
    let described = view.state.content(task.described);
    for (key, known, saved) in [
        ("title", Some(described.headline()), &claim.title),
        ("notes", profile.content.text.as_deref(), &claim.content.text),
    ] {
        differs(known, saved.as_deref()).into_iter().for_each(|text| document.set(key, text));
    }
    for key in STACK_KEYS {
        differs(profile.content.field(key), claim.content.field(key))
            .into_iter()
            .for_each(|text| set_inside(document, "target_stack", key, text.into()));
    }
    if claim
        .adr_refs
        .clone()
        .unwrap_or_default()
        .iter()
        .map(|it| one_line(it))
        .ne(profile.adr_refs.iter().map(|it| one_line(it)))
    {
        document.set("adr_refs", Node::list(profile.adr_refs.iter().map(|name| one_line(name))));
    }
    let saved = |flag: &String| claim.flags.contains(&(flag.clone(), true));
    let all = profile.flags.iter().chain(claim.flags.iter().map(|(flag, _)| flag));
    for flag in all.filter(|flag| saved(flag) != profile.flags.contains(flag)) {
        set_inside(document, "local_flags", flag, Node::plain(profile.flags.contains(flag)));
    }
}

/// Adds each handoff that the file lacks after the one before it. An `ok` is listed if a gate asks for its giver.
fn patch_handoffs(view: &View<'_>, task: &Task, document: &mut Node) {
    let mut reading = Reading::new(view.zone.clone(), ReadMode::Adopting);
    let items = document.get("handoffs").map(Node::items).unwrap_or_default();
    let mut saved: Vec<_> = items.iter().map(|item| read::handoff(&mut reading, 0, item)).collect();
    let (metadata, mut missing, mut next) = (metadata::get(view.state, &task.id), Vec::new(), 0);
    for known in handoffs::with_verdicts(view.state, view.team, &task.id) {
        match saved.iter().position(|claim| claim.as_ref().is_some_and(|claim| claim.is(&known))) {
            Some(position) => (saved[position], next) = (None, next.max(position + 1)),
            None if known.is_verdict && !metadata.is_gatekeeper(view.team, &known.from) => {}
            None => missing.push((next, handoff(&known))),
        }
    }
    for (position, entry) in missing.into_iter().rev() {
        list(document, "handoffs").into_iter().for_each(|items| items.insert(position, entry.clone()));
    }
}

fn patch_warnings(view: &View<'_>, task: &Task, claim: &SheetClaim, document: &mut Node) {
    let labelled =
        claim.warnings.iter().enumerate().filter_map(|(index, saved)| Some((saved.alarm.label.as_deref()?, index)));
    // Of two with one id, the first counts.
    let positions: HashMap<&str, usize> = labelled.rev().collect();
    for known in warnings::on_task(view.state, &task.id) {
        let position = positions.get(known.name()).copied();
        let is_current = |index: usize| {
            claim.warnings[index].status == known.status
                && claim.warnings[index].remediation.len() == known.remediation.len()
        };
        // The validator refuses a done task with an open warning, so that one is listed once it has been triaged.
        let is_too_late = position.is_none() && task.status == Status::Done && known.status == WarningStatus::Open;
        if position.is_some_and(is_current) || is_too_late {
            continue;
        }
        let (Some(items), entry) = (list(document, "warnings"), warning(view, &known)) else { continue };
        match position.and_then(|index| items.get_mut(index)).filter(|item| item.is_map()) {
            Some(item) => ["status", "resolution_task_ids", "updated_at"]
                .iter()
                .for_each(|key| item.set(key, entry.get(key).cloned())),
            None => items.push(entry),
        }
    }
}

/// Puts every text on one line, and takes the quotes off memos.
fn tidy(node: &mut Node, key: &str) {
    match &mut node.value {
        Value::Plain(text) | Value::Text(text) if key == "memo" && !text.is_empty() => *node = memo(text),
        Value::Plain(text) | Value::Text(text) => *text = one_line(text),
        Value::List(items) => items.iter_mut().for_each(|item| tidy(item, "")),
        Value::Map(entries) => entries.iter_mut().for_each(|(key, value)| tidy(value, key)),
    }
}

/// Brings a saved file up to date. Keys that break the protocol stay, so that their warning stays true.
pub(super) fn patch(view: &View<'_>, task: &Task, document: &mut Node) -> bool {
    let Some(claim) =
        sheet(&mut Reading::new(view.zone.clone(), ReadMode::Adopting), super::FOLDER, document).or_else(|| {
            let mut named = document.clone();
            named.set("id", task.id.name());
            sheet(&mut Reading::new(view.zone.clone(), ReadMode::Adopting), super::FOLDER, &named)
        })
    else {
        return false;
    };
    let before = document.clone();
    if claim.status.is_some_and(|saved| saved.into_str() != status(task)) {
        document.set("status", status(task));
    }
    if claim.assignee != task.assignee {
        document.set("assignee", assignee(task));
    }
    if claim.depends_on.iter().flatten().map(|name| name.as_str()).ne(task.depends_on.iter().map(TaskId::name)) {
        document.set("depends_on", names(&task.depends_on));
    }
    patch_profile(view, task, &claim, document);
    patch_handoffs(view, task, document);
    patch_warnings(view, task, &claim, document);
    if *document != before {
        // A date that cannot be read has a warning, and stays until its author fixes it.
        let date = document.get_mut("updated_at").filter(|node| claim.at.is_some() || node.prose().is_none());
        date.into_iter().for_each(|node| *node = time(updated_at(view, task)));
        tidy(document, "");
    }
    true
}

pub(super) fn render(view: &View<'_>, task: &Task) -> Node {
    let owner = TaskAnnotations::of(view.state, &task.id)
        .content
        .field("owner")
        .map_or(view.team.first(Role::Lead).to_string(), String::from);
    let empty = || Node::list::<Node>([]);
    let values = [
        task.id.name().into(),
        "".into(),
        owner.into(),
        assignee(task).into(),
        status(task).into(),
        Node::map(STACK_KEYS.map(|key| (key, UNSPECIFIED.into()))),
        empty(),
        empty(),
        Node::map(FLAGS.map(|flag| (flag, Node::plain(false)))),
        empty(),
        empty(),
        "".into(),
        time(updated_at(view, task)),
    ];
    let mut document = Node::map(TOP_KEYS.into_iter().zip(values));
    document.set("title", one_line(view.state.content(task.described).headline()));
    patch(view, task, &mut document);
    document
}
