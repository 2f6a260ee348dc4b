//! What each task, run and day has taken.

use super::settings::Prices;
use crate::kernel::state::{State, Stored};
use crate::kernel::zone::Zone;
use daicho_journal::{Event, Fact, RunId, TaskId, Timestamp, Tokens};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// Tokens by model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend(pub(super) BTreeMap<String, Tokens>);

impl Spend {
    pub(super) fn add(&mut self, model: &str, tokens: Tokens) {
        *self.0.entry(model.into()).or_default() += tokens;
    }

    pub(super) fn merge(&mut self, other: &Spend) {
        other.0.iter().for_each(|(model, tokens)| self.add(model, *tokens));
    }

    /// `None` if nothing has been booked.
    pub fn tokens(&self) -> Option<Tokens> {
        self.0.values().copied().reduce(|mut sum, more| {
            sum += more;
            sum
        })
    }

    /// In US dollars. The error is the first price that is missing, as its setting.
    pub fn cost(&self, prices: &Prices) -> Result<f64, String> {
        let parts = self.0.iter().map(|(model, tokens)| prices.microdollars(model, *tokens));
        // Rounding drops the error of binary fractions, which would otherwise decide at a budget's very limit.
        parts.sum::<Result<f64, String>>().map(|sum| (sum * 1e3).round() / 1e9)
    }
}

/// What a budget is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Task(TaskId),
    Run(RunId),
    /// A date in the team's zone.
    Day(String),
}

pub fn day_of(zone: &Zone, moment: Timestamp) -> String {
    zone.local(moment).date_naive().to_string()
}

impl Scope {
    /// The key of its budget.
    pub fn kind(&self) -> &'static str {
        match self {
            Scope::Task(_) => "task",
            Scope::Run(_) => "run",
            Scope::Day(_) => "day",
        }
    }

    pub fn id(&self) -> &str {
        match self {
            Scope::Task(task) => task.as_str(),
            Scope::Run(run) => run.as_str(),
            Scope::Day(day) => day,
        }
    }

    /// Those that a booking adds to, or the one whose budget an event is about.
    pub fn all_of(fact: &Fact) -> Vec<Scope> {
        let (task, run, day) = match fact {
            Fact::UsageBooked { task, run, day, .. } => (task, run, Some(day)),
            Fact::BudgetReached { task, run, day } | Fact::BudgetLifted { task, run, day } => (task, run, day.as_ref()),
            _ => return Vec::new(),
        };
        let all = [task.clone().map(Scope::Task), run.clone().map(Scope::Run), day.cloned().map(Scope::Day)];
        all.into_iter().flatten().collect()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind(), self.id())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Total(pub String, pub Spend);

impl Stored for Total {
    const TABLE: &str = "usage-total";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let Fact::UsageBooked { model: Some(model), tokens, .. } = &event.fact else { return };
    for scope in Scope::all_of(&event.fact) {
        let mut spend = of(state, &scope);
        spend.add(model, *tokens);
        state.put(&scope, &Total(scope.id().into(), spend));
    }
}

pub(super) fn of(state: &State<'_>, scope: &Scope) -> Spend {
    state.get(scope).map(|Total(_, spend)| spend).unwrap_or_default()
}
