//! Writes changed documents back into the text that they were read from. Only the values that differ are touched, so
//! comments, quoting and order stay.

use super::emit::{self, Lists, emit};
use super::layout::{self, Entry, Layout, Shape};
use super::{Node, Value, parse, source};
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Whether two nodes say the same. With `bare`, a quoted text also differs from one that is now to be plain.
fn same(old: &Node, new: &Node, bare: bool) -> bool {
    match (&old.value, &new.value) {
        (Value::List(old), Value::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| same(old, new, bare))
        }
        (Value::Map(old), Value::Map(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old.0 == new.0 && same(&old.1, &new.1, bare))
        }
        (Value::Text(_), Value::Plain(_)) if bare => false,
        (Value::Plain(_) | Value::Text(_), Value::Plain(_) | Value::Text(_)) => old.text() == new.text(),
        _ => false,
    }
}

fn all_same(old: &[Node], new: &[Node], bare: bool) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| same(old, new, bare))
}

/// Which old item each new one is: the one on the line that it was read from, or else a spare one that says the same.
fn origins(old: &[Node], new: &[Node]) -> Vec<Option<usize>> {
    let by_line: HashMap<u32, usize> = old.iter().enumerate().map(|(index, item)| (item.line, index)).collect();
    let taken: HashSet<u32> = new.iter().map(|item| item.line).collect();
    let mut spare = HashMap::<String, VecDeque<usize>>::new();
    for (index, item) in old.iter().enumerate().filter(|(_, item)| !taken.contains(&item.line)) {
        spare.entry(item.digest()).or_default().push_back(index);
    }
    let origin = |item: &Node| match item.line {
        0 => spare.get_mut(&item.digest())?.pop_front(),
        line => by_line.get(&line).copied(),
    };
    new.iter().map(origin).collect()
}

