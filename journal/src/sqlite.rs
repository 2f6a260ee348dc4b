//! The store on embedded SQLite.

use crate::store::{FIRST_CLEARED, READER_PATIENCE, SEVERAL_RUNS};
use crate::trouble::diagnose;
use crate::{Access, Columns, Error, Filter, Head, Record, Result, Row, Seq, Store, Trouble};
use rusqlite::{Connection, OpenFlags, OptionalExtension, config::DbConfig, params, types::ValueRef};
use std::{
    borrow::Cow,
    cell::RefCell,
    ops::ControlFlow,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

const SCHEMA_VERSION: i64 = 1;

/// A cache of up to 128 MB, for a connection that is about to write a whole journal's state.
const ROOMY: &str = "PRAGMA cache_size = -131072";

// `events_keep` is there because REPLACE removes the old row without firing a delete trigger.
const SCHEMA: &str = "
CREATE TABLE events (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, actor TEXT NOT NULL, kind TEXT NOT NULL,
  task TEXT, run TEXT, hash TEXT NOT NULL, body TEXT NOT NULL, content TEXT);
CREATE INDEX events_task ON events (task) WHERE task IS NOT NULL;
CREATE INDEX events_run ON events (run) WHERE run IS NOT NULL;
CREATE TRIGGER events_no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_keep BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM events WHERE seq = NEW.seq)
  BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
PRAGMA user_version = 1;";

pub struct Sqlite {
    /// With the file that it has open.
    connection: RefCell<(Connection, Option<FileId>)>,
    path: PathBuf,
}

/// A device and an inode.
type FileId = (u64, u64);

fn file_at(path: &Path) -> Option<FileId> {
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}

/// Waits about a minute in all. SQLite's own handler backs off to 100 ms, which starves the writer that came first.
fn wait_for_lock(tries: i32) -> bool {
    let micros = match tries {
        ..200 => 500,
        200..250 => 2_000,
        // So long a wait means a crowd, whose polling would take the processor from the one that has the lock.
        _ => 20_000,
    };
    std::thread::sleep(Duration::from_micros(micros));
    tries < 3_250
}

impl Sqlite {
    /// Makes an empty journal in a file that does not exist yet.
    pub fn create(path: &Path) -> Result<Sqlite> {
        let store = Sqlite::connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
        store.run("PRAGMA journal_mode = WAL")?;
        store.run(&format!("{ROOMY}; BEGIN; {SCHEMA} COMMIT;"))?;
        Ok(store)
    }

    pub fn open(path: &Path) -> Result<Sqlite> {
        let store = Sqlite::connect(path, OpenFlags::empty())?;
        match store.attempt(|db| db.query_row("PRAGMA user_version", [], |row| row.get(0)))? {
            SCHEMA_VERSION => Ok(store),
            0 => Err(Trouble::Damaged.at(path, "it is empty, or not a daicho journal")),
            version => Err(Error::Newer(format!("{} has schema {version}", path.display()))),
        }
    }

