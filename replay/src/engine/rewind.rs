//! An engine that can be set to a past moment, and then answers every query as it would have then.
//!
//! Its store hides the later events, and keeps the state in memory, on top of the last snapshot before that moment.
//! Nothing is written to the real store.

use super::memory::Memory;
use super::snapshots::Span;
use super::sources::Backing;
use crate::{Engine, Moment, Result};
use daicho_journal::{Access, Columns, Error, Filter, Head, Record, Seq, Store, Timestamp, Transaction};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct Past {
    /// The last event to be seen. With `None`, the store shows the present.
    until: Option<Seq>,
    /// That event's time, and the state after it.
    time: Timestamp,
    state: Memory,
    /// The journal's head when the moment was set.
    head: Option<Head>,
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
        let mut earlier = std::mem::take(&mut *self.past());
        let (head, seq) = (engine.last()?, engine.locate(moment)?);
        if earlier.head.as_ref().map_or(Ok(false), |head| engine.is_rewritten_since(head))? {
            earlier = Past::default();
        }
        // A time is looked for from the head backwards, which later snapshots make quick.
        engine.take_snapshots(if let (Moment::Time(_), Some(head)) = (moment, &head) { head.seq } else { seq });
        let snapshots = engine.open_snapshots();
        let _transaction = Transaction::begin(engine.store(), Access::Read)?;
        let snapshot = snapshots.and_then(|snapshots| snapshots.latest(engine, seq));
        let (after, state) = match (earlier.until.filter(|until| *until <= seq), snapshot) {
            (until, Some(snapshot)) if until < Some(snapshot.seq()) => (Some(snapshot.seq()), Memory::over(snapshot)),
            (Some(until), _) => (Some(until), earlier.state),
            (None, _) => (None, Memory::default()),
        };
        let backing = Backing::in_memory(engine.store(), state);
        backing.fold(after, seq)?;
        let last = engine.store().record(seq)?.ok_or_else(changed_meanwhile)?;
        *self.past() = Past { until: Some(seq), time: last.event()?.at, state: backing.into_memory(), head };
        engine.set_cursor(&Head { seq, hash: last.hash })?;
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

fn changed_meanwhile() -> Error {
    Error::Unstorable("the journal changed while its past was being read".into())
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
        let mut past = self.rewinder.past();
        if past.until.is_some() { past.state.value(&*self.store, key) } else { self.store.value(key) }
    }

    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> daicho_journal::Result<Vec<(String, String)>> {
        let mut past = self.rewinder.past();
        if past.until.is_some() {
            past.state.values(&*self.store, Span { prefix, from, limit })
        } else {
            self.store.values_from(prefix, from, limit)
        }
    }

    fn set_value(&self, key: &str, value: Option<&str>) -> daicho_journal::Result<()> {
        self.rewinder.past().state.set(key, value);
        Ok(())
    }

    /// The engine asks for this when the event that the state ends at is no longer in the journal.
    fn clear_values(&self) -> daicho_journal::Result<()> {
        Err(changed_meanwhile())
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
        self.rewinder.as_ref().map(|rewinder| rewinder.past().time)
    }

    /// The time up to which a wait that goes on is counted.
    pub fn now(&self) -> Timestamp {
        self.past_time().unwrap_or_else(Timestamp::now)
    }
}
