//! Validates a file of any dialect, without a workspace.

mod references;
mod task_file;

use super::playbook::Playbook;
use super::yaml::{self, Node};
use super::{agentteams, tanebi};
use crate::sys::limits;
use crate::workspace::config::Catalog;
use crate::{Result, dialects};
use daicho_journal::Level;
use daicho_projections::warnings::{self, Finding};
use std::path::Path;

#[derive(Debug, serde::Serialize)]
pub struct Remark {
    pub rule: String,
    pub severity: Level,
    pub line: u32,
    pub message: String,
}

#[derive(Default)]
struct Remarks(Vec<Remark>);

impl Remarks {
    fn add(&mut self, severity: Level, rule: &str, line: u32, message: impl Into<String>) {
        self.0.push(Remark { rule: rule.into(), severity, line: line.max(1), message: message.into() });
    }

    fn error(&mut self, rule: &str, node: &Node, message: impl Into<String>) {
        self.add(Level::Error, rule, node.line, message);
    }

    fn warn(&mut self, rule: &str, node: &Node, message: impl Into<String>) {
        self.add(Level::Warning, rule, node.line, message);
    }

    fn finding(&mut self, finding: Finding) {
        let (severity, rule) = match finding.code {
            _ if finding.cause.starts_with("it is not valid YAML") => (Level::Error, "yaml-syntax"),
            warnings::UNEXPECTED_FIELD => (Level::Warning, "field-unexpected"),
            warnings::REQUIRED_FIELD_MISSING => (Level::Error, "field-missing"),
            _ => (Level::Error, "schema"),
        };
        self.add(severity, rule, finding.line, format!("column {}: {}", finding.column, finding.cause));
    }
}

fn playbook(remarks: &mut Remarks, text: &str) {
    if text.len() as u64 > limits::TEXT {
        let message = format!("a playbook may not be larger than {} MB", limits::TEXT >> 20);
        return remarks.add(Level::Error, "file-unreadable", 1, message);
    }
    let playbook = Playbook::read(text);
    if let Some(line) = playbook.open_fence {
        remarks.add(Level::Error, "playbook-fence", line as u32 + 1, "this code fence is never closed");
    }
    if playbook.done_when.is_empty() {
        remarks.add(Level::Error, "playbook-goal", 1, "`## goal` has no `done_when` item");
    }
    if playbook.phases.is_empty() {
        remarks.add(Level::Error, "playbook-phases", 1, "`## phases` has no phase");
    }
    let closing = playbook.phases.iter().rfind(|phase| phase.is_final());
    if !closing.and_then(|phase| phase.subtasks.last()).is_some_and(|last| last.is_review()) {
        let message = "`p_final` does not end with the independent review (`executor: playbook_reviewer`)";
        remarks.add(Level::Warning, "playbook-final-review", closing.map_or(1, |phase| phase.line as u32 + 1), message);
    }
}

/// The preset and the path under which a queue file is read: by its folder and name, else by what it holds.
fn queue_place(path: &Path, document: Option<&Node>) -> Option<(&'static str, String)> {
    let name = path.file_name()?.to_str()?;
    let folder = path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
    let has = |key: &str| document.is_some_and(|document| document.get(key).is_some());
    let review = |name: &str| ("bank", format!("queue/review/{name}.yaml"));
    let shogun = |path: &str| ("shogun", format!("queue/{path}.yaml"));
    Some(match (folder, name.trim_end_matches(".yaml")) {
        (_, name @ ("senior_to_reviewer" | "reviewer_to_senior" | "junior_to_reviewer" | "reviewer_to_junior")) => {
            review(name)
        }
        (_, "manager_to_senior") => ("bank", "queue/manager_to_senior.yaml".into()),
        (_, name) if name.starts_with("shogun_to_karo") || has("commands") || has("queue") => shogun("shogun_to_karo"),
        (Some("tasks"), "pending") | (_, "ntfy_inbox") | (Some("metrics"), _) => shogun("other"),
        (folder, _) if folder == Some("inbox") || has("messages") => shogun("inbox/karo"),
        (folder, name) if folder == Some("reports") || name.contains("_report") || has("worker_id") => {
            shogun("reports/ashigaru1_report_unnamed")
        }
        (folder, _) if folder == Some("tasks") || has("task") || has("task_id") => shogun("tasks/ashigaru1"),
        _ if has("plan_review_request") => review("senior_to_reviewer"),
        _ if has("plan_review_response") => review("reviewer_to_senior"),
        _ if has("review_request") => review("junior_to_reviewer"),
        _ if has("review_response") => review("reviewer_to_junior"),
        _ => return None,
    })
}

/// What is wrong with a file. With `strict`, warnings are errors too.
pub fn check(catalog: Catalog, path: &Path, bytes: &[u8], strict: bool) -> Result<Vec<Remark>> {
    let mut remarks = Remarks::default();
    let (name, text) = (path.file_name().unwrap_or_default().to_string_lossy(), crate::sys::text::decode_lossy(bytes));
    let parsed = yaml::parse(bytes);
    let document = parsed.documents.last();
    let team = |preset: &str| catalog.resolve(&format!("preset: {preset}"), "UTC");
    if let Some(findings) = tanebi::check(&path.to_string_lossy(), bytes).filter(|_| !name.starts_with("playbook")) {
        findings.into_iter().for_each(|finding| remarks.finding(finding));
    } else if name.starts_with("playbook")
        || (name.ends_with(".md") && text.lines().any(|line| matches!(line.trim_end(), "## phases" | "## goal")))
    {
        playbook(&mut remarks, &text);
    } else if name == "_index.yaml" {
        parsed.error.clone().into_iter().for_each(|error| remarks.finding(error));
        task_file::index(&mut remarks, path, document.unwrap_or(&Node::null()));
    } else if name.to_uppercase().starts_with("TASK-")
        || document.is_some_and(|it| it.get("local_flags").or(it.get("handoffs")).is_some())
    {
        task_file::check(&mut remarks, &team("agentteams")?, path, agentteams::load(bytes), parsed.error);
    } else if let Some((preset, place)) = queue_place(path, document) {
        let findings = dialects::read(&team(preset)?, &place, bytes, true).findings;
        for finding in findings {
            match finding.cause.starts_with("it holds several documents") {
                true => remarks.add(Level::Warning, "yaml-documents", finding.line, finding.cause),
                false => remarks.finding(finding),
            }
        }
    } else if let Some(error) = parsed.error.filter(|_| !name.ends_with(".md")) {
        remarks.finding(error);
    } else {
        remarks.add(
            Level::Error,
            "file-kind",
            1,
            "this is no task, index, queue, persona, plan, result or playbook file",
        );
    }
    remarks.0.iter_mut().filter(|_| strict).for_each(|remark| remark.severity = Level::Error);
    Ok(remarks.0)
}
