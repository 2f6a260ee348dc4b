//! Where a fold finds its state: in the store, or in memory for a replay.

use super::memory::Memory;
use super::progress::Meter;
use super::snapshots::Span;
use crate::{Error, Result};
use daicho_journal::{Event, Filter, Record, Seq, Store, Wanted};
use daicho_projections::fold;
use daicho_projections::{Source, State};
use std::{cell::RefCell, ops::ControlFlow};

pub(crate) struct Backing<'a> {
    store: &'a dyn Store,
    /// When set, the state lives here and the store supplies only events.
    scratch: Option<RefCell<Memory>>,
    failure: RefCell<Option<Error>>,
}

impl<'a> Backing<'a> {
    pub fn stored(store: &'a dyn Store) -> Backing<'a> {
        Backing { store, scratch: None, failure: RefCell::default() }
    }

    pub fn scratch(store: &'a dyn Store) -> Backing<'a> {
        Backing::in_memory(store, Memory::default())
    }

    pub fn in_memory(store: &'a dyn Store, memory: Memory) -> Backing<'a> {
        Backing { scratch: Some(memory.into()), ..Backing::stored(store) }
    }

    pub fn into_memory(self) -> Memory {
        self.scratch.unwrap_or_default().into_inner()
    }

    /// Fails if any read has failed, in which case nothing computed from this source can be trusted.
    pub fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn or_note<T: Default>(&self, outcome: daicho_journal::Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            self.failure.borrow_mut().get_or_insert(error.into());
            T::default()
        })
    }

    pub fn save(&self, state: &mut State<'_>) -> Result<()> {
        self.check()?;
        for (key, value) in state.take_changes() {
            match &self.scratch {
                Some(scratch) => scratch.borrow_mut().set(&key, value.as_deref()),
                None => self.store.set_value(&key, value.as_deref())?,
            }
        }
        Ok(())
    }

    /// Folds the events after `after`, up to and including `until`.
    pub fn fold(&self, after: Option<Seq>, until: Seq) -> Result<()> {
        self.fold_showing(after, until, |_, _, _| Ok(()))
    }

    /// The same, and shows each event to `visit` with the state before it.
    pub fn fold_showing(
        &self,
        after: Option<Seq>,
        until: Seq,
        mut visit: impl FnMut(&State<'_>, &Record, &Event) -> Result<()>,
    ) -> Result<()> {
        const BATCH: u64 = 4096;
        let mut state = State::new(self);
        let (mut outcome, meter) = (Ok(()), Meter::new("replaying", until));
        self.store.scan(&Filter { after, ..Filter::default() }, &mut |record, _| {
            if record.seq > until {
                return ControlFlow::Break(());
            }
            meter.reach(record.seq);
            outcome = record.event().map_err(Error::from).and_then(|event| {
                visit(&state, &record, &event)?;
                fold(&mut state, &event);
                if record.seq.0 % BATCH == 0 { self.save(&mut state) } else { Ok(()) }
            });
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome?;
        self.save(&mut state)
    }
}

impl Source for Backing<'_> {
    fn value(&self, key: &str) -> Option<String> {
        match &self.scratch {
            Some(scratch) => self.or_note(scratch.borrow_mut().value(self.store, key)),
            None => self.or_note(self.store.value(key)),
        }
    }

    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> Vec<(String, String)> {
        let Some(scratch) = &self.scratch else { return self.or_note(self.store.values_from(prefix, from, limit)) };
        self.or_note(scratch.borrow_mut().values(self.store, Span { prefix, from, limit }))
    }

    fn is_remote(&self) -> bool {
        self.scratch.is_none() && self.store.is_shared()
    }

    fn read_ahead(&self, wanted: Wanted) {
        self.or_note(self.store.read_ahead(wanted));
    }

    fn event(&self, seq: Seq) -> Option<Event> {
        self.or_note(self.store.record(seq).and_then(|record| record.map(|record| record.event()).transpose()))
    }

    fn damaged(&self, key: &str) {
        self.failure.borrow_mut().get_or_insert(Error::DamagedState(key.into()));
    }
}