    /// Moves the write-ahead log into the database file. Closing does so too, but says nothing if it cannot.
    pub fn absorb_log(&self) -> Result<()> {
        self.attempt(|db| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())))
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Sqlite> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let before = file_at(path);
        let mut connection = Connection::open_with_flags(path, flags).map_err(|cause| diagnose(path, None, cause))?;
        connection.busy_handler(Some(wait_for_lock)).map_err(|cause| diagnose(path, None, cause))?;
        let store = Sqlite { connection: RefCell::new((connection, before.or(file_at(path)))), path: path.to_owned() };
        // On macOS a plain `fsync` leaves the bytes in the drive's cache. Elsewhere `fullfsync` changes nothing.
        store.run("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        Ok(store)
    }

    /// Between transactions, turns to a journal that has been put in this one's place.
    fn follow_replacement(&self) -> Result<()> {
        let Ok(mut open) = self.connection.try_borrow_mut() else { return Ok(()) };
        match open.0.is_autocommit().then(|| file_at(&self.path)) {
            Some(None) => return Err(Error::Gone(self.path.clone())),
            // Closing a file that has moved leaves the new one's log alone.
            Some(file) if file != open.1 => *open = Sqlite::open(&self.path)?.connection.into_inner(),
            _ => {}
        }
        Ok(())
    }

    /// A second connection, which waits for a lock only so long.
    fn hasty(&self) -> Result<Sqlite> {
        let hasty = Sqlite::open(&self.path)?;
        hasty.attempt(|db| db.busy_timeout(READER_PATIENCE)).map(|()| hasty)
    }

    fn attempt<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.follow_replacement()?;
        let (connection, _) = &*self.connection.borrow();
        work(connection).map_err(|cause| diagnose(&self.path, Some(connection), cause))
    }

    fn run(&self, sql: &str) -> Result<()> {
        self.attempt(|db| db.execute_batch(sql))
    }

    fn visit_rows(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Row<'_>, Columns<&str>) -> ControlFlow<()>,
    ) -> Result<()> {
        let (condition, subject) = match (&filter.task, &filter.run) {
            (Some(task), _) => ("task = ?2".to_owned(), task.as_str()),
            (None, Some(run)) => (format!("run IN (?2, '{SEVERAL_RUNS}')"), run.as_str()),
            (None, None) => ("?2 = ''".to_owned(), ""),
        };
        let (kinds, order) = (filter.kinds_in_sql(), filter.order_in_sql());
        let sql = format!(
            "SELECT seq, hash, body, content, at, actor, kind, task, run FROM events \
             WHERE seq BETWEEN ?1 AND ?3 AND {kinds}{condition} ORDER BY seq {order}"
        );
        let (from, to) = filter.bounds();
        self.attempt(|db| {
            let mut statement = db.prepare_cached(&sql)?;
            let mut rows = statement.query(params![from, subject, to])?;
            while let Some(row) = rows.next()? {
                if with_record(row, |record| with_columns(row, |columns| visit(record, columns)))??.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }
}

/// A column as text, whatever was put there: a row that was tampered with must reach the verifier.
fn text<'a>(row: &'a rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Option<Cow<'a, str>>> {
    Ok(match row.get_ref(column)? {
        ValueRef::Null => None,
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => encoding_rs::UTF_8
            .decode_without_bom_handling_and_without_replacement(bytes)
            .or_else(|| Some(bytes.escape_ascii().to_string().into())),
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(number.to_string().into()),
    })
}

fn with_record<T>(row: &rusqlite::Row<'_>, look: impl FnOnce(Row<'_>) -> T) -> rusqlite::Result<T> {
    let (hash, body, content) = (text(row, 1)?.unwrap_or_default(), text(row, 2)?.unwrap_or_default(), text(row, 3)?);
    Ok(look(Row { seq: Seq(row.get::<_, i64>(0)? as u64), hash: &hash, body: &body, content: content.as_deref() }))
}

fn with_columns<T>(row: &rusqlite::Row<'_>, look: impl FnOnce(Columns<&str>) -> T) -> rusqlite::Result<T> {
    let [at, actor, kind] = [text(row, 4)?, text(row, 5)?, text(row, 6)?].map(Option::unwrap_or_default);
    let (task, run) = (text(row, 7)?, text(row, 8)?);
    Ok(look(Columns { at: &at, actor: &actor, kind: &kind, task: task.as_deref(), run: run.as_deref() }))
}

impl Store for Sqlite {
    fn begin(&self, access: Access) -> Result<()> {
        self.run(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" })
    }

    fn commit(&self) -> Result<()> {
        // A command that waited for the lock during a repair must not end up in the journal that was put aside.
        if file_at(&self.path) != self.connection.borrow().1 {
            return Err(Error::Gone(self.path.clone()));
        }
        self.run("COMMIT")
    }

    fn probe_writing(&self) -> Result<()> {
        self.hasty()?.run("BEGIN IMMEDIATE; REPLACE INTO state VALUES ('#probe', ''); ROLLBACK")
    }

    fn rollback(&self) {
        // It fails only when SQLite has already rolled back by itself.
        let _ = self.run("ROLLBACK");
    }

    /// Closing the last connection copies the write-ahead log into the database and deletes it, which costs more
    /// than the commit did. A short log is cheaper for the next process to read than to make anew.
    fn leave_untidy(&self) {
        const SHORT_LOG: u64 = 256 << 10;
        if std::fs::metadata(self.path.with_extension("db-wal")).is_ok_and(|log| log.len() < SHORT_LOG) {
            // If this fails, closing only takes its usual time.
            let _ = self.attempt(|db| db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true));
        }
    }

