//! The writes of a transaction, held back so that they take one round trip.

use super::session::Session;
use crate::{Columns, Record, Result};
use std::collections::BTreeMap;
use tokio_postgres::types::Type;

/// How much is held back at most, as a restore writes a whole journal in one transaction.
const HELD_BYTES: usize = 2 << 20;

const WRITE: &str = "
WITH appended AS (INSERT INTO {team}.events SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9)),
  removed AS (DELETE FROM {team}.state WHERE key = ANY ($10))
INSERT INTO {team}.state SELECT * FROM unnest($11, $12) ON CONFLICT (key) DO UPDATE SET value = excluded.value";

#[derive(Default)]
pub(super) struct Pending {
    pub events: Vec<(Record, Columns)>,
    pub values: BTreeMap<String, Option<String>>,
    bytes: usize,
}

impl Pending {
    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.bytes += record.body.len() + record.content.as_ref().map_or(0, String::len);
        self.events.push((record.clone(), record.header()?.columns()));
        Ok(())
    }

    pub fn set(&mut self, key: &str, value: Option<&str>) {
        self.bytes += key.len() + value.map_or(0, str::len);
        self.values.insert(key.into(), value.map(String::from));
    }

    pub fn is_full(&self) -> bool {
        self.bytes > HELD_BYTES
    }

    pub fn write(self, session: &Session) -> Result<()> {
        if self.bytes == 0 {
            return Ok(());
        }
        let seqs: Vec<i64> = self.events.iter().map(|(record, _)| record.seq.0 as i64).collect();
        let mut texts: [Vec<Option<&String>>; 8] = Default::default();
        for (Record { hash, body, content, .. }, Columns { at, actor, kind, task, run }) in &self.events {
            let row = [
                Some(at),
                Some(actor),
                Some(kind),
                task.as_ref(),
                run.as_ref(),
                Some(hash),
                Some(body),
                content.as_ref(),
            ];
            texts.iter_mut().zip(row).for_each(|(column, text)| column.push(text));
        }
        let gone = self.values.iter().filter(|(_, value)| value.is_none());
        let gone: Vec<&[u8]> = gone.map(|(key, _)| key.as_bytes()).collect();
        let (keys, values): (Vec<&[u8]>, Vec<&String>) =
            self.values.iter().filter_map(|(key, value)| Some((key.as_bytes(), value.as_ref()?))).unzip();
        let mut parameters: Vec<super::link::Parameter<'_>> = vec![(&seqs, Type::INT8_ARRAY)];
        parameters.extend(texts.iter().map(|column| (column as _, Type::TEXT_ARRAY)));
        parameters.extend([
            (&gone as _, Type::BYTEA_ARRAY),
            (&keys as _, Type::BYTEA_ARRAY),
            (&values as _, Type::TEXT_ARRAY),
        ]);
        session.query(WRITE, &parameters).map(drop)
    }
}
