//! Finding out whether a commit went through, when the connection was lost before the server could say.

use crate::{Engine, Error, Result};
use daicho_journal::Error::{InDoubt, Unreachable};
use daicho_journal::{Access, Head, Transaction};
use std::time::{Duration, Instant};

/// How long a server is given to come back.
const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(200);

impl Engine {
    /// The write lock is taken first, as the lost transaction may still be under way.
    fn has_stored(&self, last: &Head) -> daicho_journal::Result<bool> {
        let _turn = Transaction::begin(self.store(), Access::Write)?;
        Ok(self.store().record(last.seq)?.is_some_and(|record| record.hash == last.hash))
    }

    /// Commits a transaction whose last event, if it has any, is `last`. Its hash covers the command's key.
    pub(crate) fn commit(&self, transaction: Transaction<'_>, last: Option<&Head>) -> Result<()> {
        let (place, cause, last) = match (transaction.commit(), last) {
            (Err(InDoubt { place, cause, .. }), Some(last)) => (place, cause, last),
            (Err(InDoubt { place, cause, .. }), None) => return Err(Unreachable { place, cause }.into()),
            (outcome, _) => return Ok(outcome?),
        };
        let began = Instant::now();
        loop {
            match self.has_stored(last) {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(Error::NotStored { place, cause }),
                Err(Unreachable { .. }) if began.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
                Err(_) => return Err(InDoubt { place, cause, key: None }.into()),
            }
        }
    }
}