struct Editor<'a> {
    /// It starts with a line break, so that every line has one before it.
    text: &'a str,
    lists: Lists,
    edits: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |length| at + length)
    }

    fn column(&self, at: usize) -> usize {
        at - self.text[..at].rfind('\n').map_or(0, |line_break| line_break + 1)
    }

    /// The line break before `at`, if only indentation stands between them.
    fn line_break_before(&self, at: usize) -> Option<usize> {
        let before = self.text[..at].trim_end_matches(' ');
        before.ends_with('\n').then(|| before.len() - 1)
    }

    /// A node's lines, each after a line break and at `column`.
    fn lines(&self, node: &Node, column: usize) -> String {
        let indented = |line: &str| format!("\n{}{line}", " ".repeat(if line.is_empty() { 0 } else { column }));
        emit(node, self.lists).lines().map(indented).collect()
    }

    /// Where a value ends. A comment that was read as a part of its text goes with it.
    fn end(&self, at: &Layout, old: &Node) -> usize {
        let has_comment = matches!(&old.value, Value::Plain(text) if text.starts_with('#') || text.contains(" #"));
        if has_comment { self.line_end(at.span.end) } else { at.span.end }
    }

    /// `None` if the value has to be replaced whole.
    fn patch(&mut self, at: &Layout, old: &Node, new: &Node, in_flow: bool) -> Option<()> {
        if same(old, new, true) {
            return Some(());
        }
        let mark = self.edits.len();
        let patched = match (&at.shape, &new.value) {
            (Shape::Scalar(quote), Value::Plain(_) | Value::Text(_)) if !at.span.is_empty() => {
                self.scalar(at.span.start..self.end(at, old), *quote, new, in_flow)
            }
            (Shape::Map { is_flow, entries }, Value::Map(wanted)) if !entries.is_empty() && !wanted.is_empty() => {
                self.map(entries, old, wanted, *is_flow)
            }
            (Shape::List { is_flow: false, items }, Value::List(wanted)) if !wanted.is_empty() => {
                self.list(items, old.items(), wanted)
            }
            (Shape::List { is_flow: true, items }, Value::List(wanted)) if wanted.len() == items.len() => {
                let mut pairs = items.iter().zip(old.items()).zip(wanted);
                pairs.try_for_each(|((at, old), new)| self.patch(at, old, new, true))
            }
            _ => None,
        };
        self.edits.truncate(if patched.is_some() { usize::MAX } else { mark });
        patched
    }

    fn scalar(&mut self, span: Range<usize>, quote: Option<char>, new: &Node, in_flow: bool) -> Option<()> {
        let spelled = match (quote, &new.value) {
            (Some('\''), Value::Text(text)) => emit::single_quoted(text).unwrap_or_else(|| emit::quoted(text)),
            (Some(_), Value::Text(text)) => emit::quoted(text),
            _ if in_flow => emit::flow(new),
            _ => emit(new, self.lists).trim_end().into(),
        };
        (!spelled.contains('\n')).then(|| self.edits.push((span, spelled)))
    }

    fn replace_value(&mut self, entry: &Entry, old: &Node, new: &Node, in_flow: bool) {
        let end = self.end(&entry.value, old);
        if in_flow {
            return self.edits.push((entry.colon..end, format!(" {}", emit::flow(new))));
        }
        let lines = self.lines(&Node::map([("k", new.clone())]), self.column(entry.start));
        let value = lines.split_once(':').map_or("", |(_, value)| value);
        let (first, rest) = value.split_at(value.find('\n').unwrap_or(value.len()));
        // The comment that stood beside the key, or else beside the value's end.
        let beside_key = &self.text[entry.colon..self.line_end(entry.colon)];
        let has_own = beside_key.trim_start().starts_with('#') && end > self.line_end(entry.colon);
        let comment = if has_own { beside_key } else { &self.text[end..self.line_end(end)] };
        self.edits.push((entry.colon..self.line_end(end), [first, comment, rest].concat()));
    }

    fn map(&mut self, entries: &[Entry], old: &Node, wanted: &[(String, Node)], is_flow: bool) -> Option<()> {
        // Of duplicate keys the last counts.
        let places: HashMap<&str, &Entry> = entries.iter().map(|entry| (entry.key.as_str(), entry)).collect();
        let values: HashMap<&str, &Node> = old.entries().iter().map(|(key, value)| (key.as_str(), value)).collect();
        let (last, mut added) = (entries.last()?, Vec::new());
        for (key, new) in wanted {
            match (places.get(key.as_str()), values.get(key.as_str())) {
                (Some(entry), Some(old)) => {
                    if self.patch(&entry.value, old, new, is_flow).is_none() {
                        self.replace_value(entry, old, new, is_flow);
                    }
                }
                // It comes from a merge key.
                (None, Some(old)) if same(old, new, false) => {}
                _ => added.push((key.clone(), new.clone())),
            }
        }
        let kept: HashSet<&str> = wanted.iter().map(|(key, _)| key.as_str()).collect();
        for entry in
            entries.iter().filter(|entry| values.contains_key(entry.key.as_str()) && !kept.contains(entry.key.as_str()))
        {
            let start = self.line_break_before(entry.start).filter(|_| !is_flow)?;
            self.edits.push((start..self.line_end(entry.value.span.end), String::new()));
        }
        if !added.is_empty() {
            let (added, end) = (Node::map(added), last.value.span.end);
            self.edits.push(if is_flow {
                let spelled = emit::flow(&added);
                (end..end, format!(", {}", &spelled[1..spelled.len() - 1]))
            } else {
                (self.line_end(end)..self.line_end(end), self.lines(&added, self.column(last.start)))
            });
        }
        Some(())
    }

    fn list(&mut self, items: &[Layout], old: &[Node], wanted: &[Node]) -> Option<()> {
        let dash = |item: &Layout| Some(self.text[..item.span.start].trim_end().strip_suffix('-')?.len());
        let lines = |item: &Layout| Some(self.line_break_before(dash(item)?)?..self.line_end(item.span.end));
        let (column, extents) =
            (self.column(dash(items.first()?)?), items.iter().map(lines).collect::<Option<Vec<_>>>()?);
        let (mut next, mut end) = (0, extents.first().filter(|_| old.len() == items.len())?.start);
        for (new, origin) in wanted.iter().zip(origins(old, wanted)) {
            let Some(index) = origin.filter(|index| *index >= next) else {
                self.edits.push((end..end, self.lines(&Node::list([new.clone()]), column)));
                continue;
            };
            self.edits.extend(extents[next..index].iter().map(|lines| (lines.clone(), String::new())));
            if self.patch(&items[index], &old[index], new, false).is_none() {
                self.edits.push((extents[index].clone(), self.lines(&Node::list([new.clone()]), column)));
            }
            (next, end) = (index + 1, extents[index].end);
        }
        self.edits.extend(extents[next..].iter().map(|lines| (lines.clone(), String::new())));
        Some(())
    }

    fn finish(mut self) -> Option<String> {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut out, mut done) = (String::new(), 0);
        for (range, replacement) in &self.edits {
            out.extend([self.text.get(done..range.start)?, replacement]);
            done = range.end;
        }
        (out + &self.text[done..]).strip_prefix('\n').map(String::from)
    }
}

