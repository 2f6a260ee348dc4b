//! Reads settings as people type them, into typed values. An error names the key and says what it must hold.

mod spaces;
mod tree;
mod typed;

use super::bad;
use crate::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tree::Tree;

pub(crate) use tree::parse as parse_shipped;

/// The settings in a YAML text.
pub(crate) fn read<T: DeserializeOwned>(text: &str) -> Result<T> {
    typed::read(&Tree::of_text(&spaces::ordinary(text))?, "").map_err(bad)
}

/// The settings in the section at `path`.
pub(crate) fn section<T: DeserializeOwned>(path: &str, section: impl Into<Value>) -> Result<T> {
    typed::read(&Tree::from(section.into()), path).map_err(bad)
}

/// The one of `known` that `word` is, in whatever case. Any other word comes back as it is.
pub(crate) fn fixed_word(word: &str, known: &[&str]) -> String {
    let word = word.trim();
    let other_case = known.iter().find(|known| known.eq_ignore_ascii_case(word)).filter(|_| !known.contains(&word));
    other_case.copied().unwrap_or(word).into()
}
