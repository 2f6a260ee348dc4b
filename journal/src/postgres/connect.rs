//! Logging in: with or without TLS in the order that `sslmode` gives, and with patience for a full server.

use super::Address;
use super::link::LinkError;
use crate::store::LOCK_PATIENCE;
use std::time::{Duration, Instant};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
/// Each try makes the server start a process.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Calls `attempt` until it gives a connection, or fails for good.
pub(super) fn log_in<T>(address: &Address, attempt: impl Fn(SslMode) -> Result<T, LinkError>) -> Result<T, LinkError> {
    let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        match negotiate(address, &attempt) {
            Err(LinkError::Refused(Some(SqlState::TOO_MANY_CONNECTIONS), cause)) => {
                if began.elapsed() > LOCK_PATIENCE {
                    let waited = LOCK_PATIENCE.as_secs();
                    return Err(LinkError::Lost(format!("no connection became free within {waited} s: {cause}")));
                }
                std::thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause * 2);
            }
            outcome => return outcome,
        }
    }
}

fn negotiate<T>(address: &Address, attempt: impl Fn(SslMode) -> Result<T, LinkError>) -> Result<T, LinkError> {
    let (first, second) = match address.ssl_mode() {
        "disable" => (SslMode::Disable, None),
        "allow" => (SslMode::Disable, Some(SslMode::Prefer)),
        "prefer" => (SslMode::Prefer, Some(SslMode::Disable)),
        _ => (SslMode::Require, None),
    };
    match (attempt(first), second) {
        // `pg_hba.conf` can admit one kind of connection and not the other.
        (Err(LinkError::Refused(Some(SqlState::INVALID_AUTHORIZATION_SPECIFICATION), earlier)), Some(second)) => {
            attempt(second).map_err(|error| match error {
                LinkError::Refused(state, cause) if cause != earlier => {
                    LinkError::Refused(state, format!("{earlier}; then: {cause}"))
                }
                error => error,
            })
        }
        // libpq would go on in plain text. But rustls speaks less than OpenSSL, so libpq may not have failed here.
        (Err(LinkError::Tls(cause)), Some(_)) => {
            Err(LinkError::Tls(format!("{cause}; sslmode=disable does without TLS")))
        }
        (Err(LinkError::Refused(None, cause)), None)
            if address.ssl_mode() == "require" && address.get("sslmode").is_none() =>
        {
            let default = "a server on another machine needs TLS, unless `sslmode` is prefer or disable";
            Err(LinkError::Refused(None, format!("{cause} ({default})")))
        }
        (outcome, _) => outcome,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machine_without_tls_is_never_tried_in_plain_text() {
        let address = Address::parse("postgres://db.example.org/db").unwrap();
        let outcome = log_in::<()>(&address, |mode| {
            assert_eq!(mode, SslMode::Require);
            Err(LinkError::Refused(None, "server does not support TLS".into()))
        });
        assert!(matches!(outcome, Err(LinkError::Refused(_, cause)) if cause.contains("unless `sslmode` is prefer")));
    }
}
