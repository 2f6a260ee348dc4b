//! From a file as people save or paste it to a text that a YAML parser takes. Every line keeps its number.

use super::recover::split_key;
use crate::sys::text;

/// A file's text, whatever its encoding and line ends.
pub(crate) fn text(bytes: &[u8]) -> String {
    text::decode_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

/// What stands inside code fences. Every other line becomes a comment of the same length, so that offsets hold.
pub(super) fn unfence(text: &str) -> Option<String> {
    let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
    let looks_like_yaml =
        |line: &str| line.starts_with("- ") || split_key(line).is_some_and(|(_, value)| !value.is_empty());
    let first = text.lines().position(is_fence)?;
    if text.lines().take(first).any(looks_like_yaml) {
        return None;
    }
    let mut inside = false;
    let lines = text.split_inclusive('\n').map(|whole| {
        let line = whole.trim_end_matches(['\r', '\n']);
        inside ^= is_fence(line);
        let start = match (is_fence(line), inside) {
            (false, true) => return whole.to_owned(),
            (true, true) => "---",
            (_, false) => &"#"[..line.len().min(1)],
        };
        [start, &" ".repeat(line.len() - start.len()), &whole[line.len()..]].concat()
    });
    Some(lines.collect())
}

/// Pasted text brings the first, and a Japanese keyboard the second. YAML takes neither for a space.
pub(super) const WIDE_SPACES: [char; 2] = ['\u{a0}', '\u{3000}'];

/// The text with ordinary spaces in each line's indentation, after its dash, and after its key's colon.
pub(crate) fn respace(text: &str) -> String {
    let is_odd = |c: char| c == '\t' || WIDE_SPACES.contains(&c);
    let fix = |line: &str| {
        let body = line.trim_start_matches(|c: char| c == ' ' || WIDE_SPACES.contains(&c));
        let indentation = line[..line.len() - body.len()].replace('\u{a0}', " ").replace('\u{3000}', "  ");
        let (dash, body) = match body.strip_prefix('-').filter(|rest| rest.starts_with(is_odd)) {
            Some(rest) => ("- ", rest.trim_start_matches(is_odd)),
            None => ("", body),
        };
        match body.split_once(':').filter(|(_, value)| value.starts_with(is_odd)) {
            Some((key, value)) => [&indentation, dash, key, ": ", value.trim_start_matches(is_odd)].concat(),
            None => [&indentation, dash, body].concat(),
        }
    };
    text.split_inclusive('\n').map(fix).collect()
}

/// The text with `_` for each colon that an unquoted value cannot have. Offsets hold.
pub(super) fn hide_stray_colons(text: &str) -> String {
    let fix = |line: &str| match line.split_once(": ") {
        Some((key, value)) if !value.trim_start().starts_with(['"', '\'', '[', '{']) => {
            [key, ": ", &value.replace(": ", "_ ").replace(":\n", "_\n")].concat()
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(fix).collect()
}

/// The line on which git has marked a conflict that nobody has resolved.
pub(super) fn conflict(text: &str) -> Option<usize> {
    let start = text.lines().position(|line| line.starts_with("<<<<<<< "))?;
    text.lines().skip(start).any(|line| line.starts_with(">>>>>>> ")).then_some(start + 1)
}

pub(crate) fn has_conflict(bytes: &[u8]) -> bool {
    conflict(&text(bytes)).is_some()
}
