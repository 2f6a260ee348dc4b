//! The texts that daicho writes to agents, in each language.

use std::fmt::{Display, Write};

/// For each language a sheet of `name = text` lines. The first sheet fills the gaps of the others.
#[derive(Clone, Copy, Debug)]
pub struct Phrases(pub &'static [(&'static str, &'static str)]);

impl Phrases {
    pub fn languages(self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(language, _)| *language)
    }

    /// Fills in each `{name}`. A value that looks like a placeholder stays as it is.
    pub fn say(self, language: &str, phrase: &str, values: &[(&str, &dyn Display)]) -> String {
        let sheets = self.0.iter().filter(|(name, _)| *name == language).chain(self.0.first());
        let mut lines = sheets.flat_map(|(_, sheet)| sheet.lines());
        let template = lines.find_map(|line| line.strip_prefix(phrase)?.strip_prefix(" = ")).unwrap_or(phrase);
        Phrases::fill(template, values)
    }

    /// The same for any template.
    pub fn fill(template: &str, values: &[(&str, &dyn Display)]) -> String {
        let mut pieces = template.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(name, rest)| {
                values.iter().find(|(known, _)| *known == name).map(|(_, value)| (value, rest))
            });
            // Writing to a `String` cannot fail.
            let _ = match filled {
                Some((value, rest)) => write!(text, "{value}{rest}"),
                None => write!(text, "{{{piece}"),
            };
        }
        text
    }
}
