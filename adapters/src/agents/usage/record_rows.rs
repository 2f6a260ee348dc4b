//! One conversation's replies in its CLI's database, with its subagents'. A position is the time of the last reply read.

use super::reader::{Replies, is_plausible, model_name};
use super::record::{MAIN, Record};
use crate::agents::records::Conversations;
use chrono::DateTime;
use daicho_journal::{ReadPositions, Tokens};
use daicho_projections::usage::decisions::{Outstanding, Spent};
use rusqlite::Row;
use std::io;

pub(super) struct RecordRows {
    id: String,
    read: ReadPositions,
    /// What the last look found, and `read_on` has not taken yet.
    pending: Vec<(String, Reply)>,
    has_tokens: bool,
}

struct Reply {
    /// In milliseconds of Unix time.
    at: i64,
    model: Option<String>,
    /// `None` if the counts cannot be understood.
    tokens: Option<Tokens>,
}

fn tokens(row: &Row<'_>) -> Option<Tokens> {
    let count = |column| u64::try_from(row.get::<_, i64>(column).ok()?).ok();
    let tokens = Tokens {
        input: count("input")?,
        output: count("output")?,
        cache_read: count("cache_read")?,
        cache_write: count("cache_write")?,
        cache_write_1h: 0,
    };
    is_plausible(tokens).then_some(tokens)
}

impl RecordRows {
    pub fn new(id: &str) -> RecordRows {
        RecordRows { id: id.into(), read: ReadPositions::new(), pending: Vec::new(), has_tokens: false }
    }

    /// The replies beyond the positions, each with the name of its position.
    fn unread(&self, profile: &Conversations, booked: &ReadPositions) -> io::Result<Vec<(String, Reply)>> {
        let database = profile.open_database()?;
        if !database.has(&self.id)? {
            return Err(io::ErrorKind::NotFound.into());
        }
        let subagents = database.subagents(&self.id)?;
        let subagents = subagents.iter().filter(|id| **id != self.id).map(|id| (id.as_str(), id));
        let mut unread = Vec::new();
        for (name, id) in [(MAIN, &self.id)].into_iter().chain(subagents) {
            let position = self.read.get(name).max(booked.get(name));
            let after = position.map_or(0, |at| i64::try_from(*at).unwrap_or(i64::MAX));
            let read =
                |row: &Row<'_>| Ok(Reply { at: row.get("at")?, model: row.get("model").ok(), tokens: tokens(row) });
            // A query that ignored `:after` would otherwise have its replies booked at every look.
            let replies = database.replies(id, after, read)?.into_iter().filter(|reply| reply.at > after);
            unread.extend(replies.map(|reply| (name.to_owned(), reply)));
        }
        Ok(unread)
    }
}

impl Record for RecordRows {
    fn has_grown(&mut self, profile: &Conversations, booked: &ReadPositions) -> io::Result<bool> {
        self.pending = self.unread(profile, booked)?;
        Ok(!self.pending.is_empty())
    }

    /// Each reply has one row, so the positions say all that there is to know.
    fn catch_up(&mut self, _: &Conversations, _: &ReadPositions, _: &mut Replies) -> io::Result<()> {
        Ok(())
    }

    fn read_on(
        &mut self,
        _: &Conversations,
        _: &ReadPositions,
        _: &mut Replies,
        found: &mut Outstanding,
    ) -> io::Result<()> {
        for (name, Reply { at, model, tokens }) in std::mem::take(&mut self.pending) {
            let position = self.read.entry(name.clone()).or_default();
            *position = at.unsigned_abs().max(*position);
            found.read.insert(name, *position);
            match tokens {
                None => found.skipped = found.skipped.saturating_add(1),
                Some(tokens) if tokens.is_zero() => {}
                Some(tokens) => {
                    self.has_tokens = true;
                    let at = DateTime::from_timestamp_millis(at).map(Into::into);
                    found.replies.push(Spent { at, model: model_name(model), tokens });
                }
            }
        }
        Ok(())
    }

    fn has_tokens(&self) -> bool {
        self.has_tokens
    }
}