/// `text` with its documents changed from `old` to `new`, if it then reads as that.
fn edit(text: &str, old: &[Node], new: &[Node], lists: Lists) -> Option<String> {
    let text = format!("\n{text}");
    let bare = source::unfence(&text).unwrap_or(text.clone());
    let layouts = layout::of(&bare).or_else(|| layout::of(&source::hide_stray_colons(&bare)))?;
    let mut editor = Editor { text: &text, lists, edits: Vec::new() };
    for ((at, old), new) in layouts.into_iter().zip(old).zip(new) {
        if editor.patch(&at, old, new, false).is_none() {
            editor.edits.push((at.span.clone(), emit(new, lists).trim_end().into()));
        }
    }
    let edited = editor.finish()?;
    let again = parse(edited.as_bytes());
    (again.error.is_none() && all_same(&again.documents, new, false)).then_some(edited)
}

/// The bytes of a file that was `saved` with the documents `old`, and is now to hold `new`.
pub(crate) fn rewrite(saved: &[u8], old: &[Node], new: &[Node], lists: Lists) -> Vec<u8> {
    if all_same(old, new, true) {
        return saved.to_vec();
    }
    let whole = |documents: &[Node]| documents.iter().map(|node| emit(node, lists)).collect::<Vec<_>>().join("---\n");
    if whole(old).as_bytes() == saved {
        return whole(new).into_bytes();
    }
    let text = source::text(saved);
    let edited = edit(&text, old, new, lists).or_else(|| edit(&source::respace(&text), old, new, lists));
    // What cannot be changed in place, such as a value that an alias shares, is written anew under the file's comments.
    let comments =
        || text.lines().map(str::trim_start).filter(|line| line.starts_with('#')).flat_map(|line| [line, "\n"]);
    let edited = edited.unwrap_or_else(|| comments().collect::<String>() + &whole(new));
    encode_like(saved, &edited)
}

