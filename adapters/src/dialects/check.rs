//! Validates a file of any dialect, without a workspace.

use super::finding::MOST_FINDINGS;
use super::playbook::Playbook;
use super::yaml::{self, Node, Parsed, Value};
use super::{DIALECTS, Finding, FindingKind};
use crate::Result;
use crate::sys::{limits, text};
use crate::workspace::config::Catalog;
use daicho_journal::{Level, Team};
use daicho_projections::work::warnings;
use std::path::Path;

#[derive(Debug, serde::Serialize)]
pub struct Remark {
    pub rule: String,
    pub severity: Level,
    pub line: u32,
    pub message: String,
}

#[derive(Default)]
pub(crate) struct Remarks {
    kept: Vec<Remark>,
    errors: usize,
    warnings: usize,
}

impl Remarks {
    /// Errors and warnings are limited apart, so that no number of warnings hides an error.
    pub fn add(&mut self, severity: Level, rule: &str, line: u32, message: impl Into<String>) {
        let count = if severity == Level::Error { &mut self.errors } else { &mut self.warnings };
        *count += 1;
        if *count <= MOST_FINDINGS {
            self.kept.push(Remark { rule: rule.into(), severity, line: line.max(1), message: message.into() });
        }
        if *count == MOST_FINDINGS {
            let message = format!("there may be more, as at most {MOST_FINDINGS} {severity}s are listed");
            self.kept.push(Remark { rule: "too-many".into(), severity, line: line.max(1), message });
        }
    }

    pub fn error(&mut self, rule: &str, node: &Node, message: impl Into<String>) {
        self.add(Level::Error, rule, node.line, message);
    }

    pub fn warn(&mut self, rule: &str, node: &Node, message: impl Into<String>) {
        self.add(Level::Warning, rule, node.line, message);
    }

    pub fn finding(&mut self, finding: Finding) {
        let (severity, rule) = match finding.kind {
            FindingKind::SeveralDocuments => {
                return self.add(Level::Warning, "yaml-documents", finding.line, finding.cause);
            }
            FindingKind::CommentInText { .. } => (Level::Warning, "yaml-comment"),
            FindingKind::YamlSyntax | FindingKind::Conflict => (Level::Error, "yaml-syntax"),
            FindingKind::Content(warnings::UNEXPECTED_FIELD) => (Level::Warning, "field-unexpected"),
            FindingKind::Content(warnings::REQUIRED_FIELD_MISSING) => (Level::Error, "field-missing"),
            FindingKind::Content(_) => (Level::Error, "schema"),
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

pub(crate) struct CheckedFile<'a> {
    pub path: &'a Path,
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// Why it is not valid YAML.
    pub error: Option<Finding>,
    /// The top-level keys of its last document. The tree is not kept, as each family builds its own.
    keys: Vec<String>,
    /// It is Markdown with a playbook's headings. Only a family with Markdown files of its own may still claim it.
    pub looks_like_playbook: bool,
    catalog: Catalog,
}

impl CheckedFile<'_> {
    pub fn has_key(&self, key: &str) -> bool {
        self.keys.iter().any(|name| yaml::same_key(name, key))
    }

    /// A team to read the file for.
    pub fn team(&self, preset: &str) -> Result<Team> {
        self.catalog.resolve(&format!("preset: {preset}"), "UTC")
    }

    fn check_by_family(&self, remarks: &mut Remarks) -> Result<bool> {
        // The queue files are the least distinctive, so they are tried last.
        for family in DIALECTS.iter().rev().flat_map(|dialect| dialect.families()) {
            if family.check(self, remarks)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn outline(mut parsed: Parsed) -> (Option<Finding>, Vec<String>) {
    let keys = match parsed.documents.pop().map(|last| last.value) {
        Some(Value::Map(entries)) => entries.into_iter().map(|(key, _)| key).collect(),
        _ => Vec::new(),
    };
    (parsed.error, keys)
}

/// What is wrong with a file. With `strict`, warnings are errors too.
pub fn check(catalog: Catalog, path: &Path, bytes: &[u8], strict: bool) -> Result<Vec<Remark>> {
    let mut remarks = Remarks::default();
    let (name, text) = (path.file_name().unwrap_or_default().to_string_lossy(), text::decode_lossy(bytes));
    let is_markdown = name.ends_with(".md");
    let looks_like_playbook = is_markdown
        && text.lines().filter_map(|line| line.strip_prefix("##")).any(|name| matches!(name.trim(), "phases" | "goal"));
    let (error, keys) = outline(yaml::parse(bytes));
    let file = CheckedFile { path, name: &name, bytes, error, keys, looks_like_playbook, catalog };
    if name.starts_with("playbook") {
        playbook(&mut remarks, &text);
    } else if !file.check_by_family(&mut remarks)? {
        match file.error {
            _ if looks_like_playbook => playbook(&mut remarks, &text),
            Some(error) if !is_markdown => remarks.finding(error),
            _ => {
                let message = "this is no task, index, queue, persona, plan, result or playbook file";
                remarks.add(Level::Error, "file-kind", 1, message);
            }
        }
    }
    remarks.kept.iter_mut().filter(|_| strict).for_each(|remark| remark.severity = Level::Error);
    Ok(remarks.kept)
}
