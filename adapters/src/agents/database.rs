//! The records of a CLI that keeps all its conversations in one SQLite file. Its profile has the queries.

use super::conversation_id::is_id;
use rusqlite::{Connection, OpenFlags, Row, ToSql};
use serde::Deserialize;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The CLI's own writes keep no reader waiting. Only its start and its exit lock the file, briefly.
const LOCK_WAIT: Duration = Duration::from_secs(1);

/// The `conversations.database` key of a profile.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Database {
    /// From the CLI's home.
    file: PathBuf,
    /// Gives a row if conversation `:id` exists.
    exists: String,
    /// Gives the ids of the conversations that were begun in `:folder` at `:since` or later, and hold `:prompt`.
    begun_with: String,
    /// Gives the model of conversation `:id`, for a CLI that resumes with that one whatever it is told.
    fixed_model: Option<String>,
    /// Gives the ids of all the subagents below conversation `:id`.
    subagents: Option<String>,
    /// Gives the finished replies of conversation or subagent `:id` whose `at` is greater than `:after`.
    replies: Option<String>,
}

/// An open database, which cannot be written through this.
pub(super) struct Queries<'a> {
    profile: &'a Database,
    connection: Connection,
}

type Parameters<'a> = [(&'a str, &'a dyn ToSql)];

impl Database {
    pub fn open(&self, home: &Path) -> io::Result<Queries<'_>> {
        let path = home.join(&self.file);
        // Opening a pipe would wait for its writer.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let connection =
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(io::Error::other)?;
        connection.busy_timeout(LOCK_WAIT).map_err(io::Error::other)?;
        Ok(Queries { profile: self, connection })
    }
}

impl Queries<'_> {
    /// A query need not use all of `parameters`.
    fn rows<T>(
        &self,
        query: &str,
        parameters: &Parameters<'_>,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> io::Result<Vec<T>> {
        let run = || {
            let mut statement = self.connection.prepare_cached(query)?;
            for (name, value) in parameters {
                if let Some(index) = statement.parameter_index(name)? {
                    statement.raw_bind_parameter(index, value)?;
                }
            }
            statement.raw_query().mapped(read).collect::<rusqlite::Result<_>>()
        };
        run().map_err(|cause| match cause {
            // Its usual text repeats the whole query.
            rusqlite::Error::SqlInputError { msg, .. } => io::Error::other(msg),
            cause => io::Error::other(cause),
        })
    }

    fn ids(&self, query: &str, parameters: &Parameters<'_>) -> io::Result<Vec<String>> {
        let mut ids: Vec<String> = self.rows(query, parameters, |row| row.get(0))?;
        ids.retain(|id| is_id(id));
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    pub fn has(&self, id: &str) -> io::Result<bool> {
        Ok(!self.rows(&self.profile.exists, &[(":id", &id)], |_| Ok(()))?.is_empty())
    }

    /// `since` is in milliseconds of Unix time.
    pub fn begun_with(&self, prompt: &str, folder: &str, since: i64) -> io::Result<Vec<String>> {
        self.ids(&self.profile.begun_with, &[(":prompt", &prompt), (":folder", &folder), (":since", &since)])
    }

    pub fn fixed_model(&self, id: &str) -> io::Result<Option<String>> {
        let Some(query) = &self.profile.fixed_model else { return Ok(None) };
        Ok(self.rows(query, &[(":id", &id)], |row| row.get(0))?.into_iter().next())
    }

    pub fn subagents(&self, id: &str) -> io::Result<Vec<String>> {
        self.profile.subagents.as_ref().map_or(Ok(Vec::new()), |query| self.ids(query, &[(":id", &id)]))
    }

    pub fn replies<T>(
        &self,
        id: &str,
        after: i64,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> io::Result<Vec<T>> {
        let missing = || io::Error::other("its CLI's profile has no `conversations.database.replies`");
        self.rows(self.profile.replies.as_ref().ok_or_else(missing)?, &[(":id", &id), (":after", &after)], read)
    }
}
