//! Codex writes a thread's running total after each reply, and repeats it. Newer releases put a row for the reply
//! itself before that.

use super::{Format, Reply, Row, counts, text, time, without_cached_input};
use daicho_journal::Tokens;
use serde_json::Value;

const KEYS: [&str; 4] = ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];

#[derive(Default)]
pub(super) struct Codex {
    /// A fork repeats its parent's header and totals, which are thus known again.
    thread: String,
    model: Option<String>,
    total: Option<Tokens>,
    has_reply_rows: bool,
}

fn tokens(usage: &Value) -> Option<Tokens> {
    counts(usage, KEYS).map(without_cached_input)
}

impl Codex {
    fn reply(&self, row: &Value, id: Option<String>, tokens: Tokens) -> Row {
        let model = text(&row["payload"]["model"]).or(self.model.clone());
        Row::Reply(Reply { id, at: time(&row["timestamp"]), model, tokens })
    }

    fn read_total(&mut self, row: &Value) -> Option<Row> {
        let info = &row["payload"]["info"];
        let (total, last) = (tokens(&info["total_token_usage"])?, tokens(&info["last_token_usage"]));
        let added = match self.total.replace(total) {
            _ if self.has_reply_rows => return Some(Row::Other),
            Some(before) if before.beyond(total).is_zero() => total.beyond(before),
            // The first total may include a parent's, and one that has shrunk was started again.
            _ => last.unwrap_or(total),
        };
        Some(self.reply(row, Some(format!("{} {total:?}", self.thread)), added))
    }
}

impl Format for Codex {
    fn markers(&self) -> &'static [&'static str] {
        &["\"token_", "\"turn_context\"", "\"session_meta\"", "\"receiver_thread_ids\""]
    }

    fn read(&mut self, row: &Value) -> Option<Row> {
        let payload = &row["payload"];
        match row["type"].as_str() {
            Some("session_meta") => self.thread = text(&payload["id"]).unwrap_or_default(),
            Some("turn_context") => self.model = text(&payload["model"]),
            Some("token_usage_record") => {
                self.has_reply_rows = true;
                return Some(self.reply(row, text(&payload["response_id"]), tokens(&payload["usage"])?));
            }
            _ if payload["type"] == "token_count" && !payload["info"].is_null() => return self.read_total(row),
            _ => {}
        }
        let subagents = payload["item"]["receiver_thread_ids"].as_array();
        Some(subagents.map_or(Row::Other, |ids| Row::Subagents(ids.iter().filter_map(text).collect())))
    }
}
