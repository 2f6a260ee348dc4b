//! The keyed state that folds write and decisions read.

use daicho_journal::{Content, Event, Seq, Wanted};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    fmt::Write,
};

/// Where settled state and events come from. Folding cannot fail, so a source that cannot answer returns nothing
/// and keeps the error for its owner, who then commits nothing.
pub trait Source {
    fn value(&self, key: &str) -> Option<String>;
    /// The first `limit` entries below `prefix`, in key order from the key `from` on.
    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> Vec<(String, String)>;
    fn values(&self, prefix: &str) -> Vec<(String, String)> {
        self.values_from(prefix, prefix, usize::MAX)
    }
    /// Whether each read is a round trip, so that it pays to announce them with [`Source::read_ahead`].
    fn is_remote(&self) -> bool {
        false
    }
    fn read_ahead(&self, _wanted: Wanted) {}
    fn event(&self, seq: Seq) -> Option<Event>;
    /// Told when the value of `key` cannot be decoded.
    fn damaged(&self, key: &str);
}

/// A type that is kept in the state. Records hold the `seq` of a text, never the text.
pub(crate) trait Stored: Serialize + DeserializeOwned + Clone + Any {
    const TABLE: &str;
}

/// A changed record. It is encoded only when it is handed over, as a replay changes the same ones again and again.
trait Held: Any {
    fn encode(&self) -> Option<String>;
}

impl<T: Stored> Held for T {
    fn encode(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }
}

/// `None` marks a removed key.
type PendingWrite = Option<Box<dyn Held>>;

/// The removed keys are kept apart, so that a walk does not pass all the records that came and went before it.
#[derive(Default)]
struct Changes {
    written: BTreeMap<String, Box<dyn Held>>,
    removed: BTreeSet<String>,
}

impl Changes {
    /// Gives the change that it replaces.
    fn insert(&mut self, key: String, change: PendingWrite) -> Option<PendingWrite> {
        match change {
            Some(held) => {
                let was_removed = self.removed.remove(&key);
                self.written.insert(key, held).map(Some).or(was_removed.then_some(None))
            }
            None => {
                let before = self.written.remove(&key);
                let was_removed = !self.removed.insert(key);
                before.map(Some).or(was_removed.then_some(None))
            }
        }
    }

    fn forget(&mut self, key: &str) {
        self.written.remove(key);
        self.removed.remove(key);
    }

    fn has(&self, key: &str) -> bool {
        self.written.contains_key(key) || self.removed.contains(key)
    }
}

fn key_of<T: Stored>(id: impl Display) -> String {
    let mut key = String::with_capacity(64);
    key.extend([T::TABLE, " "]);
    // Writing to a `String` cannot fail.
    let _ = write!(key, "{id}");
    key
}

fn copy_of<T: Stored>(held: &dyn Held) -> Option<T> {
    (held as &dyn Any).downcast_ref().cloned()
}

/// Reads that are about to be made.
#[derive(Default)]
pub(crate) struct Reads(Wanted);

impl Reads {
    pub fn get<T: Stored>(&mut self, id: impl Display) {
        self.0.keys.push(key_of::<T>(id));
    }

    pub fn scan<T: Stored>(&mut self, prefix: impl Display) {
        self.0.prefixes.push(key_of::<T>(prefix));
    }

    pub fn events(&mut self, seqs: impl IntoIterator<Item = Seq>) {
        self.0.records.extend(seqs);
    }
}

/// A source, and the changes made on top of it.
pub struct State<'a> {
    source: &'a dyn Source,
    changes: Changes,
    /// Kept only while a decision runs, so that a refused one leaves no trace.
    undo: Option<Vec<(String, Option<PendingWrite>)>>,
    /// The keys that `undo` has had since the latest mark, and so needs no further version of.
    saved: BTreeSet<String>,
    pub(crate) fresh: Vec<Event>,
}

pub(crate) struct Mark {
    undo: usize,
    fresh: usize,
    is_outermost: bool,
}

