//! Claude Code writes a row for each block of a reply, and each carries the reply's tokens so far.

use super::{Format, Reply, Row, counts, optional_count, text, time};
use serde_json::Value;

const KEYS: [&str; 4] = ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

pub(super) struct Claude;

impl Format for Claude {
    fn markers(&self) -> &'static [&'static str] {
        &["\"usage\""]
    }

    fn read(&mut self, row: &Value) -> Option<Row> {
        let (message, usage) = (&row["message"], &row["message"]["usage"]);
        if row["type"] != "assistant" || usage.is_null() {
            return Some(Row::Other);
        }
        let mut tokens = counts(usage, KEYS)?;
        tokens.cache_write_1h = optional_count(&usage["cache_creation"]["ephemeral_1h_input_tokens"])?;
        tokens.cache_write = tokens.cache_write.saturating_sub(tokens.cache_write_1h);
        let id = message["id"].as_str().map(|id| format!("{id} {}", row["requestId"]));
        Some(Row::Reply(Reply { id, at: time(&row["timestamp"]), model: text(&message["model"]), tokens }))
    }
}
