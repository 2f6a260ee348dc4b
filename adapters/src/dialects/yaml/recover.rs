//! Reads invalid YAML as a person would: by its lines and their indentation.

use super::allowance::{Allowance, MAX_DEPTH};
use super::parse::alone;
use super::{Node, Value, compact};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy)]
struct Line<'a> {
    number: u32,
    column: usize,
    text: &'a str,
    ends_file: bool,
}

pub(super) fn documents(text: &str) -> Vec<Node> {
    let (mut documents, mut allowance) = (vec![Vec::new()], Allowance::for_file());
    // A last line without its line break may have been cut anywhere.
    let whole = text.rfind('\n').map_or("", |end| &text[..end]);
    for (index, raw) in whole.lines().enumerate() {
        let text = raw.trim();
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        if allowance.value().is_err() {
            return Vec::new();
        }
        if raw.trim_end() == "---" {
            documents.push(Vec::new());
        } else if let Some(lines) = documents.last_mut() {
            let column = raw.len() - raw.trim_start().len();
            lines.push(Line { number: index as u32 + 1, column, text, ends_file: false });
        }
    }
    if let Some(last) = documents.last_mut().and_then(|lines| lines.last_mut()) {
        last.ends_file = true;
    }
    let nodes = documents.iter_mut().map(|lines| collection(lines, 0, &mut allowance));
    let nodes = nodes.filter(|node| !node.items().is_empty() || !node.entries().is_empty()).collect();
    if allowance.exceeded { Vec::new() } else { nodes }
}

/// `key: value`, where the key is one word.
pub(super) fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_matches(['"', '\'']);
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    (is_key && (value.is_empty() || value.starts_with([' ', '\t']))).then(|| (key, value.trim()))
}

fn is_item(line: &Line<'_>) -> bool {
    line.text == "-" || line.text.starts_with("- ")
}

/// How many of `lines` belong to the first, given which of the others would start a sibling.
fn extent(lines: &[Line<'_>], is_sibling: impl Fn(&Line<'_>) -> bool) -> usize {
    1 + lines[1..].iter().position(is_sibling).unwrap_or(lines.len() - 1)
}

fn collection(mut lines: &mut [Line<'_>], depth: usize, allowance: &mut Allowance) -> Node {
    let Some(first) = lines.iter().find(|line| is_item(line) || split_key(line.text).is_some()).copied() else {
        return Node::null();
    };
    if depth == MAX_DEPTH || allowance.exceeded {
        return Node::null();
    }
    let (mut items, mut entries, mut doubtful) = (Vec::new(), Vec::<(String, Node)>::new(), HashSet::new());
    let mut positions = HashMap::new();
    while let Some(head) = lines.first().copied() {
        let length = match split_key(head.text) {
            _ if is_item(&first) && is_item(&head) => {
                // An item that is indented a little too far is still an item, if it starts as the first one did.
                let opening = |line: &Line<'_>| split_key(line.text[1..].trim()).map(|(key, _)| key.to_owned());
                let (own, usual) = (opening(&head), opening(&first));
                let alike = |line: &Line<'_>| {
                    let is_like = |model: &Option<String>| model.is_some() && opening(line) == *model;
                    (line.column <= head.column + 2 && is_like(&own))
                        || (line.column == first.column && is_like(&usual))
                };
                extent(lines, |line| is_item(line) && (line.column <= head.column || alike(line)))
            }
            Some(_) if !is_item(&first) => {
                extent(lines, |line| line.column <= head.column && split_key(line.text).is_some())
            }
            _ => 1,
        };
        let (own, rest) = lines.split_at_mut(length);
        lines = rest;
        if is_item(&first) && is_item(&head) {
            let text = head.text[1..].trim_start();
            own[0] = Line { column: head.column + head.text.len() - text.len(), text, ..head };
            items.push(if split_key(text).is_some() {
                collection(own, depth + 1, allowance)
            } else {
                scalar(("text", text), &own[1..], head, depth, allowance)
            });
        } else if let Some((key, text)) = split_key(head.text).filter(|_| !is_item(&first)) {
            let node = value((key, text), &mut own[1..], head, depth, allowance);
            match positions.get(key) {
                Some(&position) => doubtful.extend((entries[position] != (key.to_owned(), node)).then_some(key)),
                None => {
                    positions.insert(key, entries.len());
                    entries.push((key.into(), node));
                }
            }
        }
    }
    entries.retain(|(key, _)| !doubtful.contains(key.as_str()));
    Node {
        value: if is_item(&first) { Value::List(compact(items)) } else { Value::Map(compact(entries)) },
        line: first.number,
    }
}

