//! The store on PostgreSQL: one schema per team, whose appends are serialised by an advisory lock.

mod address;
mod cache;
mod certificate;
mod connect;
mod link;
mod parameters;
mod pending;
mod reading;
mod session;
mod tls;
mod trust;

pub use address::Address;

use crate::store::{FIRST_CLEARED, LOCK_PATIENCE, READER_PATIENCE, SEVERAL_RUNS};
use crate::{Access, Columns, Error, Filter, Head, Record, Result, Seq, Store, Timestamp, Wanted};
use cache::{Cache, is_folded};
use link::LinkError;
use pending::Pending;
use session::{PATIENCE, Session};
use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::time::{Duration, Instant, SystemTime};
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, Type};

/// For statements that go through a whole table.
const LONG_WORK: Duration = Duration::from_secs(3600);
/// A writer that falls silent for this long, as when its host dies, loses the lock.
const SILENCE: Duration = Duration::from_secs(20);
/// The rows of a scan's first page, and about how many bytes later ones grow to.
const FIRST_PAGE: i64 = 64;
const PAGE_BYTES: usize = 1 << 20;

pub struct Postgres {
    session: Session,
    pending: RefCell<Pending>,
    cache: RefCell<Cache>,
    /// Whether the latest transaction was begun on the state.
    is_on_state: Cell<bool>,
    has_written: Cell<bool>,
    has_appended: Cell<bool>,
}

impl Postgres {
    /// Connects when it is first used, and then insists that the first event has the hash `origin`.
    pub fn open(address: Address, origin: String) -> Postgres {
        Postgres::on(Session::new(address, Some(origin)))
    }

    /// Makes the team's tables unless they are there.
    pub fn create(address: Address) -> Result<Postgres> {
        let store = Postgres::on(Session::new(address, None));
        let session = &store.session;
        let (mut link, has_tables) = session.connect()?;
        session.require_exact_texts(&link.encoding)?;
        if !has_tables {
            let made = link
                .run(&format!("{};{}COMMIT", store.locking(), session.spell(include_str!("schema.sql"))), LONG_WORK);
            drop(link);
            // Another host may have been quicker.
            if let Err(trouble) = made
                && !session.connect()?.1
            {
                return Err(session.error(trouble));
            }
        }
        Ok(store)
    }

    fn on(session: Session) -> Postgres {
        Postgres {
            session,
            pending: RefCell::default(),
            cache: RefCell::default(),
            is_on_state: Cell::new(false),
            has_written: Cell::new(false),
            has_appended: Cell::new(false),
        }
    }

    /// Each statement after the lock must see all that came before it, so this is not a snapshot.
    fn locking(&self) -> String {
        let digest = blake3::hash(self.session.schema.as_bytes());
        let lock = digest.as_bytes().first_chunk().map_or(0, |bytes| i64::from_le_bytes(*bytes));
        format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; SET LOCAL lock_timeout = '{}s'; \
             SET LOCAL idle_in_transaction_session_timeout = '{}s'; SELECT pg_advisory_xact_lock({lock}), \
             CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END",
            LOCK_PATIENCE.as_secs(),
            SILENCE.as_secs()
        )
    }

    fn begin_by(&self, access: Access, run: impl FnOnce(&str, Duration) -> Result<()>) -> Result<()> {
        if access == Access::Write {
            self.session.require_exact_texts(&self.session.with_link(|link| Ok(link.encoding.clone()))?)?;
        }
        let begun = match access {
            Access::Read => run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", PATIENCE),
            Access::Write => run(&self.locking(), LOCK_PATIENCE + Duration::from_secs(5)),
        };
        begun.inspect_err(|_| self.session.disconnect())?;
        self.session.in_transaction.set(true);
        self.has_written.set(false);
        self.has_appended.set(false);
        Ok(())
    }

    fn remember(&self, key: &str, value: Option<&str>) {
        if let Some(mut cache) = self.cache().filter(|_| is_folded(key)) {
            cache.make_room();
            cache.keep_value(key.into(), value.map(String::from));
        }
    }

    /// For a write that changes rows without naming them to the cache.
    fn note_sweeping_write(&self) {
        self.has_written.set(true);
        self.cache.take();
    }

    fn flush(&self) -> Result<()> {
        self.pending.take().write(&self.session)
    }

    fn hold(&self, write: impl FnOnce(&mut Pending) -> Result<()>) -> Result<()> {
        self.has_written.set(true);
        self.cache.borrow_mut().note_write();
        write(&mut self.pending.borrow_mut())?;
        if self.pending.borrow().is_full() || !self.session.in_transaction.get() { self.flush() } else { Ok(()) }
    }

    fn flush_events(&self) -> Result<()> {
        if self.pending.borrow().events.is_empty() { Ok(()) } else { self.flush() }
    }

    fn cell<'a, T: FromSql<'a>>(&self, row: &'a Row, column: usize) -> Result<T> {
        row.try_get(column).map_err(|cause| self.session.failure(cause))
    }

    fn seq(&self, row: &Row) -> Result<Seq> {
        Ok(Seq(self.cell::<i64>(row, 0)? as u64))
    }

    fn record_of(&self, row: &Row) -> Result<Record> {
        Ok(Record {
            seq: self.seq(row)?,
            hash: self.cell(row, 1)?,
            body: self.cell(row, 2)?,
            content: self.cell(row, 3)?,
        })
    }

    fn columns_of(&self, row: &Row) -> Result<Columns> {
        let (at, actor, kind) = (self.cell(row, 4)?, self.cell(row, 5)?, self.cell(row, 6)?);
        Ok(Columns { at, actor, kind, task: self.cell(row, 7)?, run: self.cell(row, 8)? })
    }

    /// Whether a vacuum would keep what was replaced before `moment`. A transaction that has written counts in any
    /// database, as it holds back the vacuum's own snapshot; so do replicas and their slots.
    fn is_seen_before(&self, moment: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM ( \
                       SELECT pg_snapshot_xmin(pg_current_snapshot())::xid \
                       UNION ALL SELECT xmin FROM pg_replication_slots \
                       UNION ALL SELECT backend_xmin FROM pg_stat_activity \
                           WHERE coalesce(datname = current_database(), true) \
                   ) AS horizons (oldest) \
                   WHERE age(oldest) + coalesce(current_setting('vacuum_defer_cleanup_age', true)::int, 0) \
                       > age($1::xid8::xid)";
        Ok(!self.session.query(sql, &[(&moment, Type::TEXT)])?.is_empty())
    }
}

