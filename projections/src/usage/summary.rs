//! Tokens by agent, task, run, model or day, and whether they are all that was spent.

use super::ledger::Ledger;
use super::meters::{Gap, Meter};
use super::totals::{self, Scope, Spend, Total, day_of};
use crate::kernel::state::State;
use crate::kernel::zone::Zone;
use daicho_journal::{AgentId, Fact, RunId, Team, Timestamp, unknown_word};
use std::collections::{BTreeMap, BTreeSet};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// The key of the tokens that were spent with no task or run in hand. No id has this form.
const NO_KEY: &str = "(none)";

#[derive(Clone, Copy, Debug, PartialEq, Display, IntoStaticStr, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str, parse_err_ty = String, parse_err_fn = unknown_word::<Self>)]
pub enum Grouping {
    Agent,
    Task,
    Run,
    Model,
    Day,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub spend: Spend,
    /// More was spent than is booked.
    pub is_partial: bool,
}

impl Usage {
    pub fn merge(&mut self, other: &Usage) {
        self.spend.merge(&other.spend);
        self.is_partial |= other.is_partial;
    }

    /// Whether there is anything to say.
    pub fn is_tracked(&self) -> bool {
        *self != Usage::default()
    }
}

/// Which tokens count. The default is all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub run: Option<RunId>,
    pub since: Option<Timestamp>,
}

impl Selection {
    fn includes(&self, run: &Option<RunId>, at: Timestamp) -> bool {
        (self.run.is_none() || self.run == *run) && self.since.is_none_or(|since| at >= since)
    }
}

fn open_gaps(state: &State<'_>) -> Vec<Gap> {
    state.scan::<Meter>("").iter().flat_map(Meter::open_gaps).collect()
}

/// Of one run, or of all.
fn gaps(state: &State<'_>, run: Option<&RunId>) -> Vec<Gap> {
    let mut gaps = open_gaps(state);
    gaps.retain(|gap| run.is_none() || gap.credit.run.as_ref() == run);
    gaps.extend(state.scan(run.map(|run| format!("{run} ")).unwrap_or_default()));
    gaps
}

/// Of each task, run, or day that has not ended.
pub fn of_each(state: &State<'_>, team: &Team, scopes: &[Scope]) -> Vec<Usage> {
    let run_of = |scope: &Scope| match scope {
        Scope::Task(task) => Some(task.run()),
        Scope::Run(run) => Some(run.clone()),
        Scope::Day(_) => None,
    };
    let runs = BTreeSet::from_iter(scopes.iter().filter_map(run_of));
    state.read_ahead(|reads| {
        scopes.iter().for_each(|scope| reads.get::<Total>(scope));
        runs.iter().for_each(|run| reads.scan::<Gap>(format_args!("{run} ")));
    });
    let (open, closed) = (open_gaps(state), runs.iter().flat_map(|run| state.scan::<Gap>(format_args!("{run} "))));
    let credits = Vec::from_iter(open.iter().map(|gap| gap.credit.clone()).chain(closed.map(|gap| gap.credit)));
    let partial_runs = BTreeSet::from_iter(credits.iter().filter_map(|credit| credit.run.as_ref()));
    let partial_tasks = BTreeSet::from_iter(credits.iter().filter_map(|credit| credit.task.as_ref()));
    let is_partial = |scope: &Scope| match scope {
        Scope::Task(task) => partial_tasks.contains(task),
        Scope::Run(run) => partial_runs.contains(run),
        Scope::Day(day) => {
            let latest = state.scan::<Meter>("").into_iter().filter_map(|meter| meter.latest_gap);
            latest.chain(open.iter().map(|gap| gap.at)).any(|at| day_of(&Zone::of(team), at) == *day)
        }
    };
    scopes.iter().map(|scope| Usage { spend: totals::of(state, scope), is_partial: is_partial(scope) }).collect()
}

