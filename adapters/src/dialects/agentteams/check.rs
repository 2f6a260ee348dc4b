//! AgentTeams' task files. What its validator enforces is an error here, under the same rule; what its protocol
//! only states is a warning.

use super::{FLAGS, HANDOFF_KEYS, STACK_KEYS, STATUSES, TOP_KEYS, WARNING_KEYS};
use crate::dialects::ReadMode;
use crate::dialects::check::Remarks;
use crate::dialects::yaml::{Node, Parsed};
use crate::dialects::{Finding, FindingKind, Reading};
use daicho_journal::{Gate, GateStage, Level, Seq, Team};
use daicho_projections::Zone;
use daicho_projections::intake::SheetClaim;
use daicho_projections::review::independence::Workers;
use daicho_projections::rules::gates::{self, UnmetGate};
use daicho_projections::team::roster;
use daicho_projections::work::handoffs::Declaration;
use daicho_projections::work::metadata::{TaskMetadata, TrailEntry};
use daicho_projections::work::warnings::{self, WarningStatus};
use std::collections::BTreeSet;
use std::path::Path;

/// The gates that the protocol states and its validator leaves out.
const UNENFORCED: [&str; 2] = ["gate-adr", "gate-docs"];
/// The order in which reviewers are to get a task.
const REVIEW_ORDER: [&str; 6] = [
    "frontend/ui-designer",
    "frontend/ux-specialist",
    "frontend/security-expert",
    "backend/security-expert",
    "qa-review-guild/code-critic",
    "qa-review-guild/test-architect",
];

/// The validator knows a key only in its exact spelling.
fn exact<'a>(node: &'a Node, key: &str) -> Option<&'a Node> {
    node.entries().iter().find(|(name, _)| name == key).map(|(_, value)| value)
}

fn value(node: &Node, key: &str) -> Option<String> {
    exact(node, key)?.prose().map(|text| text.trim().into())
}

fn entries<'a>(node: &'a Node, key: &str) -> impl Iterator<Item = (&'a Node, usize)> {
    exact(node, key).map(Node::items).unwrap_or_default().iter().zip(1..)
}

fn is_task_file_name(name: &str) -> bool {
    let parts =
        name.strip_prefix("TASK-").and_then(|name| name.strip_suffix(".yaml")).and_then(|name| name.split_once('-'));
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    parts.is_some_and(|(number, slug)| {
        number.len() == 5 && number.chars().all(|c| c.is_ascii_digit()) && slug.split('-').all(is_word)
    })
}

fn declaration(memo: &str) -> Option<Declaration> {
    let is_task = |task: &str| {
        task == "N/A"
            || task
                .strip_prefix("T-")
                .is_some_and(|number| !number.is_empty() && number.chars().all(|c| c.is_ascii_digit()))
    };
    Declaration::parse(memo).filter(|declaration| is_task(&declaration.task))
}

fn top_keys(remarks: &mut Remarks, document: &Node, expected: &[&str]) {
    for key in expected.iter().filter(|key| exact(document, key).is_none()) {
        remarks.error("top-missing", document, format!("`{key}` is missing"));
    }
    for (key, node) in document.entries().iter().filter(|(key, _)| !expected.contains(&key.as_str())) {
        remarks.error("top-unexpected", node, format!("`{key}` does not belong here"));
    }
}

fn one_of(remarks: &mut Remarks, rule: &str, node: &Node, key: &str, known: &[&str]) {
    if let Some(word) = value(node, key).filter(|word| !known.contains(&word.as_str())) {
        remarks.error(
            rule,
            exact(node, key).unwrap_or(node),
            format!("`{key}` is {word:?}, which is not one of {}", known.join(", ")),
        );
    }
}

