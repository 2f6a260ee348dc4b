//! A leaked secret, found however YAML, JSON or an editor has spelled it, and in what daicho has made of it.

use crate::{Error, Result};
use daicho_projections::{ErrorCode, essence};
use indexmap::IndexSet;
use regex_lite::Regex;
use std::borrow::Cow;

/// A plain word, so that a file that was YAML stays YAML wherever the secret stood.
pub const MASK: &str = "REDACTED";
const SHORTEST: usize = 4;
const LONGEST: usize = 16 << 10;

/// White space as a writer may have indented, folded or escaped it.
const GAP: &str = r"(?:\s|\\[nrt \r\n]|\\x20)+";
/// Where PyYAML breaks a double-quoted line.
const FOLD: &str = r"(?:\\\r?\n[ \t]*)?";

/// The characters, other than those in a gap, that YAML or JSON can write as a backslash and one more.
const ESCAPES: [(char, char); 10] = [
    ('\0', '0'),
    ('\x07', 'a'),
    ('\x08', 'b'),
    ('\x0b', 'v'),
    ('\x0c', 'f'),
    ('\x1b', 'e'),
    ('\u{85}', 'N'),
    ('\u{a0}', '_'),
    ('\u{2028}', 'L'),
    ('\u{2029}', 'P'),
];

/// What follows a text that daicho has shortened, unless that is the end.
const AFTER_CUT: [char; 5] = ['…', '"', '\'', '\r', '\n'];
/// With fewer characters, a start of the secret or a respelling of it would match by chance.
const SHORTEST_TRACE: usize = 8;
/// An id that is made from a text keeps at least this many of its characters.
const KEPT_IN_NAMES: usize = 24;

pub struct Secret {
    /// The whole first, and then each line.
    forms: Vec<Form>,
    /// The whole and each line, with single spaces, if `shorten` could cut it.
    cuttable: Vec<String>,
    /// The start of each line, as [`letters`].
    in_names: Vec<String>,
    lines: Vec<String>,
}

/// One text to mask.
struct Form {
    pattern: Regex,
    /// Its first letters and digits, which only an escape can hide.
    lead: String,
    /// The text and the mask in UTF-16, in either byte order.
    wide: [(Vec<u8>, Vec<u8>); 2],
}

/// What is left of a text in any id or file name that is made from it.
fn letters(text: &str) -> String {
    essence(text).to_lowercase()
}

fn spellings(c: char) -> String {
    let (plain, code) = (regex_lite::escape(c.encode_utf8(&mut [0; 4])), u32::from(c));
    match c {
        '\'' => r"'(?:\\''|')?".into(),
        '"' | '\\' | '/' => format!(r"\\?{plain}"),
        _ if c.is_ascii_graphic() => plain,
        _ => {
            let units: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect();
            let named = ESCAPES.iter().find(|(known, _)| *known == c).map(|(_, letter)| format!(r"\\{letter}|"));
            let named = named.unwrap_or_default();
            format!(r"(?:{plain}|{named}(?i:{units}|\\U{code:08x}|\\x{code:02x}))")
        }
    }
}

fn replace_bytes(bytes: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let mut replaced = Vec::new();
    let mut done = 0;
    for start in memchr::memmem::find_iter(bytes, old) {
        replaced.extend([&bytes[done..start], new].into_iter().flatten());
        done = start + old.len();
    }
    (done > 0).then(|| {
        replaced.extend_from_slice(&bytes[done..]);
        replaced
    })
}

/// Applies `mask` to each stretch of UTF-8. Nothing is copied unless something changes.
fn mask_text(bytes: &[u8], mask: impl Fn(&str) -> Option<String>) -> Option<Vec<u8>> {
    let (mut masked, mut done, mut start) = (Vec::new(), 0, 0);
    for chunk in bytes.utf8_chunks() {
        let end = start + chunk.valid().len();
        if let Some(text) = mask(chunk.valid()) {
            masked.extend_from_slice(&bytes[done..start]);
            masked.extend_from_slice(text.as_bytes());
            done = end;
        }
        start = end + chunk.invalid().len();
    }
    (done > 0).then(|| {
        masked.extend_from_slice(&bytes[done..]);
        masked
    })
}

