//! A connection that is made when needed and made again when lost, but never inside a transaction.

use super::Address;
use super::link::{Link, LinkError, Parameter};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::time::Duration;
use tokio_postgres::{Row, error::SqlState};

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
        let mut link = Link::open(&self.address).map_err(|error| self.error(error))?;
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

    pub fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>> {
        let sql = self.spell(sql);
        self.with_link(|link| link.query(&sql, parameters, PATIENCE))
    }
}
