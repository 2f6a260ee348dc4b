//! Reads a saved file into documents. It never fails: what is wrong comes back beside what was understood.

use super::allowance::Allowance;
use super::{Node, Value, compact, recover, same_key, source};
use crate::dialects::{Finding, FindingKind};
use crate::sys::text;
use daicho_projections::work::warnings::{SCHEMA_MISMATCH, UNEXPECTED_FIELD};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle};
use indexmap::IndexMap;
use std::{borrow::Cow, collections::HashMap};

#[derive(Debug, Default)]
pub struct Parsed {
    /// Those that are not empty. After an error, what could be recovered line by line; past a limit, none.
    pub documents: Vec<Node>,
    pub error: Option<Finding>,
    pub notes: Vec<Finding>,
    /// The values that a later key of the same name hides, each with that key and the line of its mapping.
    pub hidden: Vec<(u32, String, Node)>,
    /// Whether a wide space has become part of a key, or has kept a dash or a colon from counting.
    has_odd_space: bool,
}

/// The keys that hold what somebody wrote, as opposed to an id, a status or a setting.
const TEXT_KEYS: [&str; 21] = [
    "content",
    "message",
    "text",
    "body",
    "description",
    "command",
    "purpose",
    "objective",
    "title",
    "summary",
    "result",
    "notes",
    "memo",
    "reason",
    "fix_hint",
    "comments",
    "suggested_changes",
    "issues_found",
    "acceptance_criteria",
    "constraints",
    "item",
];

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

pub fn parse(bytes: &[u8]) -> Parsed {
    let (text, undecodable) = decode(bytes);
    let text = source::unfence(&text).map_or(text, Cow::Owned);
    let (mut allowance, is_text) = (Allowance::for_file(), undecodable.is_none());
    let mut read = undecodable.map_or_else(|| strict(&text, 0, &mut allowance), Err);
    if let Some(line) = read.is_err().then(|| source::conflict(&text)).flatten() {
        let cause = "it holds both sides of a merge conflict, so nothing of it is used";
        return Parsed {
            error: Some(Finding { kind: FindingKind::Conflict, ..fault(line, 1, cause) }),
            ..Parsed::default()
        };
    }
    let is_doubtful = !allowance.exceeded && read.as_ref().map_or(true, |parsed| parsed.has_odd_space);
    let respaced = is_doubtful.then(|| source::respace(&text)).filter(|respaced| *respaced != text);
    if let Some(respaced) = respaced.as_ref().filter(|_| is_text) {
        allowance = Allowance::for_file();
        // The first tree goes before the second is built.
        let was_valid = read.is_ok();
        drop(read);
        read = strict(respaced, 0, &mut allowance)
            .or_else(|error| if was_valid { strict(&text, 0, &mut Allowance::for_file()) } else { Err(error) });
    }
    read.unwrap_or_else(|error| {
        let documents =
            if allowance.exceeded { Vec::new() } else { recover::documents(respaced.as_deref().unwrap_or(&text)) };
        Parsed { documents, error: Some(error), ..Parsed::default() }
    })
}

/// What `text` is when it stands after `key` at `depth`, if it is valid there.
pub(super) fn alone(key: &str, text: &str, depth: usize, allowance: &mut Allowance) -> Option<Node> {
    let Value::Map(entries) =
        strict(&format!("\"{key}\": {text}"), depth, allowance).ok()?.documents.into_iter().next()?.value
    else {
        return None;
    };
    entries.into_iter().next().map(|(_, value)| value)
}

/// One quoted or bracketed value out of a text that is not YAML as a whole.
pub(crate) fn value(text: &str) -> Option<Node> {
    alone("key", text, 0, &mut Allowance::for_value(text))
}

