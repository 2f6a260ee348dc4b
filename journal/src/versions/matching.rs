//! Finds the stretches that a new version of a file has in common with an old one, in linear time.

use std::collections::HashMap;
use std::ops::Range;

/// A shorter stretch costs about as much to refer to as to store again.
const SHORTEST: usize = 64;
/// A changed line is left out of a stretch whole, so that a search finds its text, if that costs no more than this.
const LONGEST_REST: usize = 512;

/// The bytes `new` of the new version are those from `old` on in the old one.
pub(super) struct Common {
    pub old: usize,
    pub new: Range<usize>,
}

fn line_end(bytes: &[u8], at: usize) -> usize {
    let rest = bytes.get(at..).unwrap_or_default();
    rest.iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |length| at + length + 1)
}

/// The lines from `at` on that make up at least [`SHORTEST`] bytes.
fn anchor(bytes: &[u8], at: usize) -> &[u8] {
    &bytes[at..line_end(bytes, at + SHORTEST - 1)]
}

fn equal_length<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// `range` without the parts of lines at its ends, or in long lines without the parts of characters.
fn trimmed(bytes: &[u8], range: Range<usize>) -> Option<Range<usize>> {
    let is_line_edge = |at: &usize| *at == 0 || *at == bytes.len() || bytes[at - 1] == b'\n';
    let is_character_edge = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let edges = || range.start..=range.end;
    let start = edges().take(LONGEST_REST).find(is_line_edge).or_else(|| edges().take(4).find(is_character_edge));
    let end =
        edges().rev().take(LONGEST_REST).find(is_line_edge).or_else(|| edges().rev().take(4).find(is_character_edge));
    Some(start.unwrap_or(range.start)..end.unwrap_or(range.end)).filter(|range| range.len() >= SHORTEST)
}

/// The stretch around a place in each version, which reaches back no further than `floor` in the new one.
fn around(old: &[u8], new: &[u8], (in_old, in_new): (usize, usize), floor: usize) -> Option<Common> {
    let before = equal_length(old[..in_old].iter().rev(), new[floor..in_new].iter().rev());
    let after = equal_length(old[in_old..].iter(), new[in_new..].iter());
    let range = trimmed(new, in_new - before..in_new + after)?;
    Some(Common { old: in_old + range.start - in_new, new: range })
}

/// In the order of the new version, where they do not overlap.
pub(super) fn common(old: &[u8], new: &[u8]) -> Vec<Common> {
    let (mut anchors, mut at) = (HashMap::new(), 0);
    while at < old.len() {
        let lines = anchor(old, at);
        anchors.entry(lines).or_insert(at);
        at += lines.len();
    }
    let mut found = Vec::from_iter(around(old, new, (0, 0), 0));
    let floor = |found: &[Common]| found.last().map_or(0, |last| last.new.end);
    at = floor(&found);
    while at < new.len() {
        found.extend(anchors.get(anchor(new, at)).and_then(|in_old| around(old, new, (*in_old, at), floor(&found))));
        at = if floor(&found) > at { floor(&found) } else { line_end(new, at) };
    }
    found.extend(around(old, new, (old.len(), new.len()), floor(&found)));
    found
}
