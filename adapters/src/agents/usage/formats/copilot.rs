//! Copilot writes a row for each reply, its subagents' included, and one for each compaction.

use super::{Format, Reply, Row, counts, text, time, without_cached_input};
use serde_json::Value;

const KEYS: [&str; 4] = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];

pub(super) struct Copilot;

impl Format for Copilot {
    fn markers(&self) -> &'static [&'static str] {
        &["\"session.usage_record\"", "\"compactionTokensUsed\""]
    }

    fn read(&mut self, row: &Value) -> Option<Row> {
        let usage = match (row["type"].as_str(), &row["data"]["compactionTokensUsed"]) {
            (Some("session.usage_record"), _) => &row["data"]["usage"],
            (Some("session.compaction_complete"), usage) if !usage.is_null() => usage,
            _ => return Some(Row::Other),
        };
        let tokens = without_cached_input(counts(usage, KEYS)?);
        Some(Row::Reply(Reply {
            id: text(&row["id"]),
            at: time(&row["timestamp"]),
            model: text(&usage["model"]),
            tokens,
        }))
    }
}
