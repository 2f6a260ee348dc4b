//! TANEBI's files. Personas, snapshots and few-shots are kept in every dialect; `work/` and `config.yaml` only in its own.

mod config;
mod family;
mod persona;
mod plan;
pub mod prompt;
mod render;
mod result;

pub(super) use family::{EVERYTHING, PERSONAS};
pub use persona::{definition, document, shows_trust};
pub use render::{figures, result_path};
pub use result::{ending, pace, quality, read_report};

use super::yaml::{self, Node};
use super::{Finding, Reading};
use crate::dialects::ReadMode;
use daicho_journal::{AgentId, RunId, TaskId, Team};
use daicho_projections::intake::{Claim, PersonaClaim};
use daicho_projections::work::warnings::SCHEMA_MISMATCH;
use daicho_projections::{Shelf, Zone, shorten};
use std::fmt;

pub const CONFIG: &str = "config.yaml";
pub const WORK: &str = "work";
const ACTIVE: &str = "personas/active";
const HISTORY: &str = "personas/history";
const BANK: &str = "knowledge/few_shot_bank";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum File {
    Config,
    Persona(AgentId),
    Snapshot(AgentId, u32),
    Example(String, String),
    Request(RunId),
    Plan(RunId),
    /// With the stem of its name.
    Result(RunId, String),
    Report(RunId),
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            File::Config => f.write_str(CONFIG),
            File::Persona(id) => write!(f, "{ACTIVE}/{id}.yaml"),
            File::Snapshot(id, generation) => write!(f, "{HISTORY}/{id}_gen{generation}.yaml"),
            File::Example(domain, name) => write!(f, "{BANK}/{domain}/{name}.md"),
            File::Request(run) => write!(f, "{WORK}/{run}/request.md"),
            File::Plan(run) => write!(f, "{WORK}/{run}/plan.md"),
            File::Result(run, name) => write!(f, "{WORK}/{run}/results/{name}.md"),
            File::Report(run) => write!(f, "{WORK}/{run}/report.md"),
        }
    }
}

impl File {
    fn parse(path: &str) -> Option<File> {
        let parts: Vec<&str> = path.split('/').collect();
        if parts.iter().any(|part| part.is_empty() || part.starts_with('.')) {
            return None;
        }
        Some(match parts[..] {
            [CONFIG] => File::Config,
            ["personas", "active", name] => File::Persona(name.strip_suffix(".yaml")?.parse().ok()?),
            ["personas", "history", name] => {
                let (id, generation) = name.strip_suffix(".yaml")?.rsplit_once("_gen")?;
                File::Snapshot(id.parse().ok()?, generation.parse().ok()?)
            }
            ["knowledge", "few_shot_bank", domain, name] if name != "_format.md" => {
                File::Example(domain.into(), name.strip_suffix(".md")?.into())
            }
            [WORK, run, "request.md"] => File::Request(run.parse().ok()?),
            [WORK, run, "plan.md"] => File::Plan(run.parse().ok()?),
            [WORK, run, "report.md"] => File::Report(run.parse().ok()?),
            [WORK, run, "results", name] => File::Result(run.parse().ok()?, name.strip_suffix(".md")?.into()),
            _ => return None,
        })
    }
}

/// The files that show an item.
fn paths(shelf: Shelf, id: &str) -> Vec<String> {
    let (owner, name) = id.split_once('/').unwrap_or((id, ""));
    match shelf {
        Shelf::Persona => vec![format!("{ACTIVE}/{id}.yaml")],
        Shelf::Snapshot => vec![format!("{HISTORY}/{owner}_gen{name}.yaml")],
        Shelf::Example => vec![format!("{BANK}/{id}.md")],
        Shelf::Result => vec![format!("{WORK}/{owner}/results/{name}.md")],
        Shelf::Run => ["request", "plan", "report"].map(|name| format!("{WORK}/{id}/{name}.md")).to_vec(),
        _ => Vec::new(),
    }
}

fn finding(line: u32, cause: impl Into<String>) -> Finding {
    Finding::new(SCHEMA_MISMATCH, line, cause)
}

/// The start of a value, to quote in a finding.
fn quoted(text: &str) -> String {
    format!("{:?}", shorten(text, 60))
}

impl Reading {
    fn propose(&mut self, line: u32, claim: PersonaClaim) {
        self.claims.push((line.max(1), Claim::Persona(claim)));
    }

    /// Notes what keeps the whole file from being used.
    fn give_up(&mut self, finding: Finding) {
        self.readable = false;
        finding.add_to(&mut self.findings);
    }

