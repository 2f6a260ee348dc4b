//! Kimi Code writes a row for each reply and each compaction, with no id.

use super::{Format, Reply, Row, counts, text};
use chrono::DateTime;
use serde_json::Value;

const KEYS: [&str; 4] = ["inputOther", "output", "inputCacheRead", "inputCacheCreation"];

pub(super) struct Kimi;

impl Format for Kimi {
    fn markers(&self) -> &'static [&'static str] {
        &["\"usage.record\""]
    }

    fn read(&mut self, row: &Value) -> Option<Row> {
        if row["type"] != "usage.record" {
            return Some(Row::Other);
        }
        let at = row["time"].as_i64().and_then(DateTime::from_timestamp_millis).map(Into::into);
        Some(Row::Reply(Reply { id: None, at, model: text(&row["model"]), tokens: counts(&row["usage"], KEYS)? }))
    }
}
