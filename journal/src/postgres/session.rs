//! A connection that is made when needed and made again when lost, but never inside a transaction.

use super::Address;
use super::link::{Link, LinkError, Parameter};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::time::Duration;
use tokio_postgres::{Row, SimpleQueryRow, error::SqlState};

const SCHEMA_VERSION: i32 = 1;
/// How long the server may take over an ordinary statement.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct Session {
    address: Address,
    pub schema: String,
    /// The hash of the first event, if the journal has to be a certain one.
    origin: Option<String>,
    link: RefCell<Option<Link>>,
    pub in_transaction: Cell<bool>,
}

impl Session {
    pub fn new(address: Address, origin: Option<String>) -> Session {
        Session {
            schema: address.schema(),
            address,
            origin,
            link: RefCell::default(),
            in_transaction: Cell::new(false),
        }
    }

    pub fn failure(&self, cause: impl ToString) -> Error {
        Error::Server { place: self.address.to_string(), cause: cause.to_string() }
    }

    pub fn error(&self, error: LinkError) -> Error {
        match (error, self.address.exposed_password_file()) {
            (LinkError::Lost(cause), _) => Error::Unreachable { place: self.address.to_string(), cause },
            (LinkError::Refused(None | Some(SqlState::INVALID_PASSWORD), cause), Some(file)) => {
                self.failure(format!("{cause}; {} is ignored until only its owner can read it", file.display()))
            }
            (LinkError::Refused(_, cause) | LinkError::Tls(cause), _) => self.failure(cause),
        }
    }

    /// A connection, and whether the team has its tables.
    pub fn connect(&self) -> Result<(Link, bool)> {
        let link = Link::open(&self.address).map_err(|error| self.error(error))?;
        self.require_target(&link)?;
        let sql = format!("SELECT version, (SELECT hash FROM {0}.events WHERE seq = 1) FROM {0}.about", self.schema);
        let about = match link.query(&sql, &[], PATIENCE) {
            Err(LinkError::Refused(Some(SqlState::UNDEFINED_TABLE | SqlState::INVALID_SCHEMA_NAME), _)) => None,
            rows => rows.map_err(|error| self.error(error))?.pop(),
        };
        let version = about.as_ref().and_then(|about| about.try_get::<_, i32>(0).ok());
        let origin = about.and_then(|about| about.try_get::<_, String>(1).ok());
        if let Some(version) = version.filter(|version| *version != SCHEMA_VERSION) {
            return Err(Error::Newer(format!("{} has schema {version}", self.address)));
        }
        if self.origin.is_some() && origin != self.origin {
            let found = if origin.is_some() { "another journal" } else { "no journal" };
            return Err(self.failure(format!("it holds {found}, not the one that this workspace has joined")));
        }
        Ok((link, version.is_some()))
    }

    /// Fails unless the server is of the kind that `target_session_attrs` asks for.
    fn require_target(&self, link: &Link) -> Result<()> {
        let target = self.address.get("target_session_attrs").unwrap_or("any");
        let (condition, found) = match target {
            "read-write" => ("current_setting('transaction_read_only') = 'off'", "the session is read-only"),
            "read-only" => ("current_setting('transaction_read_only') = 'on'", "the session is not read-only"),
            "primary" => ("NOT pg_is_in_recovery()", "the server is a standby"),
            "standby" => ("pg_is_in_recovery()", "the server is not a standby"),
            _ => return Ok(()),
        };
        let rows =
            link.query(&format!("SELECT 1 WHERE {condition}"), &[], PATIENCE).map_err(|error| self.error(error))?;
        if rows.is_empty() {
            Err(self.failure(format!("{found}, but target_session_attrs is {target}")))
        } else {
            Ok(())
        }
    }

    /// Fails if the database would convert a text, which can change the bytes that were hashed. SQL_ASCII converts nothing.
    pub fn require_exact_texts(&self, encoding: &str) -> Result<()> {
        if ["UTF8", "SQL_ASCII"].contains(&encoding) {
            return Ok(());
        }
        Err(self.failure(format!(
            "the database's encoding is {encoding}, which cannot hold every text unchanged; \
             keep the journal in a database made with ENCODING 'UTF8' (`export` and `restore` move one)"
        )))
    }

    pub fn disconnect(&self) {
        self.link.take();
    }

    pub fn with_link<T>(&self, work: impl Fn(&mut Link) -> std::result::Result<T, LinkError>) -> Result<T> {
        let mut held = self.link.borrow_mut();
        if let Some(link) = held.as_mut() {
            match work(link) {
                Err(LinkError::Lost(cause)) => {
                    *held = None;
                    if self.in_transaction.get() {
                        return Err(self.error(LinkError::Lost(cause)));
                    }
                }
                outcome => return outcome.map_err(|error| self.error(error)),
            }
        }
        if self.in_transaction.get() {
            return Err(self.error(LinkError::Lost("the connection was lost".into())));
        }
        let outcome = work(held.insert(self.connect()?.0));
        held.take_if(|_| matches!(outcome, Err(LinkError::Lost(_))));
        outcome.map_err(|error| self.error(error))
    }

    /// `{team}` in `sql` stands for the team's schema.
    pub fn spell(&self, sql: &str) -> String {
        sql.replace("{team}", &self.schema)
    }

    pub fn run(&self, sql: &str, patience: Duration) -> Result<()> {
        let sql = self.spell(sql);
        self.with_link(|link| link.run(&sql, patience))
    }

    pub fn run_and_read(&self, sql: &str, patience: Duration) -> Result<Option<SimpleQueryRow>> {
        let sql = self.spell(sql);
        self.with_link(|link| link.run_and_read(&sql, patience))
    }

    pub fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>> {
        let sql = self.spell(sql);
        if self.in_transaction.get() {
            self.with_link(|link| link.query_in_transaction(&sql, parameters, PATIENCE))
        } else {
            self.with_link(|link| link.query(&sql, parameters, PATIENCE))
        }
    }
}
