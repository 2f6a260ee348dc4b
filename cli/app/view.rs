//! What a command answers with.

use crate::output::colour::Styler;
use crate::output::terminal;
use serde::Serialize;
use serde_json::Value;

/// An answer. Its serialised form is what `--json`, MCP and the page give, so its keys are a contract.
/// Fields that only the text needs are `#[serde(skip)]`.
pub trait View: Serialize {
    fn text(&self) -> String;

    /// The text as it is printed: safe for a terminal, and in colour if the view has any.
    fn styled(&self, _styler: Styler) -> String {
        terminal::safe(&self.text())
    }

    /// One line of JSON that is safe for a terminal.
    fn json(&self) -> String {
        terminal::safe_json(to_json(&self).to_string())
    }
}

/// Keys come out sorted. Where a flattened view and a later field have the same key, the later one wins.
pub fn to_json(value: &impl Serialize) -> Value {
    // Only a map whose keys are no strings or numbers could fail, and no view has one.
    serde_json::to_value(value).unwrap_or_default()
}

/// An answer with no structure, such as the line that a team's script prints.
impl View for String {
    fn text(&self) -> String {
        self.clone()
    }
}
