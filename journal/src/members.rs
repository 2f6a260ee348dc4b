//! A quick walk over a JSON object that is in canonical form already, as all that daicho writes is.
//!
//! It accepts only the plainest part of RFC 8785, and gives up on anything else without saying why. Each caller then
//! turns to the full parser, so that one alone decides what is an error.

use std::ops::Range;

const DEEPEST: usize = 32;
/// Any number of so many digits is below 2^53.
const MOST_DIGITS: usize = 15;

/// One key of the object, with its value.
pub(crate) struct Member<'a> {
    pub key: &'a str,
    /// As JSON.
    pub value: &'a str,
    /// From the key's first quote to the value's end.
    pub place: Range<usize>,
    has_escape: bool,
}

impl<'a> Member<'a> {
    /// The value, if it is a string without escapes.
    pub fn text(&self) -> Option<&'a str> {
        self.value.strip_prefix('"')?.strip_suffix('"').filter(|_| !self.has_escape)
    }

    pub fn number(&self) -> Option<u64> {
        self.value.parse().ok()
    }
}

/// Visits the members in order. `None` if `text` is not plainly canonical, or if `visit` gives up.
pub(crate) fn each<'a>(text: &'a str, visit: impl FnMut(Member<'a>) -> Option<()>) -> Option<()> {
    let mut walk = Walk { text, at: 0, has_escape: false };
    walk.object(0, visit)?;
    (walk.at == text.len()).then_some(())
}

/// How many bytes come before the first quote, backslash or control character. It looks at eight at a time.
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // The lowest bit that is set marks the first such byte. Higher ones may be wrong.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = equal(b'"') | equal(b'\\') | below(word, 0x20);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}

struct Walk<'a> {
    text: &'a str,
    at: usize,
    /// Of the last string.
    has_escape: bool,
}

impl<'a> Walk<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (self.text.as_bytes().get(self.at) == Some(&byte)).then(|| self.at += 1)
    }

    #[inline(always)]
    fn string(&mut self) -> Option<()> {
        self.take(b'"')?;
        self.has_escape = false;
        loop {
            self.at += plain_length(self.rest());
            self.at += match self.rest() {
                [b'"', ..] => return self.take(b'"'),
                [b'\\', b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                // The control characters that have no short escape.
                [b'\\', b'u', b'0', b'0', b'0', b'0'..=b'7' | b'b' | b'e' | b'f', ..]
                | [b'\\', b'u', b'0', b'0', b'1', b'0'..=b'9' | b'a'..=b'f', ..] => 6,
                _ => return None,
            };
            self.has_escape = true;
        }
    }

    fn object(&mut self, depth: usize, mut visit: impl FnMut(Member<'a>) -> Option<()>) -> Option<()> {
        self.take(b'{')?;
        let mut previous: Option<&str> = None;
        while self.take(b'}').is_none() {
            if previous.is_some() {
                self.take(b',')?;
            }
            let start = self.at;
            self.string()?;
            let key = self.text.get(start + 1..self.at - 1)?;
            // Keys sort by their UTF-16, which for ASCII is by their bytes.
            if self.has_escape || !key.is_ascii() || previous.is_some_and(|previous| previous.bytes().ge(key.bytes())) {
                return None;
            }
            previous = Some(key);
            self.take(b':')?;
            let value = self.at;
            self.value(depth)?;
            let (value, place) = (self.text.get(value..self.at)?, start..self.at);
            visit(Member { key, value, place, has_escape: self.has_escape })?;
        }
        Some(())
    }

    fn array(&mut self, depth: usize) -> Option<()> {
        self.take(b'[')?;
        let first = self.at;
        while self.take(b']').is_none() {
            if self.at > first {
                self.take(b',')?;
            }
            self.value(depth)?;
        }
        Some(())
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        let length = match self.rest() {
            [b'"', ..] => return self.string(),
            [b'{', ..] if depth < DEEPEST => return self.object(depth + 1, |_| Some(())),
            [b'[', ..] if depth < DEEPEST => return self.array(depth + 1),
            [b'0', ..] => 1,
            number @ ([b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]) => {
                1 + number[1..].iter().take(MOST_DIGITS - 1).take_while(|byte| byte.is_ascii_digit()).count()
            }
            rest => ["true", "false", "null"].iter().find(|word| rest.starts_with(word.as_bytes()))?.len(),
        };
        self.at += length;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_accepted(text: &str) -> bool {
        each(text, |_| Some(())).is_some()
    }

    #[test]
    fn every_character_is_accepted_in_its_canonical_spelling_alone() {
        for character in ('\0'..='\u{100}').chain(['日', '😀']) {
            for padding in 0..17 {
                let value = serde_json::json!({"a": format!("{}{character}", "x".repeat(padding))});
                let canonical = serde_json_canonicalizer::to_string(&value).unwrap();
                let spellings = [format!("{character}"), format!("\\{character}")]
                    .into_iter()
                    .chain([format!("\\u{:04x}", character as u32), format!("\\u{:04X}", character as u32)])
                    .map(|spelled| format!("{{\"a\":\"{}{spelled}\"}}", "x".repeat(padding)));
                assert!(is_accepted(&canonical), "{canonical}");
                for text in spellings.filter(|text| is_accepted(text)) {
                    let read: serde_json::Value = serde_json::from_str(&text).unwrap();
                    assert_eq!(serde_json_canonicalizer::to_string(&read).unwrap(), text);
                }
            }
        }
    }

    #[test]
    fn what_is_not_canonical_is_left_to_the_full_parser() {
        assert!(is_accepted(r#"{"":{},"a":[[],-1,0,999999999999999,true,false,null],"ab":{"b":"","c":1}}"#));
        let deep = "[".repeat(1000) + &"]".repeat(1000);
        let values = ["-0", "01", "1.0", "1e2", "9007199254740993", " 1", "[1,]", "[,1]", "tru", "\"", "", &deep];
        for value in values.into_iter().chain([r#"{"b":1,"a":1}"#, r#"{"a":1,"a":1}"#, r#"{"a":1,}"#, "1}"]) {
            assert!(!is_accepted(&format!("{{\"a\":{value}}}")), "{value}");
        }
    }
}