/// `text` as UTF-8, with the byte-order mark and the line ends of `saved`.
pub(crate) fn encode_like(saved: &[u8], text: &str) -> Vec<u8> {
    let mark = if saved.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
    let has_returns = saved.split(|byte| *byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"));
    [mark, &text.replace('\n', if has_returns { "\r\n" } else { "\n" })].concat().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn changed(text: &str, change: impl Fn(&mut Node)) -> String {
        let old = parse(text.as_bytes()).documents;
        let mut new = old.clone();
        change(&mut new[0]);
        String::from_utf8(rewrite(text.as_bytes(), &old, &new, Lists::Indented)).unwrap()
    }

    fn items(node: &mut Node) -> &mut Vec<Node> {
        let Value::List(items) = &mut node.value else { panic!("it is no list") };
        items
    }

    #[test]
    fn only_the_value_changes() {
        for text in [
            "# mine\nid: 'a'  # why\n\nstatus: OLD # or failed\nzone: \"x\"\n",
            "status: \"OLD\"\nb: [1,  2]",
            "status: 'OLD'\r\nb: |\r\n  # no comment\r\n",
            "\u{feff}{id: a,  status: OLD}\n",
            "Here:\n```yaml\nstatus: OLD\n```\nThanks\n",
            "description: Revert PR #412\nstatus: OLD\n",
            "\n\nbase: &b {x: 1}\ncopy: *b\nstatus: OLD\n",
        ] {
            assert_eq!(changed(text, |node| node.set("status", "NEW")), text.replace("OLD", "NEW"));
        }
    }

    #[test]
    fn keys_come_and_go_between_the_comments() {
        let text = "a: 1 # one\nb: # two\nc: | # three\n  x\n# four\nd: [p] # five\ngone:\n  - 1\n# six\n";
        let edited = changed(text, |node| {
            node.set("a", "two\nlines");
            node.set("b", Node::list(["x"]));
            node.set("d", Node::list::<Node>([]));
            node.remove("gone");
            node.set("e", Node::map([("f", "g".into())]));
        });
        assert_eq!(
            edited,
            "a: |- # one\n  two\n  lines\nb: # two\n  - x\nc: | # three\n  x\n# four\nd: [] # five\ne:\n  f: g\n# six\n"
        );
        assert_eq!(changed("{a: 1} # c\n", |node| node.set("b", Node::list(["x, y"]))), "{a: 1, b: [\"x, y\"]} # c\n");
    }

    #[test]
    fn items_come_and_go_between_the_comments() {
        let edited = changed("- {id: a}\n# b is next\n- id: b # mine\n  read: false\n- id: c\n", |node| {
            items(node).remove(0);
            items(node)[0].set("read", Node::plain(true));
            items(node)[1] = Node::map([("id", "d".into())]);
        });
        assert_eq!(edited, "# b is next\n- id: b # mine\n  read: true\n- id: d\n");
        assert_eq!(changed("# none\n[]\n", |node| items(node).push("a".into())), "# none\n- a\n");
    }

    #[test]
    fn a_text_that_starts_with_a_number_sign_is_replaced_whole() {
        let edited = changed("# mine\ntitle: #412 is back\nid: a\n", |node| node.set("title", "new"));
        assert_eq!(edited, "# mine\ntitle: new\nid: a\n");
    }

    #[test]
    fn a_long_list_is_replaced_in_one_pass() {
        let list = |name: &str| (0..10_000).map(|number| format!("- {name}{number}\n")).collect::<String>();
        let edited = changed(&format!("# mine\n{}", list("a")), |node| {
            *node = Node::list((0..10_000).map(|number| format!("b{number}")));
        });
        assert!(edited == format!("# mine\n{}", list("b")));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(500) })]

        #[test]
        fn any_text_replaces_any_value_in_place(
            value in prop::sample::select(vec!["x", "'x'", "\"x\"", "", "|\n      x\n      y", "[x]", "\n      - x", "{x: y}"]),
            text in r#"(\PC|[ \n\t:#'"\\|>`-]|no){0,8}"#,
        ) {
            let saved = format!("# top\nlist:\n  - a: 1 # one\n    b: {value}\n    # below\n    c: '3'\n");
            let edited = changed(&saved, |node| items(node.get_mut("list").unwrap())[0].set("b", text.as_str()));
            let read = parse(edited.as_bytes()).documents;
            prop_assert_eq!(read[0].get("list").unwrap().items()[0].get("b").unwrap().text(), Some(text.as_str()));
            prop_assert!(edited.starts_with("# top\nlist:\n  - a: 1 # one\n") && edited.ends_with("\n    # below\n    c: '3'\n"), "{}", edited);
        }
    }
}