fn value(
    (key, text): (&str, &str),
    below: &mut [Line<'_>],
    head: Line<'_>,
    depth: usize,
    allowance: &mut Allowance,
) -> Node {
    let nested = below.first().is_some_and(|line| split_key(line.text).is_some());
    // One stray word after a key does not hide the mapping under it.
    if text.is_empty() || text.starts_with('#') || (nested && text.chars().all(char::is_alphanumeric)) {
        return collection(below, depth + 1, allowance);
    }
    scalar((key, text), below, head, depth, allowance)
}

/// A value that was parsed by itself, placed where it stands in the file.
fn on_line(node: Node, line: u32) -> Node {
    let value = match node.value {
        Value::List(items) => Value::List(items.into_iter().map(|item| on_line(item, line)).collect()),
        Value::Map(entries) => Value::Map(entries.into_iter().map(|(key, it)| (key, on_line(it, line))).collect()),
        scalar => scalar,
    };
    Node { value, line }
}

fn scalar(
    (key, text): (&str, &str),
    below: &[Line<'_>],
    head: Line<'_>,
    depth: usize,
    allowance: &mut Allowance,
) -> Node {
    let (line, rest) = (head.number, below.iter().map(|line| line.text));
    if text.starts_with(['|', '>']) && text.len() <= 3 {
        return Node { value: Value::Text(rest.collect::<Vec<_>>().join("\n")), line };
    }
    let joined = [text].into_iter().chain(rest).collect::<Vec<_>>().join(" ");
    // A file that ends inside quotes has been cut there, and half a sentence can mean the opposite of the whole.
    let is_open = |quote: char| joined.starts_with(quote) && !joined[1..].contains(quote);
    if below.last().unwrap_or(&head).ends_file && (is_open('"') || is_open('\'')) {
        return Node { line, ..Node::null() };
    }
    let mut alone = |text: &str| alone(key, text, depth, allowance).map(|node| on_line(node, line));
    // A lone word followed by stray lines is an id or a status, and the lines are not part of it.
    let whole = if text.contains(' ') || text.starts_with(['"', '\'', '[', '{']) { joined.as_str() } else { text };
    let value = alone(whole).or_else(|| alone(text).filter(|_| text.starts_with(['"', '\'']))).map(|node| node.value);
    Node { value: value.unwrap_or_else(|| Value::Text(whole.trim_matches(['"', '\'']).into())), line }
}

#[cfg(test)]
mod tests {
    use super::super::parse;

    #[test]
    fn ids_and_statuses_survive_the_usual_mistakes() {
        for mistake in [
            "summary: fixed: the parser",
            "summary: \"matches \\d+\"",
            "summary: \"done\" at last",
            "summary: `make` passes",
            "notes: |\n  first\nsecond line",
            "files:\n  - a\n - b",
            "</content>",
        ] {
            let parsed = parse(format!("task_id: T1\n{mistake}\nresult:\n  status: pass\nstatus: done\n").as_bytes());
            assert!(parsed.error.is_some(), "{mistake}");
            assert_eq!(parsed.documents[0].word(&["task_id"]), Some("T1"), "{mistake}");
            assert_eq!(parsed.documents[0].word(&["status"]), Some("done"), "{mistake}");
        }
    }

    #[test]
    fn a_text_that_the_file_ends_in_is_not_read_in_part() {
        for (rest, text) in [("\"Do not\n", None), ("'Do\n    not\n\n", None), ("\"Do not\n  id: m\n", Some("Do not"))]
        {
            let parsed = parse(format!("- from: lead\n  content: {rest}").as_bytes());
            assert_eq!(parsed.documents[0].items()[0].word(&["content"]), text, "{rest}");
        }
    }

    #[test]
    fn a_value_given_two_ways_is_not_guessed() {
        let parsed = parse(b"id: a: b\nstatus: done\nstatus: failed\n");
        assert_eq!(parsed.documents[0].word(&["status"]), None);
    }

    #[test]
    fn the_other_items_of_a_list_are_read() {
        let parsed =
            parse(b"messages:\n- content: a: b\n  id: m1\n  read: true\n- content: 'it''s\n    long'\n  id: m2\n");
        let items = parsed.documents[0].get("messages").unwrap().items();
        assert_eq!((items[0].word(&["id"]), items[0].word(&["content"])), (Some("m1"), Some("a: b")));
        assert_eq!(items[1].word(&["content"]), Some("it's long"));
    }
}