/// Whether `shorten` may cut a text between these two characters.
fn is_cut(before: char, after: char) -> bool {
    !(before.is_whitespace() || (before.is_ascii_graphic() && after.is_ascii_graphic()))
}

/// Masks each start of `line` that ends where a text was shortened.
fn mask_starts(text: &str, line: &str) -> Option<String> {
    let head = &line[..line.char_indices().nth(SHORTEST_TRACE)?.0];
    let (mut masked, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(head) {
        let common = text[start..].chars().zip(line.chars()).take_while(|(a, b)| a == b);
        let length: usize = common.map(|(c, _)| c.len_utf8()).sum();
        let (rest, sides) =
            (&text[start + length..], line[..length].chars().next_back().zip(line[length..].chars().next()));
        let is_end = rest.is_empty() || rest.starts_with(AFTER_CUT);
        if start >= done && is_end && sides.is_some_and(|(before, after)| is_cut(before, after)) {
            masked.extend([&text[done..start], MASK]);
            done = start + length;
        }
    }
    (done > 0).then(|| masked + &text[done..])
}

/// Other white space, such as a full-width space, is never folded, and is spelled like any character.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', '\r', '\n']).filter(|word| !word.is_empty())
}

/// An ASCII text as it stands in the name of a task's file.
fn slug(text: &str) -> Option<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    (text.is_ascii() && slug.len() >= SHORTEST_TRACE).then_some(slug)
}

impl Form {
    fn new(text: &str) -> Option<Form> {
        let word = |word: &str| word.chars().map(spellings).collect::<Vec<_>>().join(FOLD);
        let pattern = Regex::new(&words(text).map(word).collect::<Vec<_>>().join(GAP)).ok()?;
        let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|order| {
            let encode = |text: &str| text.encode_utf16().flat_map(order).collect();
            (encode(text), encode(MASK))
        });
        Some(Form { pattern, lead: text.chars().take_while(char::is_ascii_alphanumeric).collect(), wide })
    }

    fn mask(&self, text: &str) -> Option<String> {
        let may_hold = text.contains(&self.lead) || text.contains("\\\n") || text.contains("\\\r");
        match may_hold.then(|| self.pattern.replace_all(text, MASK))? {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        }
    }
}

impl Secret {
    pub fn new(text: &str) -> Result<Secret> {
        let text = text.trim();
        let bad = |why: &str| {
            Error::invalid(ErrorCode::BadSecret, format!("the text to mask {why}"), "give the secret itself, whole")
        };
        if text.chars().count() < SHORTEST {
            return Err(bad(&format!("has fewer than {SHORTEST} characters, and would match by chance")));
        }
        if MASK.contains(text) || text.contains(MASK) {
            return Err(bad(&format!("overlaps {MASK}, which is what it would be replaced by")));
        }
        if text.len() > LONGEST {
            return Err(bad(&format!("is longer than {} KB", LONGEST >> 10)));
        }
        let all_lines = || text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
        let is_telling = |line: &&str| line.chars().count() >= SHORTEST && !MASK.contains(line);
        let mut lines: Vec<String> = all_lines().filter(is_telling).map(String::from).collect();
        // One line may be part of another.
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        let parts: IndexSet<String> = [text.to_owned()].into_iter().chain(lines.clone()).collect();
        let texts: IndexSet<String> = parts.iter().cloned().chain(lines.iter().filter_map(|line| slug(line))).collect();
        let forms: Option<Vec<Form>> = texts.iter().map(|text| Form::new(text)).collect();
        let spaced = parts.iter().map(|part| words(part).collect::<Vec<_>>().join(" "));
        let starts = lines.iter().map(|line| letters(&line.chars().take(KEPT_IN_NAMES).collect::<String>()));
        Ok(Secret {
            forms: forms.ok_or_else(|| bad("is too complex to search for"))?,
            cuttable: spaced.filter(|part| !part.chars().all(|c| c.is_ascii_graphic())).collect(),
            in_names: starts.filter(|start| start.chars().count() >= SHORTEST_TRACE).collect(),
            lines: if lines.is_empty() { all_lines().map(String::from).collect() } else { lines },
        })
    }

