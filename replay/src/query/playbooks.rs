//! The latest round of each playbook. It is read from the events, as the state forgets a playbook that is archived.

use crate::{Engine, Result};
use daicho_journal::{Access, AgentId, Fact, Filter, Seq, Transaction, Verdict};
use serde::Serialize;
use std::collections::HashSet;
use std::ops::ControlFlow;

#[derive(Serialize)]
pub struct PlaybookRound {
    pub path: String,
    pub round: u32,
    pub reviewer: AgentId,
    /// `None` if the round has none.
    pub verdict: Option<Verdict>,
}

impl Engine {
    /// Of the last `most` playbooks that were sent for review or judged after event `after`, the oldest first.
    pub fn playbook_rounds(&self, after: Option<Seq>, most: usize) -> Result<Vec<PlaybookRound>> {
        let _snapshot = Transaction::begin(self.store(), Access::Read)?;
        let kinds = &["playbook.submitted", "playbook.judged", "playbook.moved"];
        let (mut rounds, mut seen, mut outcome) = (Vec::new(), HashSet::new(), Ok(()));
        self.store().scan(&Filter { after, newest_first: true, kinds, ..Filter::default() }, &mut |record, _| {
            outcome = record.event().map(|event| {
                let (path, round, reviewer, verdict) = match event.fact {
                    Fact::PlaybookSubmitted { playbook, round, reviewer, .. } => (playbook, round, reviewer, None),
                    Fact::PlaybookJudged { playbook, round, verdict, .. } => {
                        (playbook, round, event.actor.name, Some(verdict))
                    }
                    Fact::PlaybookMoved { from, .. } => return seen.extend([from]),
                    _ => return,
                };
                rounds.extend(seen.insert(path.clone()).then_some(PlaybookRound { path, round, reviewer, verdict }));
            });
            if outcome.is_ok() && rounds.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome?;
        rounds.reverse();
        Ok(rounds)
    }
}
