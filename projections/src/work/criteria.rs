//! A task's acceptance criteria. They are fields of the content that describes it.

use daicho_journal::Content;

/// The name of each such field, and their key in a task file.
pub const KEY: &str = "acceptance_criteria";

pub fn of(described: &Content) -> Vec<String> {
    described.fields.iter().filter(|(name, _)| name == KEY).map(|(_, text)| text.clone()).collect()
}

/// `described` with these criteria in place of its own.
pub fn with(mut described: Content, criteria: Vec<String>) -> Content {
    described.fields.retain(|(name, _)| name != KEY);
    described.fields.extend(criteria.into_iter().map(|text| (KEY.to_owned(), text)));
    described
}
