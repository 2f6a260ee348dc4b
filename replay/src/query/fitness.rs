//! Replays the events that fitness and scores depend on, and skips the others unread.

use crate::{Engine, Result};
use daicho_journal::{Access, Event, Filter, Record, Seq, Transaction};
use daicho_projections::personas::fitness_replay::{self, FitnessReplay};
use daicho_projections::personas::scores::{self, Scores};
use std::ops::ControlFlow;

fn up_to(until: Option<Seq>, kinds: &'static [&'static str]) -> Filter {
    Filter { kinds, before: until.map(|until| Seq(until.0.saturating_add(1))), ..Filter::default() }
}

impl Engine {
    /// Visits events without their content. Returns the one at which the visitor stopped, if it did.
    fn scan_facts(&self, filter: &Filter, mut visit: impl FnMut(&Event) -> ControlFlow<()>) -> Result<Option<Seq>> {
        let mut outcome = Ok(None);
        self.store().scan(filter, &mut |record, _| {
            let event = Record { content: None, ..record }.event();
            outcome = event.map(|event| visit(&event).is_break().then_some(event.seq));
            if matches!(outcome, Ok(None)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(outcome?)
    }

    /// What is known of personas and their results as of `until` or the head. It needs no stored state.
    pub fn fitness_replay(&self, until: Option<Seq>) -> Result<FitnessReplay> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let mut replay = FitnessReplay::default();
        self.scan_facts(&up_to(until, fitness_replay::KINDS), |event| {
            replay.note(event);
            ControlFlow::Continue(())
        })?;
        Ok(replay)
    }

    /// How results and approvals had fared as of `until` or the head. It needs no stored state.
    pub fn scores(&self, until: Option<Seq>) -> Result<Scores> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let mut scores = Scores::default();
        let first_credit = self.scan_facts(&up_to(until, scores::EARLY_KINDS), |event| {
            scores.note(event);
            if scores.is_credited() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if first_credit.is_some() {
            self.scan_facts(&Filter { after: first_credit, ..up_to(until, scores::KINDS) }, |event| {
                scores.note(event);
                ControlFlow::Continue(())
            })?;
        }
        Ok(scores)
    }
}
