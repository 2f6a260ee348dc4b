//! What was spent: from the stored totals where those can answer, and else from the bookings alone.

use crate::{Engine, Result};
use daicho_journal::{Access, Filter, Record, Seq, Transaction};
use daicho_projections::team::roster;
use daicho_projections::usage::ledger::Ledger;
use daicho_projections::usage::summary::{Grouping, Selection, Summary};
use std::ops::ControlFlow;

impl Engine {
    pub fn usage(&self, by: Grouping, selection: &Selection) -> Result<Summary> {
        if *selection == Selection::default() {
            return self.read(|state, _| Summary::whole(state, &roster::team(state), by));
        }
        let (mut summary, head) = self.read(|state, head| {
            (Summary::without_bookings(state, &roster::team(state), by, selection.clone()), head)
        })?;
        let (before, run, kinds) = (Some(head.next()), selection.run.clone(), &["usage.booked"]);
        let filter = Filter { before, run, kinds, newest_first: true, ..Filter::default() };
        let (_snapshot, mut outcome) = (Transaction::begin(self.store(), Access::Read)?, Ok(()));
        self.store().scan(&filter, &mut |record, _| match (Record { content: None, ..record }).event() {
            // Tokens are booked after they are spent. The day to spare is for hosts whose clocks differ.
            Ok(event) if selection.since.is_some_and(|since| since.since(event.at).as_secs() > 86_400) => {
                ControlFlow::Break(())
            }
            Ok(event) => {
                summary.note(&event.fact);
                ControlFlow::Continue(())
            }
            Err(cause) => {
                outcome = Err(cause);
                ControlFlow::Break(())
            }
        })?;
        Ok(outcome.map(|()| summary)?)
    }

    /// What each agent and model had cost as of `until` or the head, under the prices of that moment.
    pub fn ledger(&self, until: Option<Seq>) -> Result<Ledger> {
        let Some(until) = until else { return self.read(|state, _| Ledger::of(state)) };
        let (_snapshot, mut ledger) = (Transaction::begin(self.store(), Access::Read)?, Ledger::default());
        let filter = Filter { before: Some(until.next()), kinds: Ledger::KINDS, ..Filter::default() };
        self.store().each(&filter, |record| record.event().map(|event| ledger.note(&event)))?;
        Ok(ledger)
    }
}
