//! How an agent's last turn ended, from its CLI's hooks and its CLI's own record: with a job running, or at a limit.

use super::{HookEvent, turns};
use crate::sys::{atomic_write, limits};
use daicho_journal::{AgentId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// How much of a record's end is read.
const TAIL: u64 = 64 * 1024;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LastTurn {
    record: Option<PathBuf>,
    pub has_background_job: bool,
}

/// Keeps what a hook's `input` says of the turn.
pub fn note_turn(private: &Path, agent: &AgentId, event: HookEvent, input: &Value) {
    let before = LastTurn::of(private, agent);
    let named = input["transcript_path"].as_str().or(input["transcriptPath"].as_str()).map(PathBuf::from);
    let jobs = input["background_tasks"].as_array();
    let turn = LastTurn {
        record: named.or(before.record.clone().filter(|_| event != HookEvent::Start)),
        has_background_job: event == HookEvent::Stop && jobs.is_some_and(|jobs| !jobs.is_empty()),
    };
    if turn != before {
        // Without the file, the screen decides.
        let bytes = serde_json::to_vec(&turn).unwrap_or_default();
        let _ = atomic_write::write(&turns::marker(private, agent, "last"), &bytes, None);
    }
}

enum Entry<'a> {
    /// With the CLI's words.
    Limit(&'a Value),
    /// A prompt, a reply, or another error.
    Turn,
}

/// Reads a row of Claude Code's, Codex's or Copilot's record. `None` is bookkeeping.
fn entry(row: &Value) -> Option<Entry<'_>> {
    let (payload, data) = (&row["payload"], &row["data"]);
    match (row["type"].as_str()?, payload["type"].as_str()) {
        _ if row["isSidechain"] == true => None,
        ("assistant", _) if row["isApiErrorMessage"] == true && row["error"] == "rate_limit" => {
            Some(Entry::Limit(&row["message"]["content"][0]["text"]))
        }
        (_, Some("task_complete")) if payload["error"]["codex_error_info"] == "usage_limit_exceeded" => {
            Some(Entry::Limit(&payload["error"]["message"]))
        }
        ("session.error", _) if data["errorType"] == "rate_limit" => Some(Entry::Limit(&data["message"])),
        ("user" | "assistant" | "user.message" | "assistant.message" | "session.error", _)
        | (_, Some("task_started" | "task_complete")) => Some(Entry::Turn),
        _ => None,
    }
}

fn tail(path: &Path) -> Option<String> {
    let length = path.metadata().ok().filter(|file| file.is_file())?.len();
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL))).ok()?;
    file.take(TAIL).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl LastTurn {
    pub fn of(private: &Path, agent: &AgentId) -> LastTurn {
        let text = limits::read_text(&turns::marker(private, agent, "last")).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// The words and the time of the limit with which the record ends, if it does.
    pub fn limit(&self) -> Option<(String, Timestamp)> {
        let tail = tail(self.record.as_ref()?)?;
        let mut rows = tail.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let last = rows.find(|row| entry(row).is_some())?;
        let Entry::Limit(words) = entry(&last)? else { return None };
        Some((words.as_str().unwrap_or_default().into(), last["timestamp"].as_str()?.parse().ok()?))
    }
}
