//! An engine that can be set to a past moment, and then answers every query as it would have then.
//!
//! Its store hides the later events, and keeps the state in memory: what changed in each stretch of the journal, so that
//! going anywhere folds one stretch at most. Nothing is written to the real store.

use crate::{Engine, Moment, Result};
use daicho_journal::{Access, Columns, Error, Filter, Head, Record, Seq, Store, Timestamp};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The events in a stretch. A shorter one makes each step quicker, and takes more memory.
const STRETCH: u64 = 2048;

/// `None` marks a removed key.
type Value = Option<Box<str>>;

#[derive(Default)]
struct Past {
    /// Each key's value at the end of each stretch that changed it. Stretches count from 1.
    versions: BTreeMap<Box<str>, Vec<(u64, Value)>>,
    /// How many stretches `versions` covers.
    folded: u64,
    /// The stretch that the state is built on, and what has changed since its end.
    base: u64,
    changes: BTreeMap<Box<str>, Value>,
    /// The last event to be seen. With `None` all are, and the state is not to be read.
    until: Option<Seq>,
    /// The moment that it was last set to.
    moment: (Seq, Timestamp),
    /// The journal's head at that time.
    head: Option<Head>,
}

fn version(versions: &[(u64, Value)], stretch: u64) -> Option<&str> {
    versions[..versions.partition_point(|(since, _)| *since <= stretch)].last()?.1.as_deref()
}

impl Past {
    fn aim(&mut self, seq: Seq) {
        let base = self.folded.min(seq.0 / STRETCH);
        if base != self.base || seq < self.moment.0 {
            self.changes.clear();
        }
        (self.base, self.until, self.moment.0) = (base, Some(seq), seq);
    }

    /// Keeps the changes, which must be those of the whole next stretch.
    fn keep_stretch(&mut self) {
        self.folded += 1;
        for (key, value) in std::mem::take(&mut self.changes) {
            if value.is_some() || self.versions.contains_key(&key) {
                self.versions.entry(key).or_insert_with(|| Vec::with_capacity(1)).push((self.folded, value));
            }
        }
    }
}

/// Sets the moment of the engine that it came with.
#[derive(Clone, Default)]
pub struct Rewinder(Arc<Mutex<Past>>);

impl Rewinder {
    fn past(&self) -> MutexGuard<'_, Past> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Goes to the end of the last whole command at or before `moment`, and returns that event.
    pub fn go_to(&self, engine: &Engine, moment: Moment) -> Result<Seq> {
        self.past().until = None;
        let known = self.past().head.clone();
        if known.map_or(Ok(false), |head| engine.is_rewritten_since(&head))? {
            *self.past() = Past::default();
        }
        let (head, seq) = (engine.last()?, engine.locate(moment)?);
        let time = engine.store().record(seq)?.map(|record| record.event()).transpose()?.map(|event| event.at);
        self.past().head = head;
        let fold_to = |seq: Seq| {
            self.past().aim(seq);
            // Reading brings the state up to what the store calls its head.
            engine.read(|_, _| ()).inspect_err(|_| self.past().changes.clear())
        };
        let first = self.past().folded + 1;
        for stretch in first..=seq.0 / STRETCH {
            fold_to(Seq(stretch * STRETCH))?;
            self.past().keep_stretch();
        }
        fold_to(seq)?;
        self.past().moment.1 = time.unwrap_or_default();
        Ok(seq)
    }
}

struct Rewound {
    store: Box<dyn Store>,
    rewinder: Rewinder,
}

fn read_only<T>() -> daicho_journal::Result<T> {
    Err(Error::Unstorable("the past cannot be changed".into()))
}

impl Store for Rewound {
    fn begin(&self, _: Access) -> daicho_journal::Result<()> {
        self.store.begin(Access::Read)
    }

    fn commit(&self) -> daicho_journal::Result<()> {
        self.store.rollback();
        Ok(())
    }

    fn rollback(&self) {
        self.store.rollback();
    }

    fn head(&self) -> daicho_journal::Result<Option<Head>> {
        let Some(until) = self.rewinder.past().until else { return self.store.head() };
        Ok(self.store.record(until)?.map(|record| Head { seq: record.seq, hash: record.hash }))
    }

    fn append(&self, _: &Record) -> daicho_journal::Result<()> {
        read_only()
    }

    fn record(&self, seq: Seq) -> daicho_journal::Result<Option<Record>> {
        if self.rewinder.past().until.is_some_and(|until| seq > until) { Ok(None) } else { self.store.record(seq) }
    }

    fn scan(
        &self,
        filter: &Filter,
        visit: &mut dyn FnMut(Record, Columns) -> ControlFlow<()>,
    ) -> daicho_journal::Result<()> {
        let before = filter.before.into_iter().chain(self.rewinder.past().until.map(Seq::next)).min();
        self.store.scan(&Filter { before, ..filter.clone() }, visit)
    }

    fn replace_content(&self, _: &Record) -> daicho_journal::Result<()> {
        read_only()
    }

    fn scrub(&self) -> daicho_journal::Result<bool> {
        read_only()
    }

    fn value(&self, key: &str) -> daicho_journal::Result<Option<String>> {
        let past = self.rewinder.past();
        let kept = || version(past.versions.get(key)?, past.base);
        Ok(past.changes.get(key).map_or_else(kept, Option::as_deref).map(String::from))
    }

    fn values(&self, prefix: &str) -> daicho_journal::Result<Vec<(String, String)>> {
        let past = self.rewinder.past();
        let kept = past.versions.range(Box::from(prefix)..).take_while(|(key, _)| key.starts_with(prefix));
        let mut found: BTreeMap<&str, Option<&str>> =
            kept.filter_map(|(key, versions)| Some((&**key, Some(version(versions, past.base)?)))).collect();
        let changed = past.changes.range(Box::from(prefix)..).take_while(|(key, _)| key.starts_with(prefix));
        found.extend(changed.map(|(key, value)| (&**key, value.as_deref())));
        Ok(found.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect())
    }

    fn set_value(&self, key: &str, value: Option<&str>) -> daicho_journal::Result<()> {
        self.rewinder.past().changes.insert(key.into(), value.map(Box::from));
        Ok(())
    }

    /// The engine asks for this before it folds from the first event.
    fn clear_values(&self) -> daicho_journal::Result<()> {
        let mut past = self.rewinder.past();
        if past.base > 0 {
            *past = Past::default();
            return Err(Error::Unstorable("the journal changed while its past was being read".into()));
        }
        past.changes.clear();
        Ok(())
    }
}

impl Engine {
    /// The engine answers nothing sensible until [`Rewinder::go_to`] has set its moment.
    pub fn rewindable(self) -> (Engine, Rewinder) {
        let rewinder = Rewinder::default();
        let store = Box::new(Rewound { store: self.store, rewinder: rewinder.clone() });
        (Engine { store, rewinder: Some(rewinder.clone()), ..self }, rewinder)
    }

    /// The time of the moment that it has been set to, if it shows the past.
    pub fn past_time(&self) -> Option<Timestamp> {
        self.rewinder.as_ref().map(|rewinder| rewinder.past().moment.1)
    }

    /// The time up to which a wait that goes on is counted.
    pub fn now(&self) -> Timestamp {
        self.past_time().unwrap_or_else(Timestamp::now)
    }
}
