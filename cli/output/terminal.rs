//! Text that is safe to print, whoever wrote it.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Control characters, and those that break or reorder a line.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && !keep(c) {
            // Writing to a `String` cannot fail.
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Line breaks and tabs stay; every other control character is spelled out.
pub fn safe(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), |c| matches!(c, '\n' | '\t'))
}

/// The same JSON value, with the control characters that JSON lets through escaped as well.
pub fn safe_json(json: String) -> String {
    if json.contains(is_unsafe) { escape(&json, |_| false) } else { json }
}

/// A text on one line of at most `width` columns.
pub fn brief(text: &str, width: usize) -> String {
    let (mut line, mut used) = (String::new(), 0);
    for c in text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1) {
        used += c.width().unwrap_or(6);
        if used > width {
            return line + "…";
        }
        line.push(c);
    }
    line
}

/// Every line indented, so that a text cannot pass for daicho's own output.
pub fn indent(text: &str) -> String {
    text.lines().map(|line| format!("    {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// A label that somebody chose, in quotes unless it is one plain word, so that it cannot pass for the rest of a line.
pub fn word(label: &str) -> String {
    let is_plain = label.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    if is_plain { label.to_owned() } else { format!("{label:?}") }
}

pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Rows with their columns aligned, wide characters included.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| pad(cell, width)).collect::<Vec<_>>().join("  ");
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

pub fn lines<T: Display>(lines: impl IntoIterator<Item = T>) -> String {
    join(lines, "\n")
}

/// Items separated by commas.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    join(items, ", ")
}

fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A table with a header row.
pub fn headed_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    table(&Vec::from_iter([header.map(String::from)].into_iter().chain(rows)))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A line on standard error. It never makes a command fail.
pub fn remark(text: &str) {
    super::progress::clear();
    let _ = writeln!(io::stderr(), "{}", safe(text));
}

pub fn warn(warning: impl Display) {
    remark(&format!("warning: {warning}"));
}

pub fn fitness_text(fitness: Option<f64>) -> String {
    fitness.map_or("-".into(), |fitness| format!("{fitness:.4}"))
}
