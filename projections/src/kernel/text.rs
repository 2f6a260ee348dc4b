//! Comparing and cutting what people wrote.

/// At most `length` characters of a text. No token is cut in two, as `redact` could not find the half of a secret.
pub fn shorten(text: &str, length: usize) -> &str {
    let Some((end, next)) = text.char_indices().nth(length) else { return text };
    let start = &text[..end];
    let whole = if next.is_ascii_graphic() { start.trim_end_matches(|c: char| c.is_ascii_graphic()) } else { start };
    if whole.trim().is_empty() { "…" } else { whole.trim_end() }
}

/// The candidate that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::damerau_levenshtein(&typed, &name.to_lowercase()), name));
    scored.filter(|(distance, name)| *distance <= (name.len() / 3).max(1)).min_by_key(|(d, _)| *d).map(|(_, n)| n)
}

/// A text with only its letters and digits. A file may hold a safe rendering of it, which is the same text.
pub fn essence(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Whether two texts differ at most in how they are broken into lines.
pub fn same_words(a: Option<&str>, b: Option<&str>) -> bool {
    fn words(text: Option<&str>) -> impl Iterator<Item = &str> {
        text.unwrap_or_default()
            .split(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}')
            .filter(|word| !word.is_empty())
    }
    words(a).eq(words(b))
}

/// Whether a text can stand in `data` as an id or a type.
pub(crate) fn is_label(text: &str) -> bool {
    !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control)
}

/// [`shorten`], with a mark where the text was cut.
pub fn abbreviate(text: &str, length: usize) -> String {
    match shorten(text, length) {
        start if start == text || start == "…" => start.to_owned(),
        start => format!("{start}…"),
    }
}
