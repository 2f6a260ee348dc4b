//! What one row of each CLI's record says about tokens. Another format of JSON lines needs a module here.

mod claude;
mod codex;
mod copilot;
mod kimi;

use daicho_journal::{Timestamp, Tokens};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum RecordFormat {
    Claude,
    Codex,
    Copilot,
    Kimi,
}

/// The tokens of one reply, as far as a row knows them.
pub(super) struct Reply {
    /// Rows with the same id are of one reply, whose largest counts hold. Without one, only a copy of the row is.
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    pub model: Option<String>,
    pub tokens: Tokens,
}

pub(super) enum Row {
    Reply(Reply),
    /// The ids of subagents that have records of their own.
    Subagents(Vec<String>),
    Other,
}

pub(super) trait Format: Send {
    /// A row that holds none of these texts is not parsed.
    fn markers(&self) -> &'static [&'static str];
    /// `None` if the row is about tokens, and its counts cannot be understood.
    fn read(&mut self, row: &Value) -> Option<Row>;
}

impl RecordFormat {
    pub(super) fn open(self) -> Box<dyn Format> {
        match self {
            RecordFormat::Claude => Box::new(claude::Claude),
            RecordFormat::Codex => Box::new(codex::Codex::default()),
            RecordFormat::Copilot => Box::new(copilot::Copilot),
            RecordFormat::Kimi => Box::new(kimi::Kimi),
        }
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn optional_count(value: &Value) -> Option<u64> {
    if value.is_null() { Some(0) } else { value.as_u64() }
}

/// The counts under these keys. Those of the cache may be left out.
fn counts(usage: &Value, [input, output, cache_read, cache_write]: [&str; 4]) -> Option<Tokens> {
    Some(Tokens {
        input: usage[input].as_u64()?,
        output: usage[output].as_u64()?,
        cache_read: optional_count(&usage[cache_read])?,
        cache_write: optional_count(&usage[cache_write])?,
        cache_write_1h: 0,
    })
}

/// For a CLI whose count of input includes the cached tokens.
fn without_cached_input(tokens: Tokens) -> Tokens {
    Tokens { input: tokens.input.saturating_sub(tokens.cache_read).saturating_sub(tokens.cache_write), ..tokens }
}