    /// A write-ahead log would have every page written twice. A rollback journal has nothing to keep of new pages.
    fn set_loading(&self, is_loading: bool) -> Result<()> {
        let mode = if is_loading { "DELETE" } else { "WAL" };
        self.attempt(|db| db.pragma_update(None, "journal_mode", mode))
    }

    fn head(&self) -> Result<Option<Head>> {
        self.attempt(|db| {
            db.prepare_cached("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1")?
                .query_row([], |row| Ok(Head { seq: Seq(row.get::<_, i64>(0)? as u64), hash: row.get(1)? }))
                .optional()
        })
    }

    fn append(&self, record: &Record) -> Result<()> {
        let Columns { at, actor, kind, task, run } = record.header()?.columns();
        let Record { seq, hash, body, content } = record;
        self.attempt(|db| {
            db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?
                .execute(params![seq.0 as i64, at, actor, kind, task, run, hash, body, content])
                .map(drop)
        })
    }

    fn record(&self, seq: Seq) -> Result<Option<Record>> {
        self.attempt(|db| {
            db.prepare_cached("SELECT seq, hash, body, content FROM events WHERE seq = ?")?
                .query_row([seq.0 as i64], |row| with_record(row, |row| row.record()))
                .optional()
        })
    }

    fn scan(&self, filter: &Filter, visit: &mut dyn FnMut(Record, Columns) -> ControlFlow<()>) -> Result<()> {
        self.visit_rows(filter, |row, columns| visit(row.record(), columns.owned()))
    }

    fn scan_all(&self, visit: &mut dyn FnMut(Row<'_>, Columns<&str>) -> ControlFlow<()>) -> Result<()> {
        self.visit_rows(&Filter::default(), visit)
    }

    fn replace_content(&self, record: &Record) -> Result<()> {
        self.attempt(|db| {
            // For this connection and this statement only.
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
            let change = params![record.content, record.seq.0 as i64];
            let replaced = db.execute("UPDATE events SET content = ? WHERE seq = ?", change);
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, true).and(replaced).map(drop)
        })
    }

    /// Free pages and the slack in used ones can hold any row that ever was, so every page is written anew.
    fn scrub(&self) -> Result<bool> {
        self.run("VACUUM")?;
        // Writers wait as long as the checkpoint does, so it gets a connection with less patience.
        let is_busy =
            |db: &Connection| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
        self.hasty()?.attempt(is_busy).map(|is_busy| !is_busy)
    }

    fn value(&self, key: &str) -> Result<Option<String>> {
        self.attempt(|db| {
            db.prepare_cached("SELECT value FROM state WHERE key = ?")?.query_row([key], |row| row.get(0)).optional()
        })
    }

    fn values_from(&self, prefix: &str, from: &str, limit: usize) -> Result<Vec<(String, String)>> {
        self.attempt(|db| {
            db.prepare_cached("SELECT key, value FROM state WHERE key >= ? AND key < ? ORDER BY key")?
                .query_map([from, &format!("{prefix}{}", char::MAX)], |row| Ok((row.get(0)?, row.get(1)?)))?
                .take(limit)
                .collect()
        })
    }

    fn set_value(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.attempt(|db| match value {
            Some(value) => db.prepare_cached("REPLACE INTO state VALUES (?, ?)")?.execute([key, value]),
            None => db.prepare_cached("DELETE FROM state WHERE key = ?")?.execute([key]),
        })
        .map(drop)
    }

    fn clear_values(&self) -> Result<()> {
        self.run(&format!("{ROOMY}; DELETE FROM state WHERE key >= '{FIRST_CLEARED}'"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_connection_syncs_through_the_drives_cache() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.db");
        for store in [Sqlite::create(&path).unwrap(), Sqlite::open(&path).unwrap()] {
            let pragma =
                |name| store.attempt(|db| db.pragma_query_value(None, name, |row| row.get::<_, i64>(0))).unwrap();
            assert_eq!((pragma("synchronous"), pragma("fullfsync")), (2, 1));
        }
    }
}
