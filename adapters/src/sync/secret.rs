//! A leaked secret, found however YAML, JSON or an editor has spelled it.

use crate::{Error, Result};
use daicho_projections::ErrorCode;
use regex_lite::Regex;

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

pub struct Secret {
    pattern: Regex,
    /// Its first letters and digits, which only an escape can hide.
    lead: String,
    /// The secret and the mask in UTF-16, in either byte order.
    wide: [(Vec<u8>, Vec<u8>); 2],
}

fn spellings(c: char) -> String {
    let (plain, code) = (regex_lite::escape(c.encode_utf8(&mut [0; 4])), u32::from(c));
    match c {
        '\'' => "''?".into(),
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

fn replace_bytes(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (mut replaced, mut rest) = (Vec::new(), bytes);
    while let Some(start) = rest.windows(old.len()).position(|window| window == old) {
        replaced.extend([&rest[..start], new].concat());
        rest = &rest[start + old.len()..];
    }
    [&replaced, rest].concat()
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
        let word = |word: &str| word.chars().map(spellings).collect::<Vec<_>>().join(FOLD);
        // Other white space, such as a full-width space, is never folded, and is spelled like any character.
        let words = text.split([' ', '\t', '\r', '\n']).filter(|word| !word.is_empty());
        let pattern = words.map(word).collect::<Vec<_>>().join(GAP);
        let pattern = Regex::new(&pattern).map_err(|_| bad("is too intricate to search for"))?;
        let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|order| {
            let encode = |text: &str| text.encode_utf16().flat_map(order).collect();
            (encode(text), encode(MASK))
        });
        Ok(Secret { pattern, lead: text.chars().take_while(char::is_ascii_alphanumeric).collect(), wide })
    }

    fn mask_once(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            let text = chunk.valid();
            let may_hold = text.contains(&self.lead) || text.contains("\\\n") || text.contains("\\\r");
            masked.extend(if may_hold { self.pattern.replace_all(text, MASK) } else { text.into() }.as_bytes());
            masked.extend(chunk.invalid());
        }
        if bytes.contains(&0) || std::str::from_utf8(bytes).is_err() {
            masked = self.wide.iter().fold(masked, |masked, (secret, mask)| replace_bytes(&masked, secret, mask));
        }
        masked
    }

    /// `bytes` without the secret, or nothing if they do not hold it.
    pub fn mask(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        // The end of a mask and the text after it can spell the secret anew.
        let next = |last: &Vec<u8>| Some(self.mask_once(last)).filter(|masked| masked != last);
        let first = Some(self.mask_once(bytes)).filter(|masked| masked != bytes);
        std::iter::successors(first, next).take(bytes.len()).last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(secret: &str, text: &str) -> Option<String> {
        Secret::new(secret).unwrap().mask(text.as_bytes()).map(|bytes| String::from_utf8(bytes).unwrap())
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
