//! Reads a task file into its claims, and finds what breaks the protocol.

use super::{FLAGS, HANDOFF_KEYS, STACK_KEYS, STATUSES, TOP_KEYS, WARNING_KEYS, is_archived, number_in};
use crate::dialects::yaml::{self, Node, Parsed};
use crate::dialects::{FindingKind, Reading, words};
use daicho_journal::{AgentId, Content, Level, TaskName, Timestamp};
use daicho_projections::intake::{Claim, HandoffClaim, SheetClaim, WarningClaim};
use daicho_projections::shorten;
use daicho_projections::work::Alarm;
use daicho_projections::work::handoffs::Declaration;
use daicho_projections::work::tasks::Status;
use daicho_projections::work::warnings::{
    self, FIELD_CASE_MISMATCH, HANDOFF_CONTEXT_MISSING, REQUIRED_FIELD_MISSING, SCHEMA_MISMATCH, UNEXPECTED_FIELD,
    WarningStatus,
};

/// Parses a task file. The team's own validator reads lines, so a memo with `: ` in it is everyday use: a file that
/// is whole when read by its lines has no error.
pub(super) fn load(bytes: &[u8]) -> Parsed {
    let mut parsed = yaml::parse(bytes);
    // The validator, too, reads `#412` as a part of its line's text.
    parsed.notes.retain(|note| note.kind != FindingKind::CommentInText { is_kept: true });
    // The validator does not see a line that is indented by a tab.
    let is_legible = std::str::from_utf8(bytes).is_ok_and(|text| !text.contains("\n\t"));
    if parsed.error.is_none() || !is_legible {
        return parsed;
    }
    drop(parsed);
    let mut by_lines = yaml::parse(&[bytes, b"\n"].concat());
    if matches!(by_lines.documents.as_slice(), [document] if TOP_KEYS.iter().all(|key| document.get(key).is_some())) {
        by_lines.error = None;
    }
    by_lines
}

/// Notes the keys of a mapping that are missing or in the wrong case, and with `closed` those that do not belong.
fn keys(reading: &mut Reading, node: &Node, place: &str, expected: &[&str], closed: bool) {
    for (key, value) in node.entries().iter().filter(|(key, _)| !expected.contains(&key.as_str())) {
        match expected.iter().find(|known| yaml::same_key(known, key)) {
            Some(known) => {
                reading.find(FIELD_CASE_MISMATCH, value, format!("`{key}`{place} must be written `{known}`"))
            }
            None if closed => reading.find(UNEXPECTED_FIELD, value, format!("`{key}`{place} is not a field of a task")),
            None => {}
        }
    }
    for key in expected.iter().filter(|key| node.get(key).is_none()) {
        reading.find(REQUIRED_FIELD_MISSING, node, format!("`{key}`{place} is missing"));
    }
}

fn part<'a>(reading: &mut Reading, document: &'a Node, key: &str, is_list: bool) -> Option<&'a Node> {
    let node = document.get(key)?;
    let fits = if is_list { node.is_list() || node.is_null() } else { node.is_map() };
    if !fits {
        reading.find(SCHEMA_MISMATCH, node, format!("`{key}` must be a {}", if is_list { "list" } else { "mapping" }));
    }
    fits.then_some(node)
}

fn names(list: &Node) -> Vec<TaskName> {
    list.texts().iter().filter_map(|text| words::id(text)).collect()
}

fn date(reading: &mut Reading, node: &Node, key: &str, place: &str) -> Option<Timestamp> {
    let value = node.get(key)?;
    let text = value.prose()?;
    let date = words::time(&text, &reading.zone);
    if date.is_none() {
        let text = shorten(&text, 60);
        let cause =
            format!("`{key}`{place} is {text:?}, which is no date or could be two; write it as 2026-01-31T09:30:00Z");
        reading.find(SCHEMA_MISMATCH, value, cause);
    }
    date
}

pub(super) fn handoff(reading: &mut Reading, number: usize, item: &Node) -> Option<HandoffClaim> {
    let place = format!(" in handoff {number}");
    keys(reading, item, &place, &HANDOFF_KEYS[..3], false);
    let memo = item.first_prose(&["memo"]).unwrap_or_default();
    if Declaration::parse(&memo).is_none() {
        let lack = if Declaration::is_attempted(&memo) {
            "a malformed declaration"
        } else {
            "no memo that starts with a declaration"
        };
        reading.find(HANDOFF_CONTEXT_MISSING, item, format!("handoff {number} has {lack}"));
    }
    let at = date(reading, item, "at", &place);
    Some(HandoffClaim { from: words::id(item.word(&["from"])?)?, to: words::id(item.word(&["to"])?)?, at, memo })
}

