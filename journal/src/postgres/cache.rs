//! What a connection has read of the folded state and of the events, so that it asks the server for nothing twice.

use crate::store::FIRST_CLEARED;
use crate::{Head, Record, Seq, Wanted};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Included, Unbounded};

/// Beyond about this size it starts afresh, as a long transaction can go through a whole journal.
const MOST_BYTES: usize = 32 << 20;
/// What an entry takes beside its texts.
const ENTRY_BYTES: usize = 100;

/// Tells one content of the database from another.
#[derive(Clone, PartialEq)]
pub(super) struct Version {
    pub head: Option<Head>,
    /// The transaction that last wrote the cursor. Folding the state anew changes only this.
    pub writer: String,
}

#[derive(Default)]
pub(super) struct Cache {
    /// What it was read from. `None` once this connection has written, as that may yet be rolled back.
    version: Option<Version>,
    /// `None` marks a key that is known to be absent.
    values: BTreeMap<String, Option<String>>,
    /// Every key below these is in `values`. None of them starts with another.
    whole: BTreeSet<String>,
    records: HashMap<Seq, Record>,
    bytes: usize,
}

/// Whether it is a key of the folded state, or a prefix of only such. The others change while the version stays.
pub(super) fn is_folded(key: &str) -> bool {
    key >= FIRST_CLEARED
}

impl Cache {
    /// Forgets everything, unless it was read from this very version.
    pub fn turn_to(&mut self, version: Option<Version>) {
        if version.is_none() || version != self.version {
            *self = Cache { version, ..Cache::default() };
        }
    }

    pub fn note_write(&mut self) {
        self.version = None;
    }

    pub fn make_room(&mut self) {
        if self.bytes > MOST_BYTES {
            *self = Cache { version: self.version.take(), ..Cache::default() };
        }
    }

    pub fn head(&self) -> Option<Option<Head>> {
        self.version.as_ref().map(|version| version.head.clone())
    }

    pub fn has_all_of(&self, prefix: &str) -> bool {
        let before = self.whole.range::<str, _>((Unbounded, Included(prefix))).next_back();
        before.is_some_and(|whole| prefix.starts_with(whole))
    }

    /// `None` if only the server knows.
    pub fn value(&self, key: &str) -> Option<Option<&String>> {
        self.values.get(key).map(Option::as_ref).or_else(|| self.has_all_of(key).then_some(None))
    }

    pub fn values(&self, prefix: &str, from: &str, limit: usize) -> Vec<(String, String)> {
        let below = self.values.range::<str, _>((Included(from), Unbounded));
        let below = below.take_while(|(key, _)| key.starts_with(prefix));
        below.filter_map(|(key, value)| Some((key.clone(), value.clone()?))).take(limit).collect()
    }

    pub fn record(&self, seq: Seq) -> Option<&Record> {
        self.records.get(&seq)
    }

    /// The part of `wanted` that it could hold and does not.
    pub fn lacking(&self, mut wanted: Wanted) -> Wanted {
        wanted.keys.retain(|key| is_folded(key) && self.value(key).is_none());
        wanted.prefixes.retain(|prefix| is_folded(prefix) && !self.has_all_of(prefix));
        wanted.prefixes.sort();
        wanted.prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        wanted.records.retain(|seq| !self.records.contains_key(seq));
        wanted
    }

    pub fn keep_value(&mut self, key: String, value: Option<String>) {
        self.bytes += ENTRY_BYTES + key.len() + value.as_ref().map_or(0, String::len);
        self.values.insert(key, value);
    }

    /// Notes that every key below a prefix that it lacked has been kept.
    pub fn complete(&mut self, prefix: String) {
        let longer = self.whole.range(prefix.clone()..).take_while(|whole| whole.starts_with(&prefix));
        for whole in Vec::from_iter(longer.cloned()) {
            self.whole.remove(&whole);
        }
        self.bytes += ENTRY_BYTES + prefix.len();
        self.whole.insert(prefix);
    }

    pub fn keep_record(&mut self, record: Record) {
        self.bytes += ENTRY_BYTES + record.body.len() + record.content.as_ref().map_or(0, String::len);
        self.records.insert(record.seq, record);
    }
}
