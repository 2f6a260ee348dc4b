//! What a database must offer: an append-only list of records, and a keyed cache of state beside it.

use crate::{Error, Record, Result, Row, RunId, Seq, TaskId, Timestamp};
use serde::{Deserialize, Serialize};
use std::{ops::ControlFlow, time::Duration};

/// The `run` column of an event that concerns several runs.
pub(crate) const SEVERAL_RUNS: &str = "*";
/// Keys that sort before this one are not folded from events, and outlast [`Store::clear_values`].
pub(crate) const FIRST_CLEARED: &str = "#";
/// The key under which the state says how far it has been folded. Whoever changes the folded state writes it too.
pub const CURSOR: &str = "#cursor";

/// How long a writer waits for its turn.
pub(crate) const LOCK_PATIENCE: Duration = Duration::from_secs(60);
/// How long a scrub waits for readers.
pub(crate) const READER_PATIENCE: Duration = Duration::from_secs(3);
/// How often a store that tells nobody of new events is asked.
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub seq: Seq,
    pub hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// A snapshot, which holds up no writer.
    Read,
    /// The one write lock.
    Write,
}

/// The values that a store keeps beside the hashed bytes, for queries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Columns<T = String> {
    pub at: T,
    pub actor: T,
    pub kind: T,
    pub task: Option<T>,
    pub run: Option<T>,
}

impl Columns<&str> {
    pub(crate) fn owned(self) -> Columns {
        let (task, run) = (self.task.map(String::from), self.run.map(String::from));
        Columns { at: self.at.into(), actor: self.actor.into(), kind: self.kind.into(), task, run }
    }
}

/// Which records a scan visits. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub after: Option<Seq>,
    pub before: Option<Seq>,
    pub newest_first: bool,
    pub task: Option<TaskId>,
    /// Also lets through events of several runs; [`crate::Header::concerns`] settles those.
    pub run: Option<RunId>,
    /// Empty means every kind.
    pub kinds: &'static [&'static str],
}

impl Filter {
    /// The first and the last `seq` to visit.
    pub(crate) fn bounds(&self) -> (i64, i64) {
        let signed = |seq: Seq| i64::try_from(seq.0).unwrap_or(i64::MAX);
        (
            self.after.map_or(i64::MIN, |seq| signed(seq).saturating_add(1)),
            self.before.map_or(i64::MAX, |seq| signed(seq) - 1),
        )
    }

    pub(crate) fn kinds_in_sql(&self) -> String {
        match self.kinds {
            [] => String::new(),
            kinds => format!("kind IN ('{}') AND ", kinds.join("', '")),
        }
    }

    pub(crate) fn order_in_sql(&self) -> &'static str {
        if self.newest_first { "DESC" } else { "ASC" }
    }
}

/// What is about to be read.
#[derive(Debug, Default)]
pub struct Wanted {
    pub keys: Vec<String>,
    pub prefixes: Vec<String>,
    pub records: Vec<Seq>,
}

pub trait Store: Send {
    fn begin(&self, access: Access) -> Result<()>;
    /// Begins a transaction that works on the folded state. A store may answer its reads from memory, with what it
    /// has read at the same head and [`CURSOR`].
    fn begin_on_state(&self, access: Access) -> Result<()> {
        self.begin(access)
    }
    /// Lets a store to which each read is a round trip fetch all of this at once. It changes no answer.
    fn read_ahead(&self, _wanted: Wanted) -> Result<()> {
        Ok(())
    }
    /// Returns once the transaction is durable.
    fn commit(&self) -> Result<()>;
    fn rollback(&self);

    /// Fails if a command could not append now. It stores nothing.
    fn probe_writing(&self) -> Result<()> {
        self.begin(Access::Write)?;
        let written = self.set_value("#probe", Some(""));
        self.rollback();
        written
    }

    /// Asks that tidying up be left to a later process, if little is due. Nothing becomes less durable by it.
    fn leave_untidy(&self) {}

    /// Says, outside any transaction, that a new store which nobody else has open is about to be filled, or has been.
    fn set_loading(&self, _is_loading: bool) -> Result<()> {
        Ok(())
    }

    /// Whether other hosts can use it too.
    fn is_shared(&self) -> bool {
        false
    }

    /// The one clock that all who use the store agree on.
    fn now(&self) -> Result<Timestamp> {
        Ok(Timestamp::now())
    }

    /// Waits at most `longest` for a sign of new events, and says whether there may be some. A sign can be missed.
    fn wait(&self, longest: Duration) -> Result<bool> {
        std::thread::sleep(longest.min(POLL));
        Ok(true)
    }

    fn head(&self) -> Result<Option<Head>>;
    fn append(&self, record: &Record) -> Result<()>;
    fn record(&self, seq: Seq) -> Result<Option<Record>>;
    /// Visits records in order.
    fn scan(&self, filter: &Filter, visit: &mut dyn FnMut(Record, Columns) -> ControlFlow<()>) -> Result<()>;

    /// Visits every record in order, without a copy if the store can lend it.
    fn scan_all(&self, visit: &mut dyn FnMut(Row<'_>, Columns<&str>) -> ControlFlow<()>) -> Result<()> {
        self.scan(&Filter::default(), &mut |record, Columns { at, actor, kind, task, run }| {
            visit(
                record.row(),
                Columns { at: &at, actor: &actor, kind: &kind, task: task.as_deref(), run: run.as_deref() },
            )
        })
    }

    /// Fails unless this user of the store may replace content and scrub.
    fn require_owner(&self) -> Result<()> {
        Ok(())
    }
    /// Replaces a record's content, which only a redaction may.
    fn replace_content(&self, record: &Record) -> Result<()>;
    /// Clears the old bytes of replaced rows, outside any transaction. False if a reader still needs them.
    fn scrub(&self) -> Result<bool>;

    fn value(&self, key: &str) -> Result<Option<String>>;
    /// In key order.
    fn values(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.values_from(prefix, prefix, usize::MAX)
    }
    /// The first `limit` of those, from the key `from` on, which has the prefix too.
    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> Result<Vec<(String, String)>>;
    /// `None` removes the key.
    fn set_value(&self, key: &str, value: Option<&str>) -> Result<()>;
    fn clear_values(&self) -> Result<()>;
}

impl dyn Store + '_ {
    /// A scan that stops at the visitor's first error.
    pub fn each<E: From<Error>>(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Record) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut outcome = Ok(());
        self.scan(filter, &mut |record, _| {
            outcome = visit(record);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome
    }
}

/// Rolls back unless committed.
pub struct Transaction<'a>(Option<&'a dyn Store>);

impl<'a> Transaction<'a> {
    pub fn begin(store: &'a dyn Store, access: Access) -> Result<Transaction<'a>> {
        store.begin(access)?;
        Ok(Transaction(Some(store)))
    }

    /// See [`Store::begin_on_state`].
    pub fn on_state(store: &'a dyn Store, access: Access) -> Result<Transaction<'a>> {
        store.begin_on_state(access)?;
        Ok(Transaction(Some(store)))
    }

    pub fn commit(mut self) -> Result<()> {
        self.0.map_or(Ok(()), Store::commit)?;
        self.0 = None;
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if let Some(store) = self.0 {
            store.rollback();
        }
    }
}