impl<'a> State<'a> {
    pub fn new(source: &'a dyn Source) -> State<'a> {
        State { source, changes: Changes::default(), undo: None, saved: BTreeSet::new(), fresh: Vec::new() }
    }

    /// Hands over what has changed, for the source to take. `None` marks a removed key.
    pub fn take_changes(&mut self) -> BTreeMap<String, Option<String>> {
        let Changes { written, removed } = std::mem::take(&mut self.changes);
        let written = written.into_iter().map(|(key, held)| (key, held.encode()));
        written.chain(removed.into_iter().map(|key| (key, None))).collect()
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

    /// Fails the read that this state is part of.
    pub(crate) fn report_damage(&self, place: &str) {
        self.source.damaged(place);
    }

    fn decode<T: Stored>(&self, key: &str, value: &str) -> Option<T> {
        serde_json::from_str(value).inspect_err(|_| self.source.damaged(key)).ok()
    }

    pub(crate) fn get<T: Stored>(&self, id: impl Display) -> Option<T> {
        let key = key_of::<T>(id);
        match self.changes.written.get(&key) {
            Some(held) => copy_of(held.as_ref()),
            None if self.changes.removed.contains(&key) => None,
            None => self.decode(&key, &self.source.value(&key)?),
        }
    }

    /// The records whose id starts with `prefix`, in the order of their ids.
    pub(crate) fn scan<T: Stored>(&self, prefix: impl Display) -> Vec<T> {
        let prefix = key_of::<T>(prefix);
        let settled = self.source.values(&prefix).into_iter().filter(|(key, _)| !self.changes.has(key));
        let mut found: BTreeMap<String, Option<T>> =
            settled.map(|(key, value)| (self.decode(&key, &value), key)).map(|(record, key)| (key, record)).collect();
        let changed = self.changes.written.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
        found.extend(changed.map(|(key, held)| (key.clone(), copy_of(held.as_ref()))));
        found.into_values().flatten().collect()
    }

    /// Like [`State::scan`] from the id `from` on, but it reads only about as far as it is followed.
    pub(crate) fn walk<T: Stored>(&self, prefix: &str, from: &str) -> impl Iterator<Item = T> + use<'_, 'a, T> {
        let (prefix, from) = (key_of::<T>(prefix), key_of::<T>(from));
        let settled = self.pages(prefix.clone(), from.clone()).flatten();
        let mut settled = settled.filter(|(key, _)| !self.changes.removed.contains(key)).peekable();
        let mut changed =
            self.changes.written.range(from..).take_while(move |(key, _)| key.starts_with(&prefix)).peekable();
        let merged = std::iter::from_fn(move || {
            let next_change = changed.peek().map(|(key, _)| *key);
            if let Some((key, value)) = settled.next_if(|(key, _)| next_change.is_none_or(|change| key < change)) {
                return Some(self.decode(&key, &value));
            }
            let (changed_key, held) = changed.next()?;
            settled.next_if(|(key, _)| key == changed_key);
            Some(copy_of(held.as_ref()))
        });
        merged.flatten()
    }

    /// The source's entries, in pages that double in size.
    fn pages(&self, prefix: String, from: String) -> impl Iterator<Item = Vec<(String, String)>> + use<'_, 'a> {
        let (mut from, mut limit) = (Some(from), 2);
        std::iter::from_fn(move || {
            limit *= 2;
            let mut page = self.source.values_from(&prefix, &from.take()?, limit);
            if page.len() == limit {
                from = page.pop().map(|(key, _)| key);
            }
            Some(page)
        })
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.source.is_remote()
    }

    /// Has a remote source fetch at once what `list` names. It changes no answer, and costs other sources nothing.
    pub(crate) fn read_ahead(&self, list: impl FnOnce(&mut Reads)) {
        if self.is_remote() {
            let mut reads = Reads::default();
            list(&mut reads);
            reads.0.records.retain(|seq| self.fresh.first().is_none_or(|first| *seq < first.seq));
            self.source.read_ahead(reads.0);
        }
    }

    /// Announces that these events are about to be read.
    pub fn expect_events(&self, seqs: impl IntoIterator<Item = Seq>) {
        self.read_ahead(|reads| reads.events(seqs));
    }

    /// The records of those of `ids` that have one, in that order.
    pub(crate) fn get_all<T: Stored>(&self, ids: impl IntoIterator<Item = impl Display>) -> Vec<T> {
        let ids = Vec::from_iter(ids);
        self.read_ahead(|reads| ids.iter().for_each(|id| reads.get::<T>(id)));
        ids.iter().filter_map(|id| self.get(id)).collect()
    }

    fn set(&mut self, key: String, change: PendingWrite) {
        match &mut self.undo {
            Some(undo) if self.saved.insert(key.clone()) => undo.push((key.clone(), self.changes.insert(key, change))),
            _ => drop(self.changes.insert(key, change)),
        }
    }

    pub(crate) fn put<T: Stored>(&mut self, id: impl Display, record: &T) {
        self.set(key_of::<T>(id), Some(Box::new(record.clone())));
    }

    pub(crate) fn remove<T: Stored>(&mut self, id: impl Display) {
        self.set(key_of::<T>(id), None);
    }

    /// The record itself, if it has been changed before and its present form need not be kept.
    fn held<T: Stored>(&mut self, id: impl Display) -> Option<&mut T> {
        let key = key_of::<T>(id);
        let held = self.changes.written.get_mut(&key).filter(|_| self.undo.is_none() || self.saved.contains(&key))?;
        (held.as_mut() as &mut dyn Any).downcast_mut()
    }

    /// Changes a record if it exists.
    pub(crate) fn change<T: Stored>(&mut self, id: impl Display, change: impl FnOnce(&mut T)) {
        if let Some(record) = self.held(&id) {
            change(record);
        } else if let Some(mut record) = self.get(&id) {
            change(&mut record);
            self.set(key_of::<T>(id), Some(Box::new(record)));
        }
    }

    /// Changes a record, starting from its default.
    pub(crate) fn upsert<T: Stored + Default>(&mut self, id: impl Display, change: impl FnOnce(&mut T)) {
        if let Some(record) = self.held(&id) {
            return change(record);
        }
        let mut record = self.get(&id).unwrap_or_default();
        change(&mut record);
        self.set(key_of::<T>(id), Some(Box::new(record)));
    }

    pub(crate) fn mark(&mut self) -> Mark {
        self.saved.clear();
        let is_outermost = self.undo.is_none();
        Mark { undo: self.undo.get_or_insert_default().len(), fresh: self.fresh.len(), is_outermost }
    }

    /// Keeps everything since `mark`. A file's thousands of claims would otherwise each leave old records behind.
    pub(crate) fn release(&mut self, mark: &Mark) {
        self.undo.take_if(|_| mark.is_outermost);
    }

    /// Undoes everything since `mark`, and returns the events that are dropped.
    pub(crate) fn return_to(&mut self, mark: &Mark) -> Vec<Event> {
        for (key, before) in self.undo.get_or_insert_default().drain(mark.undo..).rev() {
            match before {
                Some(value) => drop(self.changes.insert(key, value)),
                None => self.changes.forget(&key),
            }
        }
        self.saved.clear();
        self.release(mark);
        self.fresh.split_off(mark.fresh)
    }
}

/// The highest number used so far in a series of ids.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Counter(u64);

impl Stored for Counter {
    const TABLE: &str = "counter";
}

impl Counter {
    /// An id such as `cmd_041` is in the series `cmd_`.
    pub(crate) fn series(id: &str) -> &str {
        id.trim_end_matches(|c: char| c.is_ascii_digit())
    }

    pub(crate) fn note(state: &mut State<'_>, table: &str, id: &str) {
        let series = Counter::series(id);
        if let Ok(number) = id[series.len()..].parse::<u32>() {
            state.upsert(format_args!("{table} {series}"), |Counter(top)| *top = (*top).max(number.into()));
        }
    }

    pub(crate) fn next(state: &State<'_>, table: &str, series: &str) -> u64 {
        state.get::<Counter>(format_args!("{table} {series}")).unwrap_or_default().0 + 1
    }
}
