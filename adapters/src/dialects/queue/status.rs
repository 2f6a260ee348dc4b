//! How a document says that its work ended. Doubt is not success: `done` counts only if nothing in it says otherwise.

use crate::dialects::yaml::{self, Node, Parsed};
use crate::dialects::{Finding, words};
use daicho_journal::Outcome;
use daicho_projections::work::warnings::{REQUIRED_FIELD_MISSING, SCHEMA_MISMATCH};
use daicho_projections::{closest, shorten};
use std::collections::HashMap;

/// What the documents of a file do not show.
#[derive(Default)]
pub(super) struct Source<'a> {
    /// The values that a later key of the same name hides, by the line of their mapping.
    hidden: HashMap<u32, Vec<(&'a str, &'a Node)>>,
    /// For a file that is not valid YAML, where recovery may have missed a line: a line that says work fell short.
    shortfall: Option<(u32, String)>,
    /// The same for a line that names a task.
    has_id_line: bool,
    is_broken: bool,
}

/// A line's key and value, whatever marks stand round them.
pub(super) fn loose_entry(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once([':', '：'])?;
    let is_mark = |c: char| !c.is_alphanumeric();
    Some((key.trim_matches(is_mark).to_lowercase(), value.trim_matches(is_mark)))
}

/// Whether a sentence starts by saying that work fell short, as `FAILED: no disk` does and `Error handling added` does not.
fn opens_with_shortfall(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (first, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    let stands_out = !rest.starts_with(' ') || !first.contains(char::is_lowercase) || rest.starts_with(" to ");
    words::is_shortfall(first) && stands_out
}

/// The first line, counted from 1, that gives a status of work that fell short. With `in_prose`, that may also stand
/// under a heading, in a table, or alone at the top.
pub(super) fn shortfall_line(text: &str, in_prose: bool) -> Option<(u32, String)> {
    const LABELS: [&str; 7] = ["verdict", "result", "outcome", "ステータス", "状態", "結果", "判定"];
    let is_status = |word: &str| word.len() < 9 && closest(word, ["status"]).is_some();
    let mut follows_label = true;
    let mut falls_short = |line: &str| {
        if !in_prose {
            return loose_entry(line).is_some_and(|(key, value)| {
                matches!(key.as_str(), "status" | "verdict") && words::is_shortfall(value)
            });
        }
        let mut parts = line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty()).take(3);
        let label = parts.find(|word| is_status(word) || LABELS.contains(&word.to_lowercase().as_str()));
        let value = label
            .and_then(|label| line.split_once(label))
            .map(|(_, rest)| rest.trim_matches(|c: char| !c.is_alphanumeric()));
        let is_first = std::mem::replace(&mut follows_label, value == Some(""));
        (is_first && opens_with_shortfall(line))
            || label.zip(value).is_some_and(|(label, value)| {
                opens_with_shortfall(value) || (is_status(label) && words::is_shortfall(value))
            })
    };
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.find(|(_, line)| falls_short(line)).map(|(number, line)| (number, shorten(line.trim(), 60).into()))
}

impl<'a> Source<'a> {
    pub fn of(parsed: &'a Parsed, bytes: &[u8]) -> Source<'a> {
        let mut source = Source { is_broken: parsed.error.is_some(), ..Source::default() };
        for (line, key, value) in &parsed.hidden {
            source.hidden.entry(*line).or_default().push((key, value));
        }
        if parsed.error.is_some() {
            let text = yaml::text(bytes);
            // Deeper down, a status is that of one check or item.
            let outer: String =
                text.split_inclusive('\n').map(|line| if line.starts_with("   ") { "\n" } else { line }).collect();
            (source.shortfall, source.has_id_line) = (shortfall_line(&outer, false), text.contains("task_id"));
        }
        source
    }

    /// Every value that a mapping gives a key.
    pub fn values<'b>(&'b self, node: &'b Node, key: &'b str) -> impl Iterator<Item = &'b Node> {
        let hidden = self.hidden.get(&node.line).filter(|_| node.is_map()).into_iter().flatten();
        node.all(key).chain(hidden.filter(move |(name, _)| yaml::same_key(name, key)).map(|(_, value)| *value))
    }

    /// Why a document that gives no task's id cannot be taken to have left it out.
    pub fn garbled_id(&self, layers: &[&Node]) -> Option<Finding> {
        let is_slip =
            |key: &str| !yaml::same_key(key, "task_id") && key.len() > 5 && closest(key, ["task_id"]).is_some();
        let slip = layers.iter().flat_map(|layer| layer.entries()).find(|(key, _)| is_slip(key));
        let slip = slip.map(|(key, value)| {
            Finding::new(REQUIRED_FIELD_MISSING, value.line, format!("`task_id` is missing; is `{key}` meant for it?"))
        });
        let is_lost = self.has_id_line && layers.iter().all(|layer| layer.get("task_id").is_none());
        slip.or(is_lost.then(|| Finding::new(REQUIRED_FIELD_MISSING, 1, "`task_id` cannot be read")))
    }
}