    /// For a search that can only match lines as they are.
    pub(crate) fn lines(&self) -> &[String] {
        &self.lines
    }

    /// Whether an id or a file's name holds it, or was made from it.
    pub fn is_in_name(&self, name: &str) -> bool {
        let letters = letters(name);
        self.in_names.iter().any(|start| letters.contains(start)) || self.mask_once(name.as_bytes()).is_some()
    }

    fn mask_once(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut masked: Option<Vec<u8>> = None;
        let mut apply = |step: &dyn Fn(&[u8]) -> Option<Vec<u8>>| {
            if let Some(changed) = step(masked.as_deref().unwrap_or(bytes)) {
                masked = Some(changed);
            }
        };
        let may_be_wide = bytes.contains(&0) || std::str::from_utf8(bytes).is_err();
        for form in &self.forms {
            apply(&|bytes| mask_text(bytes, |text| form.mask(text)));
            for (text, mask) in form.wide.iter().filter(|_| may_be_wide) {
                apply(&|bytes| replace_bytes(bytes, text, mask));
            }
        }
        for line in &self.cuttable {
            apply(&|bytes| mask_text(bytes, |text| mask_starts(text, line)));
        }
        masked
    }

    /// `bytes` without the secret, or nothing if they do not hold it.
    pub fn mask(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        // The end of a mask and the text after it can spell the secret anew.
        std::iter::successors(self.mask_once(bytes), |last| self.mask_once(last)).take(bytes.len()).last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(secret: &str, text: &str) -> Option<String> {
        Secret::new(secret).unwrap().mask(text.as_bytes()).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn what_was_made_from_it_is_found() {
        for (secret, text, expected) in [
            ("first line\nsecond line", "a second line, a first line.", Some("a REDACTED, a REDACTED.")),
            ("correct horse battery", "is correct horse… (more)", Some("is REDACTED… (more)")),
            ("correct horse battery", "is correct horse", Some("is REDACTED")),
            ("correct horse battery", "a correct horse runs", None),
            ("あいうえおかきくけこさ", "\"あいうえおかきくけ\"", Some("\"REDACTED\"")),
            ("sk-live-abc1", "sk-live-abc", None),
            ("sk_Live_ABC1", "TASK-00001-sk-live-abc1.yaml", Some("TASK-00001-REDACTED.yaml")),
            ("it's mine", r"'it'\''s mine'", Some("'REDACTED'")),
        ] {
            assert_eq!(masked(secret, text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn every_spelling_is_found() {
        for (secret, spelled) in [
            ("sk-a.b*c", "sk-a.b*c"),
            (r#"pa"ss\word"#, r#"pa\"ss\\word"#),
            ("it's mine", "it''s\n    mine"),
            ("two words", "two\\\n  \\ words"),
            ("合言葉\u{3000}です", "合言葉\u{3000}です"),
            ("no\u{a0}break\x08", r"no\_break\b"),
            ("unbroken", "unb\\\n    roken"),
            ("line one\nline two", "line one\r\n      line two"),
            ("line one\nline two", r"line one\nline two"),
            ("合言葉é😀", r"\u5408\u8A00葉\xE9\ud83d\ude00"),
        ] {
            assert_eq!(masked(secret, &format!("<{spelled}>")).as_deref(), Some("<REDACTED>"), "{spelled}");
        }
        assert_eq!(masked("sk-a.b*c", "sk-axbbc SK-A.B*C"), None);
        assert!(!masked("ED-1", &format!("ED{}", "-1".repeat(20))).unwrap().contains("ED-1"));
    }
}