/// Why some or all of an agent's tokens are unknown now, if there is a cause to name.
pub fn why_unknown(state: &State<'_>, agent: &AgentId) -> Option<String> {
    let Some(meter) = Meter::of(state, agent).filter(Meter::was_launched) else {
        return Some("daicho has not launched its CLI".into());
    };
    match meter.conversations.iter().rev().find_map(|it| it.unreadable) {
        Some(seq) => state.content(seq).text,
        None => meter.current.is_none().then(|| "its conversation is not known".into()),
    }
}

pub struct Summary {
    by: Grouping,
    selection: Selection,
    pub rows: BTreeMap<String, Usage>,
}

impl Summary {
    /// The bookings have to be given to [`Summary::note`].
    pub fn without_bookings(state: &State<'_>, team: &Team, by: Grouping, selection: Selection) -> Summary {
        let (mut summary, zone) = (Summary { by, selection: selection.clone(), rows: BTreeMap::new() }, Zone::of(team));
        for Gap { agent, credit, at } in gaps(state, selection.run.as_ref()) {
            let key = match by {
                _ if !selection.includes(&credit.run, at) => continue,
                Grouping::Agent => Some(agent.to_string()),
                Grouping::Task => credit.task.map(|task| task.to_string()),
                Grouping::Run => credit.run.map(|run| run.to_string()),
                Grouping::Model => None,
                Grouping::Day => Some(day_of(&zone, at)),
            };
            summary.row(key.as_deref()).is_partial = true;
        }
        summary
    }

    /// Of everything, from the stored totals.
    pub fn whole(state: &State<'_>, team: &Team, by: Grouping) -> Summary {
        let (mut summary, ledger) =
            (Summary::without_bookings(state, team, by, Selection::default()), Ledger::of(state));
        let mut all = Spend::default();
        ledger.agents.values().for_each(|own| all.merge(&own.spend));
        match by {
            Grouping::Agent => {
                for agent in team.agents.iter().filter(|agent| Meter::of(state, &agent.name).is_some()) {
                    summary.row(Some(agent.name.as_str()));
                }
                for (agent, own) in &ledger.agents {
                    let usage = Usage { spend: own.spend.clone(), is_partial: own.is_partial() };
                    summary.row(Some(agent.as_str())).merge(&usage);
                }
            }
            Grouping::Model => {
                for model in all.0.keys() {
                    let (spend, is_partial) = ledger.of_model(model);
                    summary.row(Some(model)).merge(&Usage { spend, is_partial });
                }
            }
            Grouping::Task | Grouping::Run | Grouping::Day => {
                for Total(id, spend) in state.scan(format_args!("{by} ")) {
                    for (model, tokens) in &spend.0 {
                        all.0.entry(model.clone()).and_modify(|rest| *rest = rest.beyond(*tokens));
                    }
                    summary.rows.entry(id).or_default().spend = spend;
                }
                for (model, rest) in all.0.iter().filter(|(_, rest)| !rest.is_zero()) {
                    summary.row(None).spend.add(model, *rest);
                }
            }
        }
        summary
    }

    fn row(&mut self, key: Option<&str>) -> &mut Usage {
        self.rows.entry(key.unwrap_or(NO_KEY).into()).or_default()
    }

    pub fn note(&mut self, fact: &Fact) {
        let Fact::UsageBooked { agent, model: Some(model), task, run, day, spent_at, tokens, .. } = fact else {
            return;
        };
        let key = match self.by {
            _ if !self.selection.includes(run, *spent_at) => return,
            Grouping::Agent => Some(agent.as_str()),
            Grouping::Task => task.as_ref().map(|task| task.as_str()),
            Grouping::Run => run.as_ref().map(|run| run.as_str()),
            Grouping::Model => Some(model.as_str()),
            Grouping::Day => Some(day.as_str()),
        };
        self.row(key).spend.add(model, *tokens);
    }
}
