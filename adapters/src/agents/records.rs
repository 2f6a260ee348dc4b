//! A CLI's own records of its conversations: where they are, and which one a running CLI is writing.

use super::conversation_id::{id_reader, is_id};
use super::database::{Database, Queries};
use super::foreground::Foreground;
use super::usage::RecordFormat;
use crate::sys::limits;
use chrono::{DateTime, Utc};
use serde::Deserialize;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

/// How much of a record is searched for its first prompt, which follows the system prompt and the tools.
const PROMPT_WITHIN: u64 = 1 << 20;
const HEADER_WITHIN: u64 = 4 << 10;

/// The `conversations` key of a profile. Its paths are glob patterns below `home`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Conversations {
    pub resume_args: Vec<String>,
    /// For a CLI that lets its caller choose a new conversation's id.
    pub new_args: Vec<String>,
    /// From the user's home folder, unless `home_variable` is set.
    home: PathBuf,
    home_variable: Option<String>,
    record: Option<String>,
    /// A JSON file whose `sessionId` is the conversation of process `{pid}`.
    process_file: Option<String>,
    /// A file that the CLI holds open during conversation `{id}`.
    open_file: Option<String>,
    /// Text at the start of such a file that marks a subagent's.
    subagent: Option<String>,
    /// The reader of the tokens in `record`.
    pub usage: Option<RecordFormat>,
    /// The records of the subagents of conversation `{id}`, or that of one `{subagent}` that a record names.
    subagent_records: Option<String>,
    /// In place of `record` and `usage`, for a CLI that has no file for each conversation.
    database: Option<Database>,
}

fn start_of(path: &Path, length: u64) -> String {
    let mut bytes = Vec::new();
    // A file that cannot be read holds nothing of what is searched for.
    let _ = fs::File::open(path).and_then(|file| file.take(length).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Conversations {
    /// `NAME=FOLDER`, if this process has the variable that moves the CLI's home.
    pub fn moved_home(&self) -> Option<String> {
        let name = self.home_variable.as_ref()?;
        env::var(name).ok().filter(|folder| !folder.is_empty()).map(|folder| format!("{name}={folder}"))
    }

    fn home(&self) -> PathBuf {
        let moved = self.home_variable.as_ref().and_then(env::var_os).filter(|folder| !folder.is_empty());
        moved.map_or_else(|| env::home_dir().unwrap_or_default().join(&self.home), PathBuf::from)
    }

    fn matching(&self, pattern: Option<String>) -> impl Iterator<Item = PathBuf> + use<> {
        let home = glob::Pattern::escape(&self.home().to_string_lossy());
        pattern.and_then(|pattern| glob::glob(&format!("{home}/{pattern}")).ok()).into_iter().flatten().flatten()
    }

    pub fn records(&self, id: &str) -> impl Iterator<Item = PathBuf> + use<> {
        self.matching(self.record.as_ref().map(|record| record.replace("{id}", id)))
    }

    /// The records that a pattern finds by the conversation's id alone.
    pub fn records_of_subagents(&self, id: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let pattern = self.subagent_records.as_ref().filter(|pattern| !pattern.contains("{subagent}"));
        self.matching(pattern.map(|pattern| pattern.replace("{id}", id)))
    }

    pub fn record_of_subagent(&self, id: &str, subagent: &str) -> Option<PathBuf> {
        let pattern = self.subagent_records.as_ref().filter(|it| it.contains("{subagent}") && is_id(subagent));
        self.matching(pattern.map(|pattern| pattern.replace("{id}", id).replace("{subagent}", subagent))).next()
    }

    pub fn has_database(&self) -> bool {
        self.database.is_some()
    }

    pub fn open_database(&self) -> io::Result<Queries<'_>> {
        self.database.as_ref().ok_or(io::ErrorKind::NotFound)?.open(&self.home())
    }

    /// Why the database cannot be read, if it is there.
    pub fn damage(&self) -> Option<io::Error> {
        self.open_database()
            .and_then(|database| database.has(""))
            .err()
            .filter(|it| it.kind() != io::ErrorKind::NotFound)
    }

    /// `None` if the folder of records is not there, as the CLI may then keep them elsewhere.
    pub fn has_record(&self, id: &str) -> Option<bool> {
        if self.has_database() {
            // A conversation is not given up while its database is damaged, as a backup may bring it back.
            let found = self.open_database().and_then(|database| database.has(id));
            return Some(found.unwrap_or_else(|cause| cause.kind() != io::ErrorKind::NotFound));
        }
        let folder = self.home().join(self.record.as_ref()?.split('/').next()?);
        folder.is_dir().then(|| self.records(id).next().is_some())
    }

    /// Whether the CLI would resume conversation `id` with another model than `model`, though it is told to use that.
    pub fn ignores_model(&self, id: &str, model: &str) -> bool {
        let fixed = self.open_database().and_then(|database| database.fixed_model(id));
        fixed.is_ok_and(|fixed| fixed.is_some_and(|fixed| fixed != model))
    }

    fn named_by_process_file(&self, pid: u32) -> Option<String> {
        let path = self.home().join(self.process_file.as_ref()?.replace("{pid}", &pid.to_string()));
        let file: serde_json::Value = serde_json::from_str(&limits::read_text(&path).ok()?).ok()?;
        file["sessionId"].as_str().filter(|id| is_id(id)).map(String::from)
    }

    /// Codex keeps a cleared conversation's file open too, so the one that this process wrote last counts.
    fn held_open_by(&self, pid: u32) -> Option<String> {
        let id_of = id_reader(self.open_file.as_ref()?);
        let open = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().flat_map(|fd| fs::read_link(fd.path()));
        let own = open.filter_map(|path| {
            let id = id_of(&path)?;
            let is_subagent = self.subagent.as_ref().is_some_and(|mark| start_of(&path, HEADER_WITHIN).contains(mark));
            Some((path.metadata().ok()?.modified().ok()?, id)).filter(|_| !is_subagent)
        });
        own.max().map(|(_, id)| id)
    }

    /// The conversation of the CLI that runs in the pane whose first process is `pane_pid`.
    pub fn of_process(&self, pane_pid: u32) -> Option<String> {
        let pid = Foreground::of(pane_pid).map_or(pane_pid, |process| process.pid);
        let ask = |pid| self.named_by_process_file(pid).or_else(|| self.held_open_by(pid));
        // A launcher from npm runs the real program as its child.
        let children = || fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
        ask(pid).or_else(|| children().split_whitespace().flat_map(str::parse).find_map(ask))
    }

    /// The only conversation that was begun in `folder` after `since` and holds `prompt`.
    pub fn begun_with(&self, prompt: &str, folder: &str, since: SystemTime) -> Option<String> {
        if self.has_database() {
            let since = DateTime::<Utc>::from(since).timestamp_millis();
            let mut found = self.open_database().and_then(|it| it.begun_with(prompt, folder, since)).ok()?;
            return found.pop().filter(|_| found.is_empty());
        }
        let id_of = id_reader(self.record.as_ref()?);
        let texts = [prompt, folder].map(|text| serde_json::json!(text).to_string());
        let is_new = |path: &PathBuf| {
            path.metadata().and_then(|file| file.created().or(file.modified())).is_ok_and(|made| made >= since)
        };
        let mut found = self.records("*").filter(is_new).filter(|path| {
            let start = start_of(path, PROMPT_WITHIN);
            texts.iter().all(|quoted| start.contains(&quoted[1..quoted.len() - 1]))
        });
        found.next().filter(|_| found.next().is_none()).and_then(|path| id_of(&path))
    }
}
