//! The keyed state that folds write and decisions read.

use daicho_journal::{AgentId, Content, Event, Seq, Timestamp, Via};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{collections::BTreeMap, fmt::Display};

/// Where settled state and events come from. Folding cannot fail, so a source that cannot answer returns nothing
/// and keeps the error for its owner, who then commits nothing.
pub trait Source {
    fn value(&self, key: &str) -> Option<String>;
    fn values(&self, prefix: &str) -> Vec<(String, String)>;
    fn event(&self, seq: Seq) -> Option<Event>;
    /// Told when the value of `key` cannot be decoded.
    fn damaged(&self, key: &str);
}

/// A type that is kept in the state. Records hold the `seq` of a text, never the text.
pub(crate) trait Stored: Serialize + DeserializeOwned {
    const TABLE: &str;
}

type Changes = BTreeMap<String, Option<String>>;

/// A source, and the changes made on top of it.
pub struct State<'a> {
    source: &'a dyn Source,
    changes: Changes,
    /// Kept only while a decision runs, so that a refused one leaves no trace.
    undo: Option<Vec<(String, Option<Option<String>>)>>,
    pub(crate) fresh: Vec<Event>,
}

pub(crate) struct Mark(usize, usize);

impl<'a> State<'a> {
    pub fn new(source: &'a dyn Source) -> State<'a> {
        State { source, changes: Changes::new(), undo: None, fresh: Vec::new() }
    }

    /// Hands over what has changed, for the source to take. `None` marks a removed key.
    pub fn take_changes(&mut self) -> BTreeMap<String, Option<String>> {
        std::mem::take(&mut self.changes)
    }

    pub fn event(&self, seq: Seq) -> Option<Event> {
        match self.fresh.binary_search_by_key(&seq, |event| event.seq) {
            Ok(index) => Some(self.fresh[index].clone()),
            Err(_) => self.source.event(seq),
        }
    }

    pub fn content(&self, seq: Seq) -> Content {
        self.event(seq).map(|event| event.content).unwrap_or_default()
    }

    fn decode<T: Stored>(&self, key: &str, value: &str) -> Option<T> {
        serde_json::from_str(value).inspect_err(|_| self.source.damaged(key)).ok()
    }

    pub(crate) fn get<T: Stored>(&self, id: impl Display) -> Option<T> {
        let key = format!("{} {id}", T::TABLE);
        match self.changes.get(&key) {
            Some(changed) => self.decode(&key, changed.as_deref()?),
            None => self.decode(&key, &self.source.value(&key)?),
        }
    }

    /// The records whose id starts with `prefix`, in the order of their ids.
    pub(crate) fn scan<T: Stored>(&self, prefix: impl Display) -> Vec<T> {
        let prefix = format!("{} {prefix}", T::TABLE);
        let mut found: Changes = self.source.values(&prefix).into_iter().map(|(k, v)| (k, Some(v))).collect();
        let changed = self.changes.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
        found.extend(changed.map(|(key, value)| (key.clone(), value.clone())));
        found.iter().filter_map(|(key, value)| self.decode(key, value.as_deref()?)).collect()
    }

    fn set(&mut self, key: String, value: Option<String>) {
        let before = self.changes.insert(key.clone(), value);
        if let Some(undo) = &mut self.undo {
            undo.push((key, before));
        }
    }

    pub(crate) fn put<T: Stored>(&mut self, id: impl Display, record: &T) {
        self.set(format!("{} {id}", T::TABLE), serde_json::to_string(record).ok());
    }

    pub(crate) fn remove<T: Stored>(&mut self, id: impl Display) {
        self.set(format!("{} {id}", T::TABLE), None);
    }

    /// Changes a record if it exists.
    pub(crate) fn change<T: Stored>(&mut self, id: impl Display, change: impl FnOnce(&mut T)) {
        if let Some(mut record) = self.get(&id) {
            change(&mut record);
            self.put(id, &record);
        }
    }

    /// Changes a record, starting from its default.
    pub(crate) fn upsert<T: Stored + Default>(&mut self, id: impl Display, change: impl FnOnce(&mut T)) {
        let mut record = self.get(&id).unwrap_or_default();
        change(&mut record);
        self.put(id, &record);
    }

    pub(crate) fn mark(&mut self) -> Mark {
        Mark(self.undo.get_or_insert_default().len(), self.fresh.len())
    }

    pub(crate) fn return_to(&mut self, mark: &Mark) {
        for (key, before) in self.undo.get_or_insert_default().drain(mark.0..).rev() {
            match before {
                Some(value) => self.changes.insert(key, value),
                None => self.changes.remove(&key),
            };
        }
        self.fresh.truncate(mark.1);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Command,
    File,
    Import,
}

/// When something last changed, and who changed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub seq: Seq,
    pub at: Timestamp,
    pub by: AgentId,
    pub origin: Origin,
    /// By a call of one of the team's own scripts.
    pub scripted: bool,
}

impl Stamp {
    pub(crate) fn of(event: &Event) -> Stamp {
        let origin = match (event.actor.via, event.source) {
            (Via::Import, _) => Origin::Import,
            (_, Some(_)) => Origin::File,
            (_, None) => Origin::Command,
        };
        Stamp {
            seq: event.seq,
            at: event.at,
            by: event.actor.name.clone(),
            origin,
            scripted: event.actor.via == Via::Shim,
        }
    }

    pub(crate) fn or_later(self, other: Stamp) -> Stamp {
        if other.seq > self.seq { other } else { self }
    }
}

/// The highest number used so far in a series of ids.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counter(u64);

impl Stored for Counter {
    const TABLE: &str = "counter";
}

impl Counter {
    /// Notes an id such as `cmd_041`, in the series `cmd_`.
    pub(crate) fn note(state: &mut State<'_>, table: &str, id: &str) {
        let series = id.trim_end_matches(|c: char| c.is_ascii_digit());
        if let Ok(number) = id[series.len()..].parse::<u32>() {
            state.upsert(format_args!("{table} {series}"), |Counter(top)| *top = (*top).max(number.into()));
        }
    }

    pub(crate) fn next(state: &State<'_>, table: &str, series: &str) -> u64 {
        state.get::<Counter>(format_args!("{table} {series}")).unwrap_or_default().0 + 1
    }
}
