//! Whether a task, a run or a day has used its budget up.

use super::figures::{dollars, grouped};
use super::holds::Holds;
use super::settings::{Budget, Budgets, Prices};
use super::totals::{self, Scope, Spend};
use crate::kernel::phrases::Phrases;
use crate::kernel::state::State;
use crate::kernel::zone::Zone;
use crate::team::roster;
use crate::work::tasks::Task;
use crate::work::{runs, tasks};
use daicho_journal::{Fact, TaskId, Team, Timestamp};
use std::fmt::Display;

/// Why a budget lets no more work go out.
#[derive(Debug, PartialEq)]
pub(crate) enum Excess {
    Tokens {
        spent: u64,
        limit: u64,
    },
    Dollars {
        spent: f64,
        limit: f64,
    },
    /// Dollars cannot be counted without this setting.
    Unpriced(String),
}

pub(crate) struct Limits<'a> {
    state: &'a State<'a>,
    budgets: Budgets,
    prices: Prices,
}

impl<'a> Limits<'a> {
    pub fn of(state: &'a State<'a>, team: &Team) -> Limits<'a> {
        Limits { state, budgets: Budgets::of(team), prices: Prices::of(team) }
    }

    fn budget(&self, scope: &Scope) -> Option<Budget> {
        match scope {
            Scope::Task(_) => self.budgets.task,
            Scope::Run(_) => self.budgets.run,
            Scope::Day(_) => self.budgets.day,
        }
    }

    /// A task's earlier attempts count too, or a redo would be a way round its budget.
    fn spend(&self, scope: &Scope) -> Spend {
        let mut spend = totals::of(self.state, scope);
        if let Scope::Task(id) = scope
            && let Some(task) = tasks::get(self.state, id)
        {
            let earlier = std::iter::successors(task.redo_of, |id: &TaskId| tasks::get(self.state, id)?.redo_of);
            earlier.take(task.attempt as usize).for_each(|id| spend.merge(&totals::of(self.state, &Scope::Task(id))));
        }
        spend
    }

    /// With `more` spent on top of what is booked.
    fn excess_with(&self, scope: &Scope, more: &Spend) -> Option<Excess> {
        let Budget { tokens, usd } = self.budget(scope)?;
        let mut spend = self.spend(scope);
        spend.merge(more);
        let spent = spend.tokens().unwrap_or_default().uncached();
        if let Some(limit) = tokens.filter(|limit| spent >= *limit) {
            return Some(Excess::Tokens { spent, limit });
        }
        let limit = usd?.get();
        match spend.cost(&self.prices) {
            Ok(spent) => (spent >= limit).then_some(Excess::Dollars { spent, limit }),
            Err(setting) => Some(Excess::Unpriced(setting)),
        }
    }

    pub fn excess(&self, scope: &Scope) -> Option<Excess> {
        self.excess_with(scope, &Spend::default())
    }

    /// Whether it is a day, or one of the runs and tasks that [`Limits::exceeded`] looks at.
    pub fn is_open(&self, scope: &Scope) -> bool {
        let is_live = |task: Task| task.status.is_live() && !task.run_has_ended(self.state);
        match scope {
            Scope::Day(_) => true,
            Scope::Run(run) => runs::is_open(self.state, run) || tasks::walk_open(self.state, run).any(is_live),
            Scope::Task(id) => tasks::get(self.state, id).is_some_and(is_live),
        }
    }

    /// Of today and of the open runs and tasks, those that have used their budget up.
    pub fn exceeded(&self, today: String) -> Vec<(Scope, Excess)> {
        if self.budgets == Budgets::default() {
            return Vec::new();
        }
        let live = Vec::from_iter(tasks::open(self.state).into_iter().filter(|task| task.status.is_live()));
        let mut runs = Vec::from_iter(runs::open(self.state).into_iter().map(|run| run.id));
        runs.extend(live.iter().map(|task| task.id.run()));
        runs.sort();
        runs.dedup();
        let work =
            Vec::from_iter(runs.into_iter().map(Scope::Run).chain(live.into_iter().map(|task| Scope::Task(task.id))));
        self.state.read_ahead(|reads| work.iter().for_each(|scope| reads.get::<totals::Total>(scope)));
        [Scope::Day(today)].into_iter().chain(work).filter_map(|it| Some((it.clone(), self.excess(&it)?))).collect()
    }
}

/// Whether these bookings would use up a budget that is not used up yet.
pub fn would_be_reached(state: &State<'_>, team: &Team, bookings: &[Fact]) -> bool {
    let limits = Limits::of(state, team);
    let added = |scope: &Scope| {
        let mut more = Spend::default();
        for fact in bookings.iter().filter(|fact| Scope::all_of(fact).contains(scope)) {
            if let Fact::UsageBooked { model: Some(model), tokens, .. } = fact {
                more.add(model, *tokens);
            }
        }
        more
    };
    let is_crossed =
        |scope: Scope| limits.excess(&scope).is_none() && limits.excess_with(&scope, &added(&scope)).is_some();
    bookings.iter().flat_map(Scope::all_of).any(is_crossed)
}

/// When a hold ends by the clock alone.
pub fn next_deadline(state: &State<'_>) -> Option<Timestamp> {
    Holds::of(state).deadline(|| roster::team(state))
}

pub(crate) fn today(team: &Team, now: Timestamp) -> String {
    totals::day_of(&Zone::of(team), now)
}

/// What is held and how to go on, in the team's language.
pub(crate) fn describe(state: &State<'_>, team: &Team, phrases: Phrases, scope: &Scope) -> String {
    let say = |phrase: &str, values: &[(&str, &dyn Display)]| phrases.say(&team.language, phrase, values);
    let phrase = |stem: &str| format!("{stem}-{}", scope.kind());
    let what = say(&phrase("budget-of"), &[("id", &scope.id())]);
    let (spent, limit, key) = match Limits::of(state, team).excess(scope) {
        Some(Excess::Tokens { spent, limit }) => {
            (grouped(spent), say("budget-tokens", &[("count", &grouped(limit))]), "tokens")
        }
        Some(Excess::Dollars { spent, limit }) => (dollars(spent), dollars(limit), "usd"),
        Some(Excess::Unpriced(setting)) => return say("budget-unpriced", &[("what", &what), ("setting", &setting)]),
        None => return what,
    };
    let (setting, otherwise) =
        (format!("budgets.{}.{key}", scope.kind()), say(&phrase("budget-or"), &[("id", &scope.id())]));
    let values: [(&str, &dyn Display); 5] =
        [("what", &what), ("spent", &spent), ("limit", &limit), ("setting", &setting), ("otherwise", &otherwise)];
    say("budget-reached", &values)
}
