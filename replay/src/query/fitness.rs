//! Replays the events that fitness depends on, and skips the others unread.

use crate::{Engine, Result};
use daicho_journal::{Access, Filter, Record, Seq, Transaction};
use daicho_projections::personas::fitness_replay::{self, FitnessReplay};
use std::ops::ControlFlow;

impl Engine {
    /// What is known of personas and their results as of `until` or the head. It needs no stored state.
    pub fn fitness_replay(&self, until: Option<Seq>) -> Result<FitnessReplay> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let (mut fitness_replay, mut outcome) = (FitnessReplay::default(), Ok(()));
        self.store().scan(&Filter { kinds: fitness_replay::KINDS, ..Filter::default() }, &mut |record, _| {
            if until.is_some_and(|until| record.seq > until) {
                return ControlFlow::Break(());
            }
            outcome = Record { content: None, ..record }.event().map(|event| fitness_replay.note(&event));
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(outcome.map(|()| fitness_replay)?)
    }
}
