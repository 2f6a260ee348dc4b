//! Writes a saved file back so that the team's validators, which read lines, see what a YAML parser sees. To them
//! quotes and comments are part of a value, and a list is invisible unless it is indented by two spaces.

use crate::dialects::yaml::{self, Lists, Node, emit};
use std::collections::HashMap;

/// The top-level keys whose lines a validator reads.
const READ: [&str; 10] = [
    "status",
    "assignee",
    "notes",
    "target_stack",
    "adr_refs",
    "local_flags",
    "warnings",
    "handoffs",
    "project",
    "tasks",
];
/// Besides the flags, the keys whose values it compares.
const COMPARED: [&str; 8] = ["status", "assignee", "from", "to", "memo", "level", "code", "file"];
/// It reads no line that is indented further.
const DEEPEST: usize = 4;

/// A line as its indentation and dash, its key, and the rest.
fn split(line: &str) -> (&str, &str, &str) {
    let body = line.trim_start_matches(' ');
    let body = body.strip_prefix("- ").unwrap_or(body);
    let is_key = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let (key, value) = body.split_once(':').filter(|(key, _)| is_key(key)).unwrap_or(("", body));
    (&line[..line.len() - body.len()], key, value.trim())
}

fn is_read(line: &str) -> bool {
    let body = line.trim_start();
    !body.is_empty() && !body.starts_with('#') && line.len() - body.len() <= DEEPEST
}

/// A line's comment, as a line of its own.
fn comment(line: &str) -> String {
    let (indentation, value) = (&line[..line.len() - line.trim_start().len()], split(line).2);
    let starts_one =
        |at: &usize| *at == 0 || (value[..*at].ends_with([' ', '\t']) && yaml::value(&value[..*at]).is_some());
    let start = value.match_indices('#').map(|(at, _)| at).take(16).find(starts_one);
    start.map(|at| format!("{indentation}{}\n", &value[at..])).unwrap_or_default()
}

/// The lines before the first top-level key, and then each such key with its lines.
fn sections(text: &str) -> Vec<(&str, Vec<&str>)> {
    let mut sections = vec![("", Vec::new())];
    for line in text.split_inclusive('\n') {
        match (split(line), sections.last_mut()) {
            (("", key, _), _) if !key.is_empty() => sections.push((key, vec![line])),
            (_, last) => last.into_iter().for_each(|(_, lines)| lines.push(line)),
        }
    }
    sections
}

/// `lines`, with the spelling of `model` wherever a validator would misread them. A comment moves above its line.
fn respell(section: &str, lines: &[&str], model: &[&str]) -> String {
    fn shape<'a>(lines: &[&'a str]) -> Vec<(&'a str, &'a str)> {
        lines.iter().filter(|line| is_read(line)).map(|line| split(line)).map(|(start, key, _)| (start, key)).collect()
    }
    if shape(lines) != shape(model) {
        return lines.iter().map(|line| comment(line)).collect::<String>() + &model.concat();
    }
    let mut model = model.iter().filter(|line| is_read(line));
    let fix = |line: &&str| {
        let (_, key, value) = split(line);
        let is_compared = COMPARED.contains(&key) || (section == "local_flags" && key != section);
        match is_read(line).then(|| model.next()).flatten() {
            Some(wanted) if is_compared && split(wanted).2 != value => comment(line) + wanted,
            _ => line.to_string(),
        }
    };
    lines.iter().map(fix).collect()
}

/// The bytes of a file that was `saved` with the documents `old`, the last of which is now to be `document`.
pub(super) fn rewrite(saved: &[u8], old: &[Node], document: &Node) -> Vec<u8> {
    let new = [&old[..old.len().saturating_sub(1)], std::slice::from_ref(document)].concat();
    let bytes = yaml::rewrite(saved, old, &new, Lists::Indented);
    let (text, whole) = (yaml::text(&bytes), emit(document, Lists::Indented));
    let (found, mut model) = (sections(&text), HashMap::<_, _>::from_iter(sections(&whole)));
    // Of duplicate keys the last counts.
    let fix = |(key, lines): &(&str, Vec<&str>)| match model.remove(*key).filter(|_| READ.contains(key)) {
        Some(model) => respell(key, lines, &model),
        None => lines.concat(),
    };
    let mut parts: Vec<String> = found.iter().rev().map(fix).collect();
    parts.reverse();
    let (fixed, has_every_key) = (parts.concat(), model.is_empty());
    if has_every_key && fixed == text {
        return bytes;
    }
    let parsed = yaml::parse(fixed.as_bytes());
    let says_the_same = parsed.error.is_none() && parsed.documents.last().map(Node::digest) == Some(document.digest());
    let fixed =
        if has_every_key && says_the_same { fixed } else { text.lines().map(comment).collect::<String>() + &whole };
    yaml::encode_like(saved, &fixed)
}