impl Store for Postgres {
    fn begin(&self, access: Access) -> Result<()> {
        self.is_on_state.set(false);
        self.begin_by(access, |sql, patience| self.session.run(sql, patience))
    }

    fn begin_on_state(&self, access: Access) -> Result<()> {
        self.is_on_state.set(true);
        self.begin_by(access, |sql, patience| self.begin_and_compare(sql, patience))
    }

    fn read_ahead(&self, wanted: Wanted) -> Result<()> {
        self.cache().map_or(Ok(()), |mut cache| self.fill(&mut cache, wanted))
    }

    fn commit(&self) -> Result<()> {
        if !self.has_written.get() {
            self.rollback();
            return Ok(());
        }
        self.flush()?;
        let outcome =
            self.session.run(if self.has_appended.get() { "NOTIFY {team}; COMMIT" } else { "COMMIT" }, PATIENCE);
        match outcome {
            Err(Error::Unreachable { place, cause }) => return Err(Error::InDoubt { place, cause, key: None }),
            outcome => outcome?,
        }
        self.session.in_transaction.set(false);
        Ok(())
    }

    fn rollback(&self) {
        self.pending.take();
        if self.session.run("ROLLBACK", PATIENCE).is_err() {
            self.session.disconnect();
        }
        self.session.in_transaction.set(false);
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn now(&self) -> Result<Timestamp> {
        let row = self.session.query("SELECT clock_timestamp()", &[])?.pop();
        let now: SystemTime = self.cell(&row.ok_or_else(|| self.session.failure("it did not tell the time"))?, 0)?;
        Ok(chrono::DateTime::<chrono::Utc>::from(now).into())
    }

    fn wait(&self, longest: Duration) -> Result<bool> {
        self.session.with_link(|link| {
            if link.is_listening {
                return link.hears_within(longest);
            }
            link.is_listening = true;
            match link.run(&self.session.spell("LISTEN {team}"), PATIENCE) {
                // A replica cannot listen, and is polled. Anything may have happened before this.
                Ok(()) | Err(LinkError::Refused(..) | LinkError::Tls(_)) => Ok(true),
                Err(lost) => Err(lost),
            }
        })
    }

    fn head(&self) -> Result<Option<Head>> {
        if let Some(head) = self.cache().and_then(|cache| cache.head()) {
            return Ok(head);
        }
        self.flush_events()?;
        let row = self.session.query("SELECT seq, hash FROM {team}.events ORDER BY seq DESC LIMIT 1", &[])?.pop();
        row.map(|row| Ok(Head { seq: self.seq(&row)?, hash: self.cell(&row, 1)? })).transpose()
    }

    fn append(&self, record: &Record) -> Result<()> {
        self.has_appended.set(true);
        self.hold(|pending| pending.append(record))
    }

    fn record(&self, seq: Seq) -> Result<Option<Record>> {
        if let Some(record) = self.cache().and_then(|cache| cache.record(seq).cloned()) {
            return Ok(Some(record));
        }
        self.flush_events()?;
        let sql = "SELECT seq, hash, body, content FROM {team}.events WHERE seq = $1";
        let row = self.session.query(sql, &[(&(seq.0 as i64), Type::INT8)])?.pop();
        let record = row.map(|row| self.record_of(&row)).transpose()?;
        if let Some((mut cache, record)) = self.cache().zip(record.as_ref()) {
            cache.make_room();
            cache.keep_record(record.clone());
        }
        Ok(record)
    }

    fn scan(&self, filter: &Filter, visit: &mut dyn FnMut(Record, Columns) -> ControlFlow<()>) -> Result<()> {
        self.flush_events()?;
        let (condition, subject) = match (&filter.task, &filter.run) {
            (Some(task), _) => ("task = $3".to_owned(), task.as_str()),
            (None, Some(run)) => (format!("run IN ($3, '{SEVERAL_RUNS}')"), run.as_str()),
            (None, None) => ("$3 = ''".to_owned(), ""),
        };
        let sql = format!(
            "SELECT seq, hash, body, content, at, actor, kind, task, run FROM {{team}}.events \
             WHERE seq BETWEEN $1 AND $2 AND {}{condition} ORDER BY seq {} LIMIT $4",
            filter.kinds_in_sql(),
            filter.order_in_sql()
        );
        let ((mut from, mut to), mut page) = (filter.bounds(), FIRST_PAGE);
        loop {
            let parameters = [
                (&from as _, Type::INT8),
                (&to as _, Type::INT8),
                (&subject as _, Type::TEXT),
                (&page as _, Type::INT8),
            ];
            let rows = self.session.query(&sql, &parameters)?;
            for row in &rows {
                if visit(self.record_of(row)?, self.columns_of(row)?).is_break() {
                    return Ok(());
                }
            }
            let Some(last) = rows.last().filter(|_| rows.len() as i64 == page) else { return Ok(()) };
            let last: i64 = self.cell(last, 0)?;
            (from, to) =
                if filter.newest_first { (from, last.saturating_sub(1)) } else { (last.saturating_add(1), to) };
            let bytes: usize = rows.iter().map(Row::raw_size_bytes).sum();
            page = ((rows.len() * PAGE_BYTES / bytes.max(1)) as i64).clamp(1, page * 4);
        }
    }

    fn replace_content(&self, record: &Record) -> Result<()> {
        self.note_sweeping_write();
        self.flush_events()?;
        self.session.run("SET LOCAL daicho.redacting = on", PATIENCE)?;
        let change = [(&record.content as _, Type::TEXT), (&(record.seq.0 as i64) as _, Type::INT8)];
        self.session.query("UPDATE {team}.events SET content = $1 WHERE seq = $2", &change).map(drop)
    }

    fn require_owner(&self) -> Result<()> {
        let sql = "SELECT 1 FROM pg_class WHERE oid = '{team}.events'::regclass AND pg_has_role(relowner, 'USAGE')";
        let denied = || self.session.failure("only the role that owns the team's tables may redact");
        self.session.query(sql, &[])?.pop().map(drop).ok_or_else(denied)
    }

    /// The tables are written anew, once no transaction is left that would have the old rows copied along.
    fn scrub(&self) -> Result<bool> {
        let row = self.session.query("SELECT pg_snapshot_xmax(pg_current_snapshot())::text", &[])?.pop();
        let moment: String = row.map(|row| self.cell(&row, 0)).transpose()?.unwrap_or_default();
        let began = Instant::now();
        while self.is_seen_before(&moment)? {
            if began.elapsed() > READER_PATIENCE {
                return Ok(false);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        self.session.run("VACUUM FULL {team}.events, {team}.state", LONG_WORK).map(|()| true)
    }

    fn value(&self, key: &str) -> Result<Option<String>> {
        if let Some(held) = self.pending.borrow().values.get(key) {
            return Ok(held.clone());
        }
        if let Some(known) = self.cache().and_then(|cache| cache.value(key).map(Option::<&String>::cloned)) {
            return Ok(known);
        }
        let sql = "SELECT value FROM {team}.state WHERE key = $1";
        let row = self.session.query(sql, &[(&key.as_bytes(), Type::BYTEA)])?.pop();
        let value: Option<String> = row.map(|row| self.cell(&row, 0)).transpose()?;
        self.remember(key, value.as_deref());
        Ok(value)
    }

    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> Result<Vec<(String, String)>> {
        let Some(mut cache) = self.cache().filter(|_| is_folded(prefix)) else {
            let mut found = self.fetch_values(&[], &[prefix.into()])?;
            found.sort();
            return Ok(found.into_iter().skip_while(|(key, _)| key.as_str() < from).take(limit).collect());
        };
        if !cache.has_all_of(prefix) {
            self.fill(&mut cache, Wanted { prefixes: vec![prefix.into()], ..Wanted::default() })?;
        }
        Ok(cache.values(prefix, from, limit))
    }

    fn set_value(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.remember(key, value);
        self.hold(|pending| {
            pending.set(key, value);
            Ok(())
        })
    }

    fn clear_values(&self) -> Result<()> {
        self.note_sweeping_write();
        self.flush()?;
        self.session.run(&format!("DELETE FROM {{team}}.state WHERE key >= '{FIRST_CLEARED}'"), LONG_WORK)
    }
}