    /// The mapping under `root` in a YAML file, or the file's own if it has no such key.
    fn mapping(&mut self, bytes: &[u8], root: &str) -> Option<Node> {
        let yaml::Parsed { mut documents, error, notes, hidden, .. } = yaml::parse(bytes);
        if let Some(error) = error {
            self.give_up(error);
            return None;
        }
        self.findings.extend(notes);
        if let Some((_, key, value)) = hidden.iter().find(|(_, key, _)| plan::RISK_KEYS.contains(&key.as_str())) {
            self.give_up(finding(value.line, format!("`{key}` is given twice, so nothing of the file is used")));
        }
        let rooted = documents.iter_mut().rev().find_map(|document| document.get_mut(root));
        let found = rooted.map(|node| std::mem::replace(node, Node::null())).or_else(|| documents.pop());
        if !found.as_ref().is_some_and(Node::is_map) {
            self.give_up(finding(1, format!("a mapping under `{root}:` is expected here")));
        }
        found.filter(Node::is_map)
    }

    /// A value of a kind that `parse` knows. One that it does not makes the file unusable.
    fn value<T>(&mut self, node: Option<&Node>, key: &str, kind: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let value = node?.get(key).filter(|value| !value.is_null())?;
        let text = value.prose().unwrap_or_default();
        let parsed = parse(text.trim());
        if parsed.is_none() {
            self.give_up(finding(value.line, format!("`{key}` is {}, which is not {kind}", quoted(&text))));
        }
        parsed
    }

    fn count(&mut self, node: Option<&Node>, key: &str) -> Option<u32> {
        self.value(node, key, "a whole number from 0", |text| text.strip_suffix(".0").unwrap_or(text).parse().ok())
    }
}

fn read(file: &File, bytes: &[u8], reading: &mut Reading) {
    match file {
        File::Config => config::read(reading, bytes),
        File::Persona(id) => {
            let found = persona::read(reading, Some(id), bytes);
            found.into_iter().for_each(|definition| reading.propose(1, PersonaClaim::Definition(definition)));
        }
        File::Snapshot(id, number) => {
            reading.propose(1, PersonaClaim::Snapshot { persona: id.clone(), generation: *number });
        }
        File::Example(domain, name) => {
            reading.propose(1, PersonaClaim::Example { domain: domain.clone(), name: name.clone() });
        }
        File::Request(run) => reading.propose(1, PersonaClaim::Request { run: run.clone(), text: yaml::text(bytes) }),
        File::Plan(run) => plan::read(reading, run, bytes),
        File::Result(run, stem) => match super::words::id(stem) {
            Some(name) => result::read(reading, TaskId::new(run, &name), bytes),
            None => reading.give_up(finding(1, "it is left out, as its name has no letter or digit; rename it")),
        },
        File::Report(_) => {}
    }
}

/// What is wrong with a persona, plan or result file, wherever it is. `None` for any other file.
fn check(path: &str, bytes: &[u8]) -> Option<Vec<Finding>> {
    let (text, mut reading) = (yaml::text(bytes), Reading::new(Zone::of(&Team::default()), ReadMode::Adopting));
    let mut parts = path.rsplit('/');
    let (name, folder) = (parts.next()?, parts.next().unwrap_or_default());
    let has_key = |key: &str| text.lines().any(|line| line.starts_with(key));
    // A report may name a persona, but describes none.
    let is_persona = || {
        let describes =
            |document: &Node| document.entries().len() == 1 && document.get("persona").is_some_and(Node::is_map);
        text.to_ascii_lowercase().contains("persona") && yaml::parse(bytes).documents.iter().any(describes)
    };
    let is_markdown = name.ends_with(".md");
    if !is_markdown && (is_persona() || path.contains(ACTIVE)) {
        let id = name.strip_suffix(".yaml").filter(|_| folder == "active").and_then(|id| id.parse().ok());
        persona::read(&mut reading, id.as_ref(), bytes);
    } else if is_markdown && (folder == "results" || has_key("subtask_id:")) {
        result::read(&mut reading, TaskId::new(&RunId::adhoc(), &(&RunId::adhoc()).into()), bytes);
    } else if name == "plan.md" && (folder.starts_with("cmd_") || has_key("plan:")) {
        plan::read(&mut reading, &folder.parse().unwrap_or(RunId::adhoc()), bytes);
    } else {
        return None;
    }
    Some(reading.findings)
}
