//! Folding events on a second thread, in memory, while the first one stores them.
//!
//! It is only a head start. Where it stops, for whatever reason, the ordinary fold goes on and reports any error.

use crate::Result;
use daicho_journal::{Event, Record, Seq, Store};
use daicho_projections::{Source, State, fold};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Scope, ScopedJoinHandle};

/// The bytes of records that are passed on at once, and how many may be on their way.
const BUNDLE_BYTES: usize = 128 << 10;
const BYTES_AHEAD: usize = 4 << 20;
/// How large the state may become in memory.
pub(super) const STATE_BYTES: usize = 200 << 20;
/// What a key takes in memory besides its text and its value's.
const ENTRY_BYTES: usize = 96;
/// Changed records are encoded after so many events.
const BATCH: u64 = 4096;

type Values = BTreeMap<Box<str>, Box<str>>;

/// Events, with the size of their records.
#[derive(Default)]
struct Bundle {
    events: Vec<Event>,
    bytes: usize,
}

/// From the thread that folds to the one that has the store.
enum Note {
    /// Events come back to be freed, which is slow on any other thread than the one that made them.
    Done(Bundle),
    Wants(Seq),
}

struct Worker {
    values: RefCell<Values>,
    /// The event that is being folded.
    seq: Cell<Seq>,
    has_failed: Cell<bool>,
    notes: Sender<Note>,
    answers: Receiver<Option<Record>>,
}

impl Worker {
    /// Returns by how many bytes the state has grown.
    fn save(&self, state: &mut State<'_>) -> isize {
        let mut values = self.values.borrow_mut();
        let save = |(key, value): (String, Option<String>)| {
            let size = |value: Option<&str>| value.map_or(0, |value| key.len() + value.len() + ENTRY_BYTES) as isize;
            let old = match value.as_deref() {
                Some(value) => values.insert(key.as_str().into(), value.into()),
                None => values.remove(key.as_str()),
            };
            size(value.as_deref()) - size(old.as_deref())
        };
        state.take_changes().into_iter().map(save).sum()
    }

    fn run(self, bundles: Receiver<Bundle>, most_bytes: usize) -> Option<(Seq, Values)> {
        let (mut state, mut bytes) = (State::new(&self), 0usize);
        while let Some(bundle) = bundles.recv().ok().filter(|_| bytes <= most_bytes) {
            for event in &bundle.events {
                self.seq.set(event.seq);
                fold(&mut state, event);
                if event.seq.0.is_multiple_of(BATCH) {
                    bytes = bytes.saturating_add_signed(self.save(&mut state));
                }
            }
            self.notes.send(Note::Done(bundle)).ok()?;
        }
        self.save(&mut state);
        Some((self.seq.get(), self.values.take())).filter(|_| !self.has_failed.get())
    }
}

impl Source for Worker {
    fn value(&self, key: &str) -> Option<String> {
        self.values.borrow().get(key).map(|value| String::from(&**value))
    }

    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> Vec<(String, String)> {
        let values = self.values.borrow();
        let later = values.range::<str, _>((Bound::Included(from), Bound::Unbounded));
        let matching = later.take_while(|(key, _)| key.starts_with(prefix)).take(limit);
        matching.map(|(key, value)| (String::from(&**key), String::from(&**value))).collect()
    }

    fn event(&self, seq: Seq) -> Option<Event> {
        let asked = (seq <= self.seq.get()).then(|| self.notes.send(Note::Wants(seq)).ok()).flatten();
        let answer = asked.and_then(|()| self.answers.recv().ok());
        let event = answer.and_then(|record| record.map(|record| record.event()).transpose().ok());
        self.has_failed.update(|has_failed| has_failed || event.is_none());
        event.flatten()
    }

    fn damaged(&self, _: &str) {
        self.has_failed.set(true);
    }
}

pub(super) struct Folder<'a> {
    store: &'a dyn Store,
    bundle: Bundle,
    /// Of the bundles that have not come back.
    bytes_ahead: usize,
    /// `None` after the last, or after an event that cannot be read.
    bundles: Option<Sender<Bundle>>,
    notes: Receiver<Note>,
    answers: Sender<Option<Record>>,
    worker: ScopedJoinHandle<'a, Option<(Seq, Values)>>,
}

impl<'a> Folder<'a> {
    /// It stops once the state takes about `most_bytes`.
    pub fn start(scope: &'a Scope<'a, '_>, store: &'a dyn Store, most_bytes: usize) -> Folder<'a> {
        let ((bundles, to_fold), (to_note, notes), (answers, answered)) = (channel(), channel(), channel());
        let (values, seq, has_failed) = Default::default();
        let worker = Worker { values, seq, has_failed, notes: to_note, answers: answered };
        let worker = scope.spawn(move || worker.run(to_fold, most_bytes));
        let (bundle, bundles) = (Bundle::default(), Some(bundles));
        Folder { store, bundle, bytes_ahead: 0, bundles, notes, answers, worker }
    }

    fn send_bundle(&mut self) {
        let (bytes, bundle) = (self.bundle.bytes, std::mem::take(&mut self.bundle));
        if self.bundles.as_ref().is_some_and(|bundles| bundles.send(bundle).is_ok()) {
            self.bytes_ahead += bytes;
        }
    }

    /// Attends to the worker, and waits for it while it is far behind or has the last bundle.
    fn serve(&mut self) -> Result<()> {
        loop {
            let must_wait = self.bytes_ahead > BYTES_AHEAD || self.bundles.is_none();
            match if must_wait { self.notes.recv().ok() } else { self.notes.try_recv().ok() } {
                Some(Note::Done(bundle)) => self.bytes_ahead -= bundle.bytes,
                Some(Note::Wants(seq)) => self.answers.send(self.store.record(seq)?).unwrap_or_default(),
                None => return Ok(()),
            }
        }
    }

    /// Takes the next record, which is in the store already.
    pub fn push(&mut self, record: &Record) -> Result<()> {
        match record.event() {
            Ok(event) => self.bundle.events.push(event),
            Err(_) => self.bundles = None,
        }
        self.bundle.bytes += record.body.len() + record.content.as_ref().map_or(0, String::len);
        if self.bundle.bytes > BUNDLE_BYTES {
            self.send_bundle();
        }
        self.serve()
    }

    /// Stores the state, and returns the event up to which it is folded.
    pub fn finish(mut self) -> Result<Option<Seq>> {
        self.send_bundle();
        self.bundles = None;
        self.serve()?;
        let Some((seq, values)) = self.worker.join().ok().flatten() else { return Ok(None) };
        values.into_iter().try_for_each(|(key, value)| self.store.set_value(&key, Some(&value)))?;
        Ok(Some(seq))
    }
}
