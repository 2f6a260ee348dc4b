//! Reading many keys or events in one round trip, and keeping them for later reads.

use super::Postgres;
use super::cache::{Cache, Version};
use crate::{CURSOR, Head, Record, Result, Seq, Wanted};
use std::cell::RefMut;
use std::time::Duration;
use tokio_postgres::types::Type;

/// `OFFSET 0` keeps the planner to one look into the index for each prefix.
const VALUES: &str = "
SELECT key, value FROM {team}.state WHERE key = ANY ($1)
UNION ALL
SELECT below.* FROM unnest($2) AS prefix, LATERAL (
  SELECT key, value FROM {team}.state WHERE key >= prefix AND key < prefix || '\\xff'::bytea OFFSET 0
) AS below";

const RECORDS: &str = "SELECT seq, hash, body, content FROM {team}.events WHERE seq = ANY ($1)";

fn as_bytes(keys: &[String]) -> Vec<&[u8]> {
    keys.iter().map(String::as_bytes).collect()
}

impl Postgres {
    /// The cache, in a transaction that may use it.
    pub(super) fn cache(&self) -> Option<RefMut<'_, Cache>> {
        (self.is_on_state.get() && self.session.in_transaction.get()).then(|| self.cache.borrow_mut())
    }

    /// Runs `begin`, and learns in the same round trip whether the cache still holds.
    pub(super) fn begin_and_compare(&self, begin: &str, patience: Duration) -> Result<()> {
        // The planner overrates a read of many prefixes, and would spend longer compiling it than it takes.
        let sql = format!(
            "{begin}; SET LOCAL jit = off; SELECT head.seq, head.hash, state.value, state.xmin FROM {{team}}.state \
             LEFT JOIN (SELECT seq, hash FROM {{team}}.events ORDER BY seq DESC LIMIT 1) AS head ON true \
             WHERE key = '{CURSOR}'"
        );
        let row = self.session.run_and_read(&sql, patience)?;
        let cell = |column| row.as_ref()?.try_get(column).ok()?.map(String::from);
        let head = cell(0).and_then(|seq| Some(Head { seq: Seq(seq.parse::<i64>().ok()? as u64), hash: cell(1)? }));
        let mut cache = self.cache.borrow_mut();
        cache.turn_to(cell(3).map(|writer| Version { head, writer }));
        cache.keep_value(CURSOR.into(), cell(2));
        Ok(())
    }

    pub(super) fn fetch_values(&self, keys: &[String], prefixes: &[String]) -> Result<Vec<(String, String)>> {
        self.flush()?;
        let (keys, prefixes) = (as_bytes(keys), as_bytes(prefixes));
        let rows = self.session.query(VALUES, &[(&keys, Type::BYTEA_ARRAY), (&prefixes, Type::BYTEA_ARRAY)])?;
        rows.iter().map(|row| Ok((String::from_utf8_lossy(self.cell(row, 0)?).into(), self.cell(row, 1)?))).collect()
    }

    fn fetch_records(&self, seqs: &[Seq]) -> Result<Vec<Record>> {
        self.flush_events()?;
        let seqs = Vec::from_iter(seqs.iter().map(|seq| seq.0 as i64));
        self.session.query(RECORDS, &[(&seqs, Type::INT8_ARRAY)])?.iter().map(|row| self.record_of(row)).collect()
    }

    /// Adds to `cache` what it lacks of `wanted`.
    pub(super) fn fill(&self, cache: &mut Cache, wanted: Wanted) -> Result<()> {
        cache.make_room();
        let Wanted { keys, prefixes, records } = cache.lacking(wanted);
        if !keys.is_empty() || !prefixes.is_empty() {
            let found = self.fetch_values(&keys, &prefixes)?;
            keys.into_iter().for_each(|key| cache.keep_value(key, None));
            found.into_iter().for_each(|(key, value)| cache.keep_value(key, Some(value)));
            prefixes.into_iter().for_each(|prefix| cache.complete(prefix));
        }
        if !records.is_empty() {
            self.fetch_records(&records)?.into_iter().for_each(|record| cache.keep_record(record));
        }
        Ok(())
    }
}
