//! Writes block-style YAML that reads back the same under YAML 1.1 and 1.2, and to scripts that search its lines.

use super::{Node, Value};

/// Where the dashes of a list stand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lists {
    Indented,
    /// In the column of the list's key, as PyYAML writes them.
    Flush,
}

/// Scripts search for this, and agents replace it, across a whole inbox. It must never occur inside a text.
const READ_FLAG: &str = "read: ";

/// A reader looks only 1,024 characters ahead for a colon, so a longer key must be announced.
const LONGEST_SIMPLE_KEY: usize = 1000;

pub(crate) fn emit(node: &Node, lists: Lists) -> String {
    let mut out = String::new();
    if is_block(node) {
        block(node, 0, false, lists, &mut out);
    } else {
        inline(node, 2, &mut out);
    }
    out
}

/// A value on one line, as it can stand between brackets.
pub(super) fn flow(node: &Node) -> String {
    let word = |text: &str| if is_word(text) && !text.contains(',') { text.into() } else { quoted(text) };
    match &node.value {
        Value::List(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{}: {}", word(key), flow(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Plain(_) if node.is_null() => "null".into(),
        Value::Plain(text) if stays_plain(text) && !text.contains([',', '[', ']', '{', '}']) => text.clone(),
        Value::Plain(text) | Value::Text(text) => word(text),
    }
}

pub(super) fn quoted(text: &str) -> String {
    let mut out = String::new();
    quote(text, &mut out);
    out
}

pub(super) fn single_quoted(text: &str) -> Option<String> {
    (!text.contains(needs_escape) && !text.contains(READ_FLAG)).then(|| format!("'{}'", text.replace('\'', "''")))
}

fn is_block(node: &Node) -> bool {
    !node.items().is_empty() || !node.entries().is_empty()
}

fn indent(columns: usize, out: &mut String) {
    out.extend(std::iter::repeat_n(' ', columns));
}

/// `begun` means that the first line already stands at `column`, after a dash.
fn block(node: &Node, column: usize, begun: bool, lists: Lists, out: &mut String) {
    for (index, item) in node.items().iter().enumerate() {
        indent(if begun && index == 0 { 0 } else { column }, out);
        out.push_str("- ");
        if is_block(item) { block(item, column + 2, true, lists, out) } else { inline(item, column + 2, out) }
    }
    for (index, (key, value)) in node.entries().iter().enumerate() {
        indent(if begun && index == 0 { 0 } else { column }, out);
        let start = out.len();
        if is_word(key) {
            out.push_str(key)
        } else {
            quote(key, out)
        }
        if out.len() - start > LONGEST_SIMPLE_KEY {
            out.insert_str(start, "? ");
            out.push('\n');
            indent(column, out);
        }
        if is_block(value) {
            out.push_str(":\n");
            block(value, if value.is_list() && lists == Lists::Flush { column } else { column + 2 }, false, lists, out);
        } else {
            out.push_str(": ");
            inline(value, column + 2, out);
        }
    }
}

fn inline(node: &Node, column: usize, out: &mut String) {
    match &node.value {
        Value::List(_) => out.push_str("[]"),
        Value::Map(_) => out.push_str("{}"),
        Value::Plain(_) if node.is_null() => out.push_str("null"),
        Value::Plain(text) if stays_plain(text) => out.push_str(text),
        Value::Plain(text) | Value::Text(text) if is_word(text) => out.push_str(text),
        Value::Plain(text) | Value::Text(text) if fits_literal(text) => {
            out.push_str(if text.ends_with('\n') { "|" } else { "|-" });
            for line in text.lines() {
                out.push('\n');
                indent(if line.is_empty() { 0 } else { column }, out);
                out.push_str(line);
            }
        }
        Value::Plain(text) | Value::Text(text) => quote(text, out),
    }
    out.push('\n');
}

/// Whether a text needs no quotes: starting with a letter rules out every number, time and date.
fn is_word(text: &str) -> bool {
    const RESERVED: &[&str] = &["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "nan", "infinity"];
    text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " _-./,、。".contains(c))
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether a scalar that was written without quotes can be written so again.
fn stays_plain(text: &str) -> bool {
    let starts_well = text.trim_start_matches(['+', '-', '.', '/', '_']).starts_with(char::is_alphanumeric)
        && !text.starts_with("---");
    starts_well
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_literal(text: &str) -> bool {
    text.trim_end().contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.contains(READ_FLAG)
        && text.split('\n').all(|line| !line.ends_with(' ') && !line.contains(needs_escape))
}

fn quote(text: &str, out: &mut String) {
    out.push('"');
    for (offset, c) in text.char_indices() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            ' ' if text[..=offset].ends_with(READ_FLAG) => out.push_str("\\x20"),
            // Writing to a `String` cannot fail.
            c if needs_escape(c) => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => out.push(c),
        }
    }
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(2000) })]

        #[test]
        fn any_text_reads_back(text in r#"(\PC|[ \n\r\t:#'"\\|>`-]|read: |no|\x00|\u{85}|\u{2028}|\u{feff}){0,12}"#) {
            let node = Node::map([("list", Node::list([Node::map([("text", text.as_str().into())])]))]);
            for lists in [Lists::Indented, Lists::Flush] {
                let written = emit(&node, lists);
                prop_assert!(!written.contains(READ_FLAG));
                let read = parse(written.as_bytes());
                prop_assert_eq!(read.error, None);
                let item = &read.documents[0].get("list").unwrap().items()[0];
                prop_assert_eq!(item.get("text").unwrap().text(), Some(text.as_str()));
            }
        }
    }
}
