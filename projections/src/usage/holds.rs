//! The budgets that have been reached, and the work that they hold back.

use super::totals::Scope;
use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use crate::kernel::zone::Zone;
use chrono::{NaiveDate, NaiveTime};
use daicho_journal::{Event, Kind, RunId, Seq, TaskId, Team, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Holds {
    pub(crate) open: Vec<(Scope, Stamp)>,
    /// The latest event that lifted a day's hold.
    day_lifted: Seq,
    /// Whether any task or run has a [`Lifted`], which spares other teams the look.
    has_lifted: bool,
}

impl Stored for Holds {
    const TABLE: &str = "budget-holds";
}

/// The latest event that lifted the hold of a task or a run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lifted(Seq);

impl Stored for Lifted {
    const TABLE: &str = "budget-lifted";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    if !matches!(event.fact.tag(), Kind::BudgetReached | Kind::BudgetLifted) {
        return;
    }
    let mut holds = Holds::of(state);
    for scope in Scope::all_of(&event.fact) {
        holds.open.retain(|(other, _)| *other != scope);
        match scope {
            _ if event.fact.tag() == Kind::BudgetReached => holds.open.push((scope, Stamp::of(event))),
            Scope::Day(_) => holds.day_lifted = event.seq,
            _ => {
                holds.has_lifted = true;
                state.put(scope, &Lifted(event.seq));
            }
        }
    }
    state.put("", &holds);
}

fn scopes(task: Option<&TaskId>, runs: &[RunId]) -> impl Iterator<Item = Scope> {
    let runs = runs.iter().cloned().chain(task.map(TaskId::run));
    task.cloned().map(Scope::Task).into_iter().chain(runs.map(Scope::Run))
}

impl Holds {
    pub fn of(state: &State<'_>) -> Holds {
        state.get("").unwrap_or_default()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether no budget has ever been reached.
    pub(crate) fn is_unused(&self) -> bool {
        self.is_empty() && !self.has_lifted && self.day_lifted == Seq::default()
    }

    /// The budget that holds back work on a task or on runs. The day's holds back all work.
    pub fn on(&self, task: Option<&TaskId>, runs: &[RunId]) -> Option<&Scope> {
        let applies = |scope: &&Scope| matches!(scope, Scope::Day(_)) || scopes(task, runs).any(|it| it == **scope);
        self.open.iter().map(|(scope, _)| scope).find(applies)
    }

    /// The latest event that let such work go on.
    pub(crate) fn lifted(&self, state: &State<'_>, task: Option<&TaskId>, runs: &[RunId]) -> Seq {
        let own = scopes(task, runs).filter(|_| self.has_lifted).filter_map(|scope| state.get::<Lifted>(scope));
        own.map(|Lifted(seq)| seq).fold(self.day_lifted, Seq::max)
    }

    /// When the day that is held ends.
    pub(crate) fn deadline(&self, team: impl FnOnce() -> Team) -> Option<Timestamp> {
        let Scope::Day(day) = self.on(None, &[])? else { return None };
        Some(Zone::of(&team()).moment(day.parse::<NaiveDate>().ok()?.succ_opt()?.and_time(NaiveTime::MIN)))
    }
}
