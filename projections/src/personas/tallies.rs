//! What each result has been counted as, so that a late result or a late judgement changes only the difference.

use super::fitness::Mark;
use super::grades::{self, Graded};
use super::registry;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Ending, Event, Fact, Grader, Quality, RunId};
use serde::{Deserialize, Serialize};

/// A result as an evolution counted it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tally {
    pub persona: AgentId,
    pub domain: Option<String>,
    mark: Mark,
    grader: Grader,
    /// It moves trust by itself, and not with the rest of its run, as the trust script was called for it first.
    pub alone: bool,
}

impl Tally {
    pub fn ending(&self) -> Ending {
        self.mark.ending(self.grader)
    }

    pub fn quality(&self) -> Option<Quality> {
        self.mark.quality(self.grader)
    }
}

/// What a result has done to its persona so far. Its key is the result's run and place in the journal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Account {
    pub counted: Option<Tally>,
    /// Whether the trust script has been called for it.
    pub hooked: bool,
    /// How far that call moved trust, if it came before the evolution.
    pub advanced: Option<i8>,
}

impl Stored for Account {
    const TABLE: &str = "result-account";
}

fn key(graded: &Graded) -> String {
    format!("{}/{}", graded.task.run(), graded.order)
}

#[derive(Clone)]
pub(super) struct Entry {
    pub graded: Graded,
    pub account: Account,
    /// Its persona is active, and it has not been counted as it now stands.
    pub is_due: bool,
}

impl Entry {
    /// What it is counted as once an evolution has taken in what is due.
    pub fn tally(&self, grader: Grader) -> Option<Tally> {
        let Graded { persona, domain, mark, .. } = self.graded.clone();
        let now = Tally { persona, domain, mark, grader, alone: self.account.advanced.is_some() };
        if self.is_due { Some(now) } else { self.account.counted.clone() }
    }
}

pub(super) fn of_run(state: &State<'_>, run: &RunId) -> Vec<Entry> {
    let entry = |graded: Graded| {
        let account: Account = state.get(key(&graded)).unwrap_or_default();
        let is_same = |it: &Tally| (&it.persona, &it.domain, it.mark) == (&graded.persona, &graded.domain, graded.mark);
        let is_due = !account.counted.as_ref().is_some_and(is_same) && registry::get(state, &graded.persona).is_some();
        Entry { graded, account, is_due }
    };
    grades::of_run(state, run).into_iter().map(entry).collect()
}

/// The entries of a run as if no evolution had counted any.
pub(super) fn afresh(state: &State<'_>, run: &RunId) -> Vec<Entry> {
    let mut entries = of_run(state, run);
    for entry in &mut entries {
        (entry.account.counted, entry.is_due) = (None, registry::get(state, &entry.graded.persona).is_some());
    }
    entries
}

/// Must run before the event changes the grades.
pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let (entries, grader) = match &event.fact {
        Fact::RunEvolved { run, scoring } => (afresh(state, run), scoring.quality),
        Fact::RunRecounted { run, scoring } => (of_run(state, run), scoring.quality),
        Fact::TrustApplied { task, change } => {
            if let Some(graded) = grades::get(state, task) {
                state
                    .upsert(key(&graded), |account: &mut Account| (account.hooked, account.advanced) = (true, *change));
            }
            return;
        }
        Fact::PersonaAttached { persona, agent, .. } => return hand_over(state, agent, persona),
        _ => return,
    };
    for entry in entries.into_iter().filter(|entry| entry.is_due) {
        state.put(key(&entry.graded), &Account { counted: entry.tally(grader), ..entry.account });
    }
}

fn hand_over(state: &mut State<'_>, from: &AgentId, to: &AgentId) {
    for graded in Vec::from_iter(grades::runs_of(state, from).flat_map(|run| grades::of_run(state, &run))) {
        state.change(key(&graded), |account: &mut Account| {
            account.counted.iter_mut().filter(|it| it.persona == *from).for_each(|it| it.persona = to.clone());
        });
    }
}
