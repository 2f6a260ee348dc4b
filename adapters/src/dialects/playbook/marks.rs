//! Indentation, headings, bullets and boxes, as people and their keyboards type them.

const OPENING_BRACKETS: [char; 2] = ['[', '［'];
pub(super) const TICKS: [char; 4] = ['x', 'X', 'ｘ', 'Ｘ'];

/// A text's lines with their ends, which may be lone carriage returns.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' })
}

/// The width of a line's indentation.
pub(super) fn column(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).map(|c| if matches!(c, '\t' | '\u{3000}') { 2 } else { 1 }).sum()
}

/// The text of a heading that starts with exactly these `marks`.
pub(super) fn heading<'a>(text: &'a str, marks: &str) -> Option<&'a str> {
    text.strip_prefix(marks).filter(|rest| !rest.starts_with('#')).map(str::trim_start)
}

/// What follows a bullet. A rule and bold text have none.
pub(super) fn after_bullet(text: &str) -> Option<&str> {
    let rest = match text.strip_prefix(['*', '+']) {
        Some(rest) => {
            Some(rest).filter(|rest| rest.starts_with(|c: char| c.is_whitespace() || OPENING_BRACKETS.contains(&c)))
        }
        None => text.strip_prefix(['-', '－', '−', '–', '・', '･', '•']).filter(|rest| !rest.starts_with('-')),
    };
    rest.map(str::trim_start)
}

/// What follows a bullet, or a number such as `1.`.
pub(super) fn after_marker(text: &str) -> Option<&str> {
    after_bullet(text).or_else(|| {
        let rest = Some(text.trim_start_matches(char::is_numeric)).filter(|rest| rest.len() < text.len())?;
        let rest = rest.strip_prefix(['.', ')', '．', '）']).filter(|rest| !rest.starts_with(char::is_numeric))?;
        Some(rest.trim_start())
    })
}

/// The mark in the box that a line starts with, and what follows the box.
pub(super) fn boxed(text: &str) -> Option<(&str, &str)> {
    let (mark, rest) = after_marker(text).unwrap_or(text).strip_prefix(OPENING_BRACKETS)?.split_once([']', '］'])?;
    Some((mark.trim(), rest.trim_start()))
}
