//! The id of a CLI's conversation: what may be one, and finding one in a path.

use regex_lite::Regex;
use std::path::Path;

/// An id becomes an argument and part of a pattern, so it must not pass for an option or a path.
pub(super) fn is_id(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// Gives the `{id}` of a path that ends in `pattern`.
pub(super) fn id_reader(pattern: &str) -> impl Fn(&Path) -> Option<String> + use<> {
    let parts = pattern.split("{id}").map(|part| regex_lite::escape(part).replace(r"\*", "[^/]*").replace(r"\?", "."));
    let regex = Regex::new(&format!("/{}$", Vec::from_iter(parts).join("([^/]+)"))).ok();
    move |path| Some(regex.as_ref()?.captures(path.to_str()?)?.get(1)?.as_str().to_owned()).filter(|id| is_id(id))
}