fn form(remarks: &mut Remarks, document: &Node) {
    top_keys(remarks, document, &TOP_KEYS);
    let (flags, stack) =
        (exact(document, "local_flags").unwrap_or(document), exact(document, "target_stack").unwrap_or(document));
    let is_boolean =
        |flag: &str| value(flags, flag).is_some_and(|word| matches!(word.to_lowercase().as_str(), "true" | "false"));
    for (flag, node) in flags.entries().iter().filter(|(flag, _)| FLAGS.contains(&flag.as_str()) && !is_boolean(flag)) {
        remarks.error("flag-value", node, format!("`{flag}` must be true or false"));
    }
    for (handoff, number) in entries(document, "handoffs") {
        let missing = HANDOFF_KEYS.iter().filter(|key| value(handoff, key).is_none());
        missing.for_each(|key| remarks.error("handoff-keys", handoff, format!("handoff {number} has no `{key}`")));
    }
    for (warning, number) in entries(document, "warnings") {
        let missing = WARNING_KEYS.iter().filter(|key| exact(warning, key).is_none());
        missing.for_each(|key| remarks.error("warning-keys", warning, format!("warning {number} has no `{key}`")));
        one_of(remarks, "warning-level", warning, "level", &["warning", "error"]);
        one_of(remarks, "warning-status", warning, "status", &["open", "triaged", "resolved"]);
        one_of(remarks, "warning-code", warning, "code", &warnings::CODES);
    }
    one_of(remarks, "status-value", document, "status", &STATUSES);
    if let Some(node) = exact(document, "status").filter(|node| node.prose().is_none()) {
        remarks.error("status-value", node, "`status` is empty, which would skip every gate");
    }
    for key in STACK_KEYS.iter().filter(|key| value(stack, key).is_none()) {
        remarks.error("stack-missing", stack, format!("`target_stack` has no `{key}`"));
    }
    for flag in FLAGS.iter().filter(|flag| !is_boolean(flag)) {
        remarks.error("flag-missing", flags, format!("`local_flags` has no valid `{flag}`"));
    }
}

fn declarations(remarks: &mut Remarks, document: &Node, stage: Option<GateStage>) {
    let (mut declared, id) = (false, value(document, "id"));
    for (handoff, number) in entries(document, "handoffs") {
        let Some(memo) = value(handoff, "memo") else { continue };
        let from = value(handoff, "from").and_then(|name| name.parse().ok());
        match declaration(&memo) {
            Some(declaration) => {
                declared = true;
                let contradiction = from.and_then(|from| declaration.contradiction(&from, id.as_deref()));
                contradiction.into_iter().for_each(|message| remarks.warn("declaration-mismatch", handoff, message));
            }
            None if Declaration::is_attempted(&memo) => {
                let form = "DECLARATION team=T role=R task=T-N action=A | text";
                remarks.error(
                    "declaration-format",
                    handoff,
                    format!("the memo of handoff {number} is not of the form `{form}`"),
                );
            }
            None => remarks.warn(
                "declaration-every-memo",
                handoff,
                format!("the memo of handoff {number} does not start with a declaration"),
            ),
        }
    }
    if let Some(stage) = stage.filter(|_| !declared) {
        remarks.error(
            "declaration-missing",
            document,
            format!("a task that is {stage} needs a handoff whose memo is a declaration"),
        );
    }
}

/// The validator asks only that one of a gate's roles was addressed; for QA, the assignee or else both.
fn is_enforced(team: &Team, name: &str, claim: &SheetClaim) -> bool {
    let Some(gate) = team.gates.iter().find(|gate| gate.name == name && !UNENFORCED.contains(&name)) else {
        return false;
    };
    let is_assignee = |role: &String| claim.assignee.as_ref().is_some_and(|name| roster::fits(role, name.as_str()));
    let in_handoffs = |role: &String| {
        claim.handoffs.iter().flat_map(|it| [&it.from, &it.to]).any(|name| roster::fits(role, name.as_str()))
    };
    let addressed =
        if name == "gate-qa" { gate.roles.iter().all(in_handoffs) } else { gate.roles.iter().any(in_handoffs) };
    !(addressed || gate.roles.iter().any(is_assignee))
}

fn gates(remarks: &mut Remarks, team: &Team, document: &Node, claim: &SheetClaim, stage: GateStage) {
    let at = exact(document, "status").unwrap_or(document);
    for (warning, (node, _)) in
        claim.warnings.iter().zip(entries(document, "warnings")).filter(|_| stage == GateStage::Done)
    {
        let name = warning.alarm.label.as_deref().unwrap_or_default();
        if value(node, "status").as_deref() == Some("open") {
            remarks.error("gate-open-warning", node, format!("the task is done, but {name} is open"));
        } else if warning.alarm.level == Level::Error && warning.status != WarningStatus::Resolved {
            remarks.warn("gate-error-warning", node, format!("the task is done, but the error {name} is not resolved"));
        }
    }
    let notes = claim.content.text.as_deref().unwrap_or_default();
    let written = exact(document, "local_flags").map(Node::entries).unwrap_or_default().iter();
    let is_true = |node: &Node| node.text().is_some_and(|word| word.trim().eq_ignore_ascii_case("true"));
    let raised: BTreeSet<&String> = written.filter(|(_, node)| is_true(node)).map(|(flag, _)| flag).collect();
    let metadata = TaskMetadata {
        flags: claim
            .flags
            .iter()
            .filter(|(flag, on)| *on && raised.contains(flag))
            .map(|(flag, _)| flag.clone())
            .collect(),
        adr_refs: claim.adr_refs.clone().unwrap_or_default(),
        noted: team
            .gates
            .iter()
            .filter_map(|gate| gate.notes_contain.clone())
            .filter(|word| notes.contains(word))
            .collect(),
        trail: claim
            .handoffs
            .iter()
            .map(|it| TrailEntry::Handoff {
                seq: Seq::default(),
                from: it.from.clone(),
                to: it.to.clone(),
                declared: true,
            })
            .collect(),
        ..TaskMetadata::default()
    };
    // The file does not say who did the work.
    let (task, holder, workers) = (claim.name.as_str(), claim.assignee.as_ref(), Workers::default());
    for UnmetGate { gate: Gate { name, .. }, message, .. } in
        gates::unmet(team, task, holder, &metadata, &workers, stage)
    {
        let severity =
            if stage == GateStage::Done && is_enforced(team, name, claim) { Level::Error } else { Level::Warning };
        remarks.add(severity, name, at.line, message);
    }
}