/// What a warning leaves out or garbles is read in the way that holds its task back.
fn warning(reading: &mut Reading, number: usize, item: &Node) -> WarningClaim {
    let place = format!(" in warning {number}");
    keys(reading, item, &place, &WARNING_KEYS, false);
    date(reading, item, "updated_at", &place);
    let word = |key: &str| item.word(&[key]).map(str::to_lowercase);
    let (level, status) =
        (word("level").map(|word| word.parse::<Level>()), word("status").map(|word| word.parse::<WarningStatus>()));
    let code = word("code").map(|word| warnings::code(&word));
    for (key, is_wrong, known) in [
        ("level", matches!(level, Some(Err(_))), "warning, error".to_owned()),
        ("status", matches!(status, Some(Err(_))), "open, triaged, resolved".to_owned()),
        ("code", matches!(code, Some(Err(_))), warnings::CODES.join(", ")),
    ] {
        if is_wrong {
            reading.unknown_word(item, key, &known);
        }
    }
    let role = |key: &str| item.word(&[key]).and_then(words::id).unwrap_or_else(AgentId::operator);
    let alarm = Alarm {
        label: Some(
            item.word(&["id"]).and_then(words::id::<TaskName>).map_or(format!("entry-{number}"), |id| id.to_string()),
        ),
        level: level.map_or(Level::Warning, |level| level.unwrap_or(Level::Error)),
        code: code.and_then(Result::ok).unwrap_or(SCHEMA_MISMATCH).into(),
        source: role("source_role"),
        target: role("target_role"),
        summary: item.first_prose(&["summary"]).unwrap_or("(no summary)".into()),
        original_at: date(reading, item, "detected_at", &place),
    };
    let remediation = item.get("resolution_task_ids").map(names).unwrap_or_default();
    WarningClaim {
        detected_by: role("detected_by"),
        alarm,
        status: status.and_then(Result::ok).unwrap_or(WarningStatus::Open),
        remediation,
    }
}

fn flags(reading: &mut Reading, node: &Node) -> Vec<(String, bool)> {
    keys(reading, node, " in `local_flags`", &FLAGS, false);
    let mut flags = Vec::new();
    for (key, value) in node.entries() {
        let name = FLAGS.into_iter().find(|flag| yaml::same_key(flag, key)).unwrap_or(key);
        let word = value.text().unwrap_or_default().to_lowercase();
        if !matches!(word.as_str(), "true" | "false") {
            reading.unknown_value(value, key, "true, false");
        }
        flags.extend(
            words::id::<TaskName>(name)
                .filter(|_| value.is_true() || word == "false")
                .map(|name| (name.to_string(), value.is_true())),
        );
    }
    flags
}

pub(super) fn sheet(reading: &mut Reading, path: &str, document: &Node) -> Option<SheetClaim> {
    if !document.is_map() {
        reading.wrong_shape(document, "a task's mapping");
        return None;
    }
    keys(reading, document, "", &TOP_KEYS, true);
    let said = document.word(&["status"]);
    if document.get("status").is_some() && said.is_none_or(|word| !STATUSES.contains(&word)) {
        reading.unknown_word(document, "status", &STATUSES.join(", "));
    }
    let mut fields = Vec::from_iter(document.first_prose(&["owner"]).map(|owner| ("owner".to_owned(), owner)));
    if let Some(stack) = part(reading, document, "target_stack", false) {
        keys(reading, stack, " in `target_stack`", &STACK_KEYS, false);
        fields.extend(STACK_KEYS.iter().filter_map(|key| Some(((*key).to_owned(), stack.first_prose(&[key])?))));
    }
    fields.retain(|(_, value)| value != super::write::UNSPECIFIED);
    let entries = |reading: &mut Reading, key: &str| {
        part(reading, document, key, true).map(Node::items).unwrap_or_default().iter().zip(1..)
    };
    let handoffs = entries(reading, "handoffs").filter_map(|(item, number)| handoff(reading, number, item)).collect();
    let warnings = entries(reading, "warnings").map(|(item, number)| warning(reading, number, item)).collect();
    let by_number = number_in(path).and_then(|number| format!("T-{number}").parse::<TaskName>().ok());
    let name = document.word(&["id"]).and_then(words::id).or(by_number.clone())?;
    Some(SheetClaim {
        path: path.into(),
        moves: is_archived(path) || by_number.as_ref() == Some(&name),
        name,
        title: document.first_prose(&["title"]),
        assignee: document.word(&["assignee"]).filter(|name| *name != super::UNASSIGNED).and_then(words::id),
        status: said
            .and_then(words::task_status)
            .map(|status| if status == Status::Assigned { Status::Todo } else { status }),
        depends_on: part(reading, document, "depends_on", true).map(names),
        flags: part(reading, document, "local_flags", false).map(|node| flags(reading, node)).unwrap_or_default(),
        adr_refs: part(reading, document, "adr_refs", true).map(Node::texts),
        content: Content { text: document.first_prose(&["notes"]), fields, ..Content::NONE },
        warnings,
        handoffs,
        at: date(reading, document, "updated_at", ""),
    })
}

pub(super) fn read(reading: &mut Reading, path: &str, document: &Node) {
    if let Some(claim) = sheet(reading, path, document).map(Box::new) {
        reading.claim(document, Claim::Sheet(claim.clone()));
        reading.claim(document, Claim::SheetStatus(claim));
    }
}