/// A list or mapping that is still being read.
#[derive(Default)]
struct Open {
    is_list: bool,
    line: u32,
    anchor: usize,
    items: Vec<Node>,
    entries: IndexMap<String, Node>,
    key: Option<Node>,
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
        !self.is_list && self.key.is_none()
    }

    fn add(&mut self, node: Node, parsed: &mut Parsed) {
        if self.is_list {
            return self.items.push(node);
        }
        let Some(key) = self.key.take() else { return self.key = Some(node) };
        let name = || key.prose().unwrap_or_default();
        if let Some(hidden) = self.entries.insert(name(), node) {
            let cause = format!("the key {:?} occurs twice in one mapping, and the last counts", name());
            Finding::new(UNEXPECTED_FIELD, key.line, cause).add_to(&mut parsed.notes);
            parsed.hidden.push((self.line, name(), hidden));
        }
    }

    fn close(mut self) -> Node {
        if let Some(merged) = self.entries.shift_remove("<<") {
            for (key, value) in merged.items().iter().chain([&merged]).flat_map(Node::entries) {
                self.entries.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        let value = if self.is_list {
            Value::List(compact(self.items))
        } else {
            Value::Map(compact(self.entries.into_iter().collect()))
        };
        Node { value, line: self.line }
    }
}

/// The key of the text that comes next, which may be an item of that key's list.
fn text_key(stack: &[Open]) -> Option<&str> {
    let owner = match stack {
        [.., owner, list] if list.is_list => owner,
        _ => stack.last()?,
    };
    owner.key.as_ref()?.text().filter(|key| TEXT_KEYS.iter().any(|known| same_key(known, key)))
}

/// Notes a comment that follows an unquoted text, and adds it to the text if it reads like `#412`.
fn keep_comment(key: &str, text: &mut String, following: &str) -> Option<(FindingKind, String)> {
    // The parser gives a missing value as `~`, and places it at its colon.
    let is_missing = text == "~";
    let following = following.strip_prefix(':').filter(|_| is_missing).unwrap_or(following);
    let comment = following.trim_start_matches([' ', '\t']).strip_prefix('#')?.split(['\r', '\n']).next()?;
    let is_kept = comment.starts_with(|c: char| !c.is_whitespace() && c != '#');
    if !is_kept && Node::plain(&text).is_null() {
        return None;
    }
    let reading = if is_kept {
        *text = format!("{} #{comment}", if is_missing { "" } else { text.as_str() }).trim().into();
        "daicho has read the whole line, but other programs will not"
    } else {
        "the text ends there"
    };
    let cause = format!("` #` starts a comment in the unquoted `{key}`; {reading}. Put the text in quotes");
    Some((FindingKind::CommentInText { is_kept }, cause))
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
                // The parser's own string has room to spare.
                let mut value = String::from(&*value);
                let after_mark =
                    value.strip_prefix('-').or(value.split_once(':').map(|(_, rest)| rest)).unwrap_or(&value);
                parsed.has_odd_space |= [after_mark, &value].iter().any(|rest| rest.starts_with(source::WIDE_SPACES));
                if let (Some(key), Some(end)) = (text_key(&stack), span.end.byte_offset())
                    && let Some((kind, cause)) = keep_comment(key, &mut value, &text[end..])
                {
                    Finding { kind, ..here(cause) }.add_to(&mut parsed.notes);
                }
                (at(Value::Plain(value)), anchor_id)
            }
            Event::Scalar { value, anchor_id, .. } => (at(Value::Text(String::from(&*value))), anchor_id),
            Event::Alias { anchor_id, .. } => (
                copy(anchors.get(&anchor_id).unwrap_or(&Node::null()), depth + stack.len(), allowance).map_err(here)?,
                0,
            ),
            Event::SequenceStart { anchor_id: anchor, .. } | Event::MappingStart { anchor_id: anchor, .. } => {
                allowance.depth(depth + stack.len() + 1).map_err(here)?;
                let is_list = matches!(event, Event::SequenceStart { .. });
                stack.push(Open { is_list, line: span.start.line() as u32, anchor, ..Open::default() });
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
            Some(open) => open.add(node, &mut parsed),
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
        let variants: [&[u8]; 9] = [
            "task:\n  task_id:\u{a0}010\n  status:\u{3000}done\n".as_bytes(),
            "task:\n\u{a0}\u{a0}task_id: 010\n\u{3000}status: done\n".as_bytes(),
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
    fn a_comment_after_a_text_is_noted_and_a_number_sign_stays_in_it() {
        for (line, text, notes) in [
            ("description: Revert PR #412 but keep it", Some("Revert PR #412 but keep it"), 1),
            ("description: #412 is back", Some("#412 is back"), 1),
            ("description: Revert it # not prod", Some("Revert it"), 1),
            ("description: 'Revert PR #412' # fine", Some("Revert PR #412"), 0),
            ("description: null # none yet", None, 0),
            ("description: # none yet", None, 0),
        ] {
            let parsed = parse(format!("{line}\nstatus: done # or failed\n").as_bytes());
            assert_eq!((parsed.documents[0].word(&["description"]), parsed.notes.len()), (text, notes), "{line}");
        }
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