fn review_order(remarks: &mut Remarks, document: &Node, claim: &SheetClaim) {
    let last_turn = |role: &str| claim.handoffs.iter().rposition(|handoff| handoff.to.as_str() == role);
    let turns: Vec<(&str, usize)> = REVIEW_ORDER.iter().filter_map(|role| Some((*role, last_turn(role)?))).collect();
    // The two teams' own reviews may come in either order.
    let is_ordered = |a: &str, b: &str| !(a.starts_with("frontend/") && b.starts_with("backend/"));
    let pairs = turns.iter().enumerate().flat_map(|(index, a)| turns[index + 1..].iter().map(move |b| (a, b)));
    if let Some(((first, _), (second, _))) = { pairs }.find(|(a, b)| a.1 > b.1 && is_ordered(a.0, b.0)) {
        remarks.warn(
            "review-order",
            exact(document, "handoffs").unwrap_or(document),
            format!("{first} is to review before {second}"),
        );
    }
}

fn note_rule(note: &Finding) -> &'static str {
    if matches!(note.kind, FindingKind::CommentInText { .. }) { "yaml-comment" } else { "yaml-duplicate-key" }
}

/// `strict_error` is why the file is not valid YAML, if it is not.
pub(super) fn check(
    remarks: &mut Remarks,
    team: &Team,
    path: &Path,
    mut parsed: Parsed,
    strict_error: Option<Finding>,
) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !is_task_file_name(&name) {
        remarks.add(Level::Error, "filename", 1, "the name is not of the form TASK-00001-lower-case-slug.yaml");
    }
    let document = parsed.documents.pop().unwrap_or_else(Node::null);
    let stage = value(&document, "status").and_then(|status| status.parse().ok());
    form(remarks, &document);
    declarations(remarks, &document, stage);
    super::references::check(remarks, team, path, &document);
    if let Some(claim) = super::sheet(
        &mut Reading::new(Zone::of(team), ReadMode::Adopting),
        &format!("{}/{name}", super::FOLDER),
        &document,
    ) {
        stage.into_iter().for_each(|stage| gates(remarks, team, &document, &claim, stage));
        review_order(remarks, &document, &claim);
    }
    for (rule, finding) in strict_error
        .map(|error| ("yaml-syntax", error))
        .into_iter()
        .chain(parsed.notes.into_iter().map(|note| (note_rule(&note), note)))
    {
        remarks.add(Level::Warning, rule, finding.line, finding.cause);
    }
}

pub(super) fn index(remarks: &mut Remarks, path: &Path, document: &Node) {
    top_keys(remarks, document, &["version", "project", "tasks", "updated_at"]);
    let project = exact(document, "project").unwrap_or(document);
    for key in ["name", "repository", "default_branch"].iter().filter(|key| value(project, key).is_none()) {
        remarks.error("index-keys", project, format!("`project` has no `{key}`"));
    }
    for (entry, number) in entries(document, "tasks") {
        for key in
            ["id", "title", "status", "assignee", "file", "updated_at"].iter().filter(|key| value(entry, key).is_none())
        {
            remarks.error("index-keys", entry, format!("task {number} has no `{key}`"));
        }
        one_of(remarks, "status-value", entry, "status", &STATUSES);
        let name = value(entry, "file").map(|file| file.rsplit('/').next().unwrap_or_default().to_owned());
        if let Some(name) = name.filter(|name| !is_task_file_name(name) || !path.with_file_name(name).is_file()) {
            remarks.error("index-file", entry, format!("{name} is not a task file beside the index"));
        }
    }
}
