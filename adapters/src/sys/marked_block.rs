//! A marked block that daicho keeps inside a Markdown file of the team's.

use std::ops::Range;

/// A block's name, as it stands in its two markers.
pub(crate) struct Block<'a>(pub &'a str);

impl Block<'_> {
    fn opening(&self) -> String {
        format!("<!-- daicho:begin {} ", self.0)
    }

    fn closing(&self) -> String {
        format!("<!-- daicho:end {} -->", self.0)
    }

    pub fn wrap(&self, body: &str) -> String {
        format!("{}(daicho rewrites this block) -->\n{}\n{}\n", self.opening(), body.trim_end(), self.closing())
    }

    /// From the last opening before the closing, so that a deleted marker never takes the team's text with it.
    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let (opening, closing) = (self.opening(), self.closing());
        let end = text.windows(closing.len()).position(|window| window == closing.as_bytes())?;
        let start = text[..end].windows(opening.len()).rposition(|window| window == opening.as_bytes());
        Some(start.unwrap_or(end)..end + closing.len())
    }

    /// `text` with `wrapped` in place of this block, or added at the end.
    pub fn merge(&self, text: &[u8], wrapped: &[u8]) -> Vec<u8> {
        match self.find(text) {
            Some(old) => [&text[..old.start], wrapped.trim_ascii_end(), &text[old.end..]].concat(),
            None if text.is_empty() => wrapped.to_vec(),
            None => [text, b"\n", wrapped].concat(),
        }
    }

    pub fn end_in(&self, text: &[u8]) -> Option<usize> {
        self.find(text).map(|place| place.end)
    }

    /// `text` with this block moved to its top.
    pub fn lift(&self, text: &[u8]) -> Vec<u8> {
        let Some(old) = self.find(text) else { return text.to_vec() };
        let rest = self.remove(text);
        [&text[old], if rest.is_empty() { b"\n" } else { b"\n\n" }, &rest].concat()
    }

    /// `text` as it was before [`Block::merge`] added the block.
    pub fn remove(&self, text: &[u8]) -> Vec<u8> {
        let Some(old) = self.find(text) else { return text.to_vec() };
        let (before, after) = (&text[..old.start], &text[old.end..]);
        let after = after.strip_prefix(b"\n").unwrap_or(after);
        match before.strip_suffix(b"\n") {
            Some(before) if after.is_empty() || after.starts_with(b"\n") || before.ends_with(b"\n") => {
                [before, after].concat()
            }
            None if before.is_empty() => after.strip_prefix(b"\n").unwrap_or(after).to_vec(),
            _ => [before, after].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Block;

    #[test]
    fn the_teams_own_text_stays_whatever_happens_to_the_markers() {
        let block = Block("b");
        let merged =
            |text: &str| String::from_utf8(block.merge(text.as_bytes(), block.wrap("new").as_bytes())).unwrap();
        assert_eq!(merged(&format!("top\n{}bottom", block.wrap("old"))), format!("top\n{}bottom", block.wrap("new")));
        for text in
            ["ours".to_owned(), format!("{}-->\nours\n", block.opening()), format!("ours\n{}\n", block.closing())]
        {
            let once = merged(&text);
            assert!(once.contains("ours") && once.contains("new"), "{once}");
            assert_eq!(merged(&once), once);
        }
    }

    #[test]
    fn removing_blocks_gives_the_text_back() {
        let (a, b) = (Block("a"), Block("b"));
        for text in ["", "ours", "ours\n", "ours\r\n\r\n"] {
            let both = b.merge(&a.merge(text.as_bytes(), a.wrap("1").as_bytes()), b.wrap("2").as_bytes());
            assert_eq!(b.remove(&a.remove(&both)), text.as_bytes());
            assert_eq!(a.remove(&b.remove(&both)), text.as_bytes());
            let lifted = a.lift(&b.lift(&both));
            assert_eq!(a.remove(&b.remove(&lifted)), text.as_bytes());
            assert_eq!(b.remove(&a.remove(&lifted)), text.as_bytes());
        }
    }
}
