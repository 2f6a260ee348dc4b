//! A file that is handed to `task report`: YAML in the form of a report, Markdown with front matter, or prose.

use super::report::{body, layers};
use super::status::{self, Said, Source, loose_entry, shortfall_line};
use super::task::task_ref;
use crate::dialects::yaml::{self, Node};
use crate::dialects::{Finding, words};
use crate::{Error, Result};
use daicho_journal::{Content, Outcome};
use daicho_projections::ErrorCode;
use daicho_projections::intake::TaskRef;
use daicho_projections::work::results::Report;
use daicho_projections::work::warnings::SCHEMA_MISMATCH;

/// A line that starts with one of these keys makes a text a report, which must then give its status.
const KEYS: [&str; 8] = ["status", "task_id", "subtask_id", "worker_id", "parent_cmd", "report", "result", "verdict"];

pub struct ReportFile {
    pub report: Report,
    /// The task that it says it is about.
    pub task: TaskRef,
}

/// The lines between two `---` at the top, if prose follows them.
fn front_matter(text: &str) -> Option<&str> {
    let rest = text.trim_start().strip_prefix("---")?;
    let (matter, prose) = rest.split_once("\n---")?;
    let is_yaml = prose.lines().skip(1).find(|line| !line.trim().is_empty()).is_some_and(starts_with_key);
    (!is_yaml).then(|| &text[..text.len() - rest.len() + matter.len() + 1])
}

fn starts_with_key(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| KEYS.contains(&key))
}

fn unclear(finding: &Finding) -> Error {
    let hint = "fix that line, or say how the task ended with `--status done`, `--status failed` or `--status blocked`";
    Error::invalid(ErrorCode::UnclearReport, format!("the report, line {}: {}", finding.line, finding.cause), hint)
}

/// `given` is the `--status` that came with it. `is_own` is false for a reviewer, whose verdict is about other work.
pub fn read_report(text: &str, given: Option<Outcome>, is_own: bool) -> Result<ReportFile> {
    let matter = front_matter(text);
    let head = format!("{}\n", matter.unwrap_or(text));
    let parsed = yaml::parse(head.as_bytes());
    let (source, null) = (Source::of(&parsed, head.as_bytes()), Node::null());
    let document = parsed.documents.last().unwrap_or(&null);
    let layers = layers(document.items().last().filter(|item| item.is_map()).unwrap_or(document));
    let has_status = layers.iter().any(|layer| {
        layer.word(&["status"]).is_some_and(|word| parsed.error.is_none() || words::outcome(word).is_some())
    });
    let is_report = matter.is_some() || has_status || text.lines().any(starts_with_key);
    let said = match shortfall_line(text, true) {
        _ if is_report => status::of_report(&source, &layers, is_own),
        Some((line, words)) => Said::Unclear(Finding::new(SCHEMA_MISMATCH, line, format!("it says {words:?}"))),
        None => Said::Ended(Outcome::Done),
    };
    let outcome = match (said, given) {
        (Said::Ended(own), Some(Outcome::Done)) if own != Outcome::Done => {
            let message = format!("the report says that the task is {own}, and `--status` that it is done");
            return Err(Error::invalid(ErrorCode::Contradiction, message, "correct the file, or leave `--status` out"));
        }
        (_, Some(outcome)) | (Said::Ended(outcome), None) => outcome,
        (Said::Unclear(finding), None) => return Err(unclear(&finding)),
        (Said::Idle | Said::Ongoing, None) => {
            let line = text.lines().position(|line| loose_entry(line).is_some_and(|(key, _)| key == "status"));
            return Err(unclear(&Finding::new(
                SCHEMA_MISMATCH,
                line.unwrap_or(0) as u32 + 1,
                "its `status` says that the task has not ended",
            )));
        }
    };
    let is_document = is_report && matter.is_none() && parsed.error.is_none();
    let mut report = body(if is_document { &layers } else { &[] }, outcome);
    let text = || Some(text.to_owned());
    report.content =
        Content { text: report.content.text.or_else(text), document: text().filter(|_| is_document), ..report.content };
    Ok(ReportFile { report, task: task_ref(if is_report { &layers } else { &[] }, None) })
}
