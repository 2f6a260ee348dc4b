//! One connection, on which every call blocks and none blocks for ever.

use super::{Address, connect, tls};
use std::collections::HashMap;
use std::error::Error as _;
use std::future::{Future, poll_fn};
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::{sync::Notify, task::JoinHandle, time::timeout};
use tokio_postgres::error::{DbError, Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Row, SimpleQueryMessage, SimpleQueryRow, Statement};

const FAREWELL: Duration = Duration::from_millis(100);
/// How often a transaction runs a statement before preparing it pays for its round trip.
const USES_BEFORE_PREPARING: usize = 16;

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) enum LinkError {
    /// There is no connection, or there is none any more. A later one may succeed.
    Lost(String),
    /// The TLS handshake failed.
    Tls(String),
    /// Without a state, it is the client that gave up, as when it has no password to give.
    Refused(Option<SqlState>, String),
}

impl From<tokio_postgres::Error> for LinkError {
    fn from(error: tokio_postgres::Error) -> LinkError {
        let Some(refusal) = error.as_db_error() else {
            let cause = error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}"));
            return match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
                Some(io) if io.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) => LinkError::Tls(cause),
                Some(io) if io.kind() != io::ErrorKind::InvalidData => LinkError::Lost(cause),
                _ if error.is_closed() => LinkError::Lost(cause),
                _ => LinkError::Refused(None, cause),
            };
        };
        // Only the first line of the server's answer: its details can quote a row.
        let message = refusal.message().to_owned();
        if ends_session(refusal) {
            LinkError::Lost(message)
        } else {
            LinkError::Refused(Some(refusal.code().clone()), message)
        }
    }
}

/// Other than for a wrong role, password or database, which no retry would fix, or for a full server, which is awaited.
fn ends_session(refusal: &DbError) -> bool {
    matches!(refusal.parsed_severity(), Some(Severity::Fatal | Severity::Panic))
        && !["28", "3D", "42", "53300"].iter().any(|class| refusal.code().code().starts_with(class))
}

fn bounded<T>(
    runtime: &Runtime,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, LinkError> {
    let silence = |_| LinkError::Lost(format!("the server did not answer within {} s", patience.as_secs()));
    Ok(runtime.block_on(async { timeout(patience, work).await }).map_err(silence)??)
}

/// Can be dropped anywhere, even inside another runtime or with a name lookup stuck.
struct RuntimeGuard(Option<Runtime>, Option<JoinHandle<()>>);

impl Drop for RuntimeGuard {
    fn drop(&mut self) {
        let Some(runtime) = self.0.take() else { return };
        // Saying goodbye keeps a complaint out of the server's log.
        if let Some(connection) = self.1.take().filter(|_| Handle::try_current().is_err()) {
            let _ = runtime.block_on(async { timeout(FAREWELL, connection).await });
        }
        runtime.shutdown_background();
    }
}

enum Usage {
    Counted(usize),
    Prepared(Statement),
}

pub(super) struct Link {
    // Fields are dropped in order, and the connection ends once its client has gone.
    client: Client,
    /// Those of the current transaction. Behind a pooler, the next one may run on another of the server's connections.
    statements: HashMap<String, Usage>,
    guard: RuntimeGuard,
    news: Arc<Notify>,
    pub is_listening: bool,
    /// The database's own.
    pub encoding: String,
}

impl Link {
    pub fn open(address: &Address) -> Result<Link, LinkError> {
        let tls = tls::connector(address).map_err(|cause| LinkError::Refused(None, cause))?;
        let runtime = Builder::new_current_thread().enable_all().build();
        let mut guard = RuntimeGuard(None, None);
        let runtime = guard.0.insert(runtime.map_err(|cause| LinkError::Lost(cause.to_string()))?);
        let attempt = |mode| bounded(runtime, address.patience(), address.config().ssl_mode(mode).connect(tls.clone()));
        let (client, mut connection) = connect::log_in(address, attempt)?;
        let encoding = connection.parameter("server_encoding").unwrap_or("UTF8").to_owned();
        let news = Arc::new(Notify::new());
        let notifier = news.clone();
        guard.1 = Some(runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    notifier.notify_one();
                }
            }
            notifier.notify_one();
        }));
        Ok(Link { client, statements: HashMap::new(), guard, news, is_listening: false, encoding })
    }

    fn finish<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, LinkError> {
        bounded(self.guard.0.as_ref().ok_or(LinkError::Lost("the connection is closed".into()))?, patience, work)
    }

    /// Statements without parameters, in one round trip. They may end the transaction.
    pub fn run(&mut self, sql: &str, patience: Duration) -> Result<(), LinkError> {
        self.statements.clear();
        self.finish(patience, self.client.batch_execute(sql))
    }

    /// Like [`Link::run`], and gives the last row of the last statement.
    pub fn run_and_read(&mut self, sql: &str, patience: Duration) -> Result<Option<SimpleQueryRow>, LinkError> {
        self.statements.clear();
        // The last message only says that the statement is complete.
        match self.finish(patience, self.client.simple_query(sql))?.into_iter().nth_back(1) {
            Some(SimpleQueryMessage::Row(row)) => Ok(Some(row)),
            _ => Ok(None),
        }
    }

    pub fn query(&self, sql: &str, parameters: &[Parameter<'_>], patience: Duration) -> Result<Vec<Row>, LinkError> {
        self.finish(patience, self.client.query_typed(sql, parameters))
    }

    /// Like [`Link::query`], but prepares a statement that is used often.
    pub fn query_in_transaction(
        &mut self,
        sql: &str,
        parameters: &[Parameter<'_>],
        patience: Duration,
    ) -> Result<Vec<Row>, LinkError> {
        let statement = match self.statements.entry(sql.into()).or_insert(Usage::Counted(0)) {
            Usage::Counted(uses) if *uses < USES_BEFORE_PREPARING => {
                *uses += 1;
                return self.query(sql, parameters, patience);
            }
            Usage::Counted(_) => {
                let types: Vec<Type> = parameters.iter().map(|(_, kind)| kind.clone()).collect();
                let statement = self.finish(patience, self.client.prepare_typed(sql, &types))?;
                self.statements.insert(sql.into(), Usage::Prepared(statement.clone()));
                statement
            }
            Usage::Prepared(statement) => statement.clone(),
        };
        let values: Vec<_> = parameters.iter().map(|(value, _)| *value).collect();
        self.finish(patience, self.client.query(&statement, &values))
    }

    /// Whether a notification came within `patience`.
    pub fn hears_within(&self, patience: Duration) -> Result<bool, LinkError> {
        let heard = async {
            self.news.notified().await;
            Ok(())
        };
        let has_heard = self.finish(patience, heard).is_ok();
        if self.client.is_closed() { Err(LinkError::Lost("the connection is closed".into())) } else { Ok(has_heard) }
    }
}
