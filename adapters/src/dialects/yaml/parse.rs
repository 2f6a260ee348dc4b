//! Reads a saved file into documents. It never fails: what is wrong comes back beside what was understood.

use super::allowance::Allowance;
use super::{Node, Value, recover};
use crate::dialects::{Finding, FindingKind};
use crate::sys::text;
use daicho_projections::work::warnings::{SCHEMA_MISMATCH, UNEXPECTED_FIELD};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle};
use std::{borrow::Cow, collections::HashMap};

#[derive(Debug, Default)]
pub struct Parsed {
    /// Those that are not empty. After an error, what could be recovered line by line; past a limit, none.
    pub documents: Vec<Node>,
    pub error: Option<Finding>,
    pub notes: Vec<Finding>,
}

fn fault(line: usize, column: usize, cause: impl Into<String>) -> Finding {
    Finding {
        kind: FindingKind::Content(SCHEMA_MISMATCH),
        line: line as u32,
        column: column as u32,
        cause: cause.into(),
    }
}

/// A file's text, and the first place where it is not text.
fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<Finding>) {
    let (text, flaw) = match text::decode(bytes) {
        Ok(text) => {
            let nul = text.find('\0').map(|offset| (offset, "the file holds a NUL byte"));
            (text, nul)
        }
        Err(error) => (error.lossy.into(), Some((error.offset, "the file is not UTF-8"))),
    };
    let error = flaw.map(|(offset, cause)| {
        let mut lines = text[..offset].split('\n');
        let column = lines.next_back().map_or(0, str::len) + 1;
        fault(lines.count() + 1, column, cause)
    });
    (text, error)
}