pub(super) enum Said {
    Idle,
    /// The work has not ended yet.
    Ongoing,
    Ended(Outcome),
    Unclear(Finding),
}

/// What stands against a `done`. A reviewer's verdict is about someone else's work, unless it `is_own`.
fn objection(source: &Source<'_>, layers: &[&Node], is_own: bool) -> Option<(u32, String)> {
    let results = layers.iter().filter_map(|layer| layer.get("result"));
    let keys: &[&str] = if is_own { &["status", "outcome", "verdict", "result", "success"] } else { &["status"] };
    let objects = |key: &str, word: &str| match key {
        "success" => ["false", "no"].contains(&word.to_lowercase().as_str()),
        // This is mostly prose, which may start with any word.
        "result" => opens_with_shortfall(word),
        _ => words::is_shortfall(word),
    };
    let places = layers.iter().copied().chain(results.filter(|_| is_own));
    let mut values = places
        .flat_map(|place| keys.iter().flat_map(move |key| source.values(place, key).map(move |value| (*key, value))));
    let found = values.find_map(|(key, value)| {
        Some((
            value.line,
            format!("{key}: {}", shorten(value.text().map(str::trim).filter(|word| objects(key, word))?, 60)),
        ))
    });
    found.or(source.shortfall.clone().filter(|(_, line)| is_own || line.to_lowercase().contains("status")))
}

/// `layers` are a report's mappings, innermost first.
pub(super) fn of_report(source: &Source<'_>, layers: &[&Node], is_own: bool) -> Said {
    let unclear = |code, line, cause: String| Said::Unclear(Finding::new(code, line, cause));
    let given = |key: &str| layers.iter().find_map(|layer| Some((layer.get(key)?.line, layer.word(&[key])?)));
    // Some teams give only a worker's grade of itself. It does not stand in for a status that is misspelt or garbled.
    let is_slip = |(key, value): &(String, Node)| {
        closest(key, ["status"]).is_some() || value.text().is_some_and(words::is_shortfall)
    };
    let is_sound = !source.is_broken && !layers.iter().flat_map(|layer| layer.entries()).any(is_slip);
    let grade = given("verdict")
        .filter(|(_, word)| words::outcome(word).flatten().is_some_and(|it| it != Outcome::Done || is_sound));
    let Some((line, word)) = given("status").or(grade) else {
        return unclear(
            REQUIRED_FIELD_MISSING,
            layers.first().map_or(1, |layer| layer.line),
            "`status` is missing".into(),
        );
    };
    match words::outcome(word) {
        None => unclear(
            SCHEMA_MISMATCH,
            line,
            format!("`status` is {:?}, which is not one of done, failed, blocked", shorten(word, 60)),
        ),
        Some(None) if words::is_idle(word) => Said::Idle,
        Some(None) => Said::Ongoing,
        Some(Some(Outcome::Done)) => match objection(source, layers, is_own) {
            Some((line, said)) => unclear(
                SCHEMA_MISMATCH,
                line,
                format!("it says both {word:?} and {said:?}; give one `status`: done, failed or blocked"),
            ),
            None => Said::Ended(Outcome::Done),
        },
        Some(Some(outcome)) => Said::Ended(outcome),
    }
}
