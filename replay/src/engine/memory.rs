//! A state in memory: the whole of it, or what has changed since a snapshot.

use super::snapshots::{KeyWrite, Snapshot, Span};
use super::sources::Backing;
use crate::Error;
use daicho_journal::{Result, Store};
use std::collections::BTreeMap;
use std::ops::Bound;

/// `None` hides a key of the snapshot. The texts have their exact size, as the spare room of a million `String`s would
/// litter the heap and slow each allocation.
type Changes = BTreeMap<Box<str>, Option<Box<str>>>;

#[derive(Default)]
pub(crate) struct Memory {
    base: Option<Snapshot>,
    changes: Changes,
}

impl Memory {
    pub fn over(snapshot: Snapshot) -> Memory {
        Memory { base: Some(snapshot), changes: BTreeMap::new() }
    }

    /// The snapshot, unless it has proved damaged, and the changes since in the order of their keys.
    pub fn parts(&mut self) -> Option<(&mut Snapshot, Vec<KeyWrite<'_>>)> {
        Some((self.base.as_mut()?, self.changes.iter().map(|(key, value)| (&**key, value.as_deref())).collect()))
    }

    /// For when the snapshot has been moved on to include them.
    pub fn forget_changes(&mut self) {
        self.changes.clear();
    }

    /// If the snapshot is damaged, what it stood for is folded from the events, and the reader never knows.
    fn read_base<T: Default>(
        &mut self,
        store: &dyn Store,
        read: impl FnOnce(&mut Snapshot, &Changes) -> Option<T>,
    ) -> Result<T> {
        let Some(base) = &mut self.base else { return Ok(T::default()) };
        if let Some(found) = read(base, &self.changes) {
            return Ok(found);
        }
        let (backing, seq) = (Backing::scratch(store), base.seq());
        backing.fold(None, seq).map_err(|error| match error {
            Error::Journal(error) => error,
            error => daicho_journal::Error::Malformed { seq, cause: error.to_string() },
        })?;
        for (key, value) in std::mem::replace(self, backing.into_memory()).changes {
            self.set(&key, value.as_deref());
        }
        Ok(T::default())
    }

    pub fn value(&mut self, store: &dyn Store, key: &str) -> Result<Option<String>> {
        if self.base.is_some()
            && !self.changes.contains_key(key)
            && let Some(value) = self.read_base(store, |base, _| base.value(key))?
        {
            return Ok(Some(value));
        }
        Ok(self.changes.get(key).and_then(Option::as_deref).map(String::from))
    }

    /// In key order.
    pub fn values(&mut self, store: &dyn Store, span: Span<'_>) -> Result<Vec<(String, String)>> {
        let mut found = self.read_base(store, |base, changes| base.values(span, &|key| changes.contains_key(key)))?;
        let changed = self.changes.range::<str, _>((Bound::Included(span.from), Bound::Unbounded));
        let changed = changed.take_while(|(key, _)| key.starts_with(span.prefix));
        let present = changed.filter_map(|(key, value)| Some((String::from(&**key), value.as_deref()?.into())));
        found.extend(present.take(span.limit));
        found.sort_by(|(one, _), (other, _)| one.cmp(other));
        found.truncate(span.limit);
        Ok(found)
    }

    /// `None` removes the key.
    pub fn set(&mut self, key: &str, value: Option<&str>) {
        if value.is_none() && self.base.is_none() {
            self.changes.remove(key);
        } else {
            self.changes.insert(key.into(), value.map(Box::from));
        }
    }
}