/// A file's text, whatever its encoding and line ends.
pub(crate) fn text(bytes: &[u8]) -> String {
    text::decode_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

/// What stands inside code fences, with every other line left blank so that line numbers hold.
fn unfence(text: &str) -> Option<String> {
    let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
    let looks_like_yaml =
        |line: &str| line.starts_with("- ") || recover::split_key(line).is_some_and(|(_, value)| !value.is_empty());
    let first = text.lines().position(is_fence)?;
    if text.lines().take(first).any(looks_like_yaml) {
        return None;
    }
    let mut inside = false;
    let lines = text.lines().map(|line| {
        inside ^= is_fence(line);
        match (is_fence(line), inside) {
            (true, true) => "---",
            (false, true) => line,
            (_, false) => "",
        }
    });
    Some(lines.flat_map(|line| [line, "\n"]).collect())
}

fn untab(text: &str) -> String {
    let fix = |line: &str| match line.split_once(":\t") {
        Some((key, value)) if !key.contains(": ") => format!("{key}: {}", value.trim_start_matches('\t')),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(fix).collect()
}

pub fn parse(bytes: &[u8]) -> Parsed {
    let (text, undecodable) = decode(bytes);
    let (text, is_text) = (unfence(&text).map_or(text, Cow::Owned), undecodable.is_none());
    let mut allowance = Allowance::for_file();
    let mut read = undecodable.map_or_else(|| strict(&text, 0, &mut allowance), Err);
    if read.is_err() && is_text && !allowance.exceeded && text.contains(":\t") {
        allowance = Allowance::for_file();
        read = strict(&untab(&text), 0, &mut allowance);
    }
    read.unwrap_or_else(|error| {
        let documents = if allowance.exceeded { Vec::new() } else { recover::documents(&text) };
        Parsed { documents, error: Some(error), notes: Vec::new() }
    })
}

/// What `text` is when it stands after a key at `depth`, if it is valid there.
pub(super) fn alone(text: &str, depth: usize, allowance: &mut Allowance) -> Option<Node> {
    let Value::Map(entries) = strict(&format!("k: {text}"), depth, allowance).ok()?.documents.into_iter().next()?.value
    else {
        return None;
    };
    entries.into_iter().next().map(|(_, value)| value)
}

/// One quoted or bracketed value out of a text that is not YAML as a whole.
pub(crate) fn value(text: &str) -> Option<Node> {
    alone(text, 0, &mut Allowance::for_value(text))
}

/// A list or mapping that is still being read.
struct Open {
    node: Node,
    anchor: usize,
    key: Option<Node>,
    positions: HashMap<String, usize>,
}

fn weight(node: &Node) -> (usize, usize) {
    let children = node.items().iter().chain(node.entries().iter().map(|(_, value)| value)).map(weight);
    let own = 32 + node.text().map_or(0, str::len) + node.entries().iter().map(|(key, _)| key.len()).sum::<usize>();
    children.fold((own, 1), |(size, depth), child| (size + child.0, depth.max(child.1 + 1)))
}

fn copy(node: &Node, depth: usize, allowance: &mut Allowance) -> Result<Node, String> {
    let (size, height) = weight(node);
    allowance.copy(size, "aliases")?;
    allowance.depth(depth + height - 1)?;
    Ok(node.clone())
}

impl Open {
    fn awaits_key(&self) -> bool {
        self.node.is_map() && self.key.is_none()
    }

    fn add(&mut self, node: Node, notes: &mut Vec<Finding>) {
        let entries = match &mut self.node.value {
            Value::List(items) => return items.push(node),
            Value::Map(entries) => entries,
            Value::Plain(_) | Value::Text(_) => return,
        };
        let Some(key) = self.key.take() else { return self.key = Some(node) };
        let name = key.prose().unwrap_or_default();
        match self.positions.get(&name) {
            Some(&position) => {
                let cause = format!("the key {name:?} occurs twice in one mapping, and the last counts");
                notes.push(Finding::new(UNEXPECTED_FIELD, key.line, cause));
                entries[position].1 = node;
            }
            None => {
                self.positions.insert(name.clone(), entries.len());
                entries.push((name, node));
            }
        }
    }

    fn close(mut self) -> Node {
        if let (Some(&position), Value::Map(entries)) = (self.positions.get("<<"), &mut self.node.value) {
            let (_, merged) = entries.remove(position);
            for (key, value) in merged.items().iter().chain([&merged]).flat_map(Node::entries) {
                if self.positions.insert(key.clone(), 0).is_none() {
                    entries.push((key.clone(), value.clone()));
                }
            }
        }
        self.node
    }
}

/// `depth` is that of the collection in which `text` stands.
fn strict(text: &str, depth: usize, allowance: &mut Allowance) -> Result<Parsed, Finding> {
    let (mut parsed, mut stack, mut anchors) = (Parsed::default(), Vec::<Open>::new(), HashMap::<usize, Node>::new());
    for step in Parser::new_from_str(text) {
        let (event, span) = step.map_err(|error| {
            // The scanner looks ahead through brackets, and so meets its own limit before ours is checked.
            let too_deep =
                matches!(error.kind(), ErrorKind::RecursionLimitExceeded).then(|| allowance.depth(usize::MAX).err());
            let at = |cause: String| fault(error.marker().line(), error.marker().col() + 1, cause);
            too_deep.flatten().map(at).unwrap_or_else(|| Finding {
                kind: FindingKind::YamlSyntax,
                ..at(format!("it is not valid YAML: {}", error.info()))
            })
        })?;
        let here = |cause: String| fault(span.start.line(), span.start.col() + 1, cause);
        let at = |value: Value| Node { value, line: span.start.line() as u32 };
        let (mut node, anchor) = match event {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, anchor_id, tag: None, .. } => {
                (at(Value::Plain(value.into())), anchor_id)
            }
            Event::Scalar { value, anchor_id, .. } => (at(Value::Text(value.into())), anchor_id),
            Event::Alias { anchor_id, .. } => (
                copy(anchors.get(&anchor_id).unwrap_or(&Node::null()), depth + stack.len(), allowance).map_err(here)?,
                0,
            ),
            Event::SequenceStart { anchor_id: anchor, .. } | Event::MappingStart { anchor_id: anchor, .. } => {
                allowance.depth(depth + stack.len() + 1).map_err(here)?;
                let is_list = matches!(event, Event::SequenceStart { .. });
                let node = at(if is_list { Value::List(Vec::new()) } else { Value::Map(Vec::new()) });
                stack.push(Open { node, anchor, key: None, positions: HashMap::new() });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match stack.pop() {
                Some(open) => {
                    let anchor = open.anchor;
                    (open.close(), anchor)
                }
                None => continue,
            },
            _ => continue,
        };
        allowance.value().map_err(here)?;
        if anchor != 0 {
            anchors.insert(anchor, copy(&node, 0, allowance).map_err(here)?);
        }
        // Such a key is kept as its YAML. One within another is quoted again, which doubles its length at each level.
        if (node.is_list() || node.is_map()) && stack.last().is_some_and(Open::awaits_key) {
            let spelled = node.prose().unwrap_or_default();
            allowance.copy(spelled.len(), "keys within keys").map_err(here)?;
            node.value = Value::Text(spelled);
        }
        match stack.last_mut() {
            Some(open) => open.add(node, &mut parsed.notes),
            None => parsed.documents.extend((!node.is_null()).then_some(node)),
        }
    }
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = parse(b"task:\n  task_id: 010\n  status: done\n").documents;
        let utf16: Vec<u8> =
            "\u{feff}task:\r\n  task_id: 010\r\n  status: done\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let variants: [&[u8]; 7] = [
            b"\xef\xbb\xbftask:\r\n  task_id: 010\r\n  status: done\r\n",
            b"---\n# mine\ntask:  \n  task_id: 010 # id\n  status: done  \n...\n",
            b"task:\n  task_id:\t010\n  status:\tdone",
            b"Here it is:\n\n```yaml\ntask:\n  task_id: 010\n  status: done\n```\nThanks.\n",
            b"task: {task_id: 010, status: done}\n---\n",
            b"task:\n  <<: {task_id: 010, status: done}\n",
            &utf16,
        ];
        for variant in variants {
            let parsed = parse(variant);
            assert_eq!((&parsed.documents, &parsed.error), (&clean, &None), "{}", variant.escape_ascii());
        }
        assert_eq!(clean[0].get("task").unwrap().word(&["task_id"]), Some("010"));
    }

    #[test]
    fn the_last_duplicate_wins_with_a_note() {
        let parsed = parse(b"status: assigned\nid: a\nstatus: done\n");
        assert_eq!(parsed.documents[0].word(&["status"]), Some("done"));
        assert_eq!(parsed.notes[0].line, 3);
    }

    #[test]
    fn bombs_are_refused() {
        let levels = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
        let bomb: String = ["a0: &a0 x\n".to_owned()].into_iter().chain(levels).collect();
        assert!(parse(bomb.as_bytes()).error.unwrap().cause.contains("aliases"));
        assert!(parse("- ".repeat(100_000).as_bytes()).error.is_some());
    }

    #[test]
    fn bytes_that_are_not_text_are_located() {
        let error = parse(b"id: a\ntext: caf\xe9\n").error.unwrap();
        assert_eq!((error.line, error.column), (2, 10));
    }
}
