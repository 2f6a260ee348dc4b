//! Tokens and their cost. What is unknown is `null`, and never zero.

use crate::app::view::View;
use crate::output::terminal::{headed_table, lines};
use daicho_journal::{Team, Tokens};
use daicho_projections::State;
use daicho_projections::usage::figures::{dollars, grouped};
use daicho_projections::usage::settings::Prices;
use daicho_projections::usage::summary::{self, Grouping, Summary, Usage};
use daicho_projections::usage::totals::Scope;
use serde::Serialize;
use std::collections::BTreeSet;

const UNKNOWN: &str = "unknown";

#[derive(Serialize)]
pub struct UsageView {
    pub key: String,
    /// Without the cached tokens.
    input: Option<u64>,
    output: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    /// How many of those writes went to the one-hour cache.
    cache_write_1h: Option<u64>,
    /// In US dollars.
    cost: Option<f64>,
    /// If false, more was spent than the counts say, and the cost is unknown.
    complete: bool,
    /// The setting for want of which the cost is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing_price: Option<String>,
}

impl UsageView {
    pub fn new(key: String, usage: &Usage, prices: &Prices) -> UsageView {
        let (tokens, cost) = (usage.spend.tokens(), usage.spend.cost(prices));
        let complete = tokens.is_some() && !usage.is_partial;
        UsageView {
            key,
            input: tokens.map(|it| it.input),
            output: tokens.map(|it| it.output),
            cache_read: tokens.map(|it| it.cache_read),
            cache_write: tokens.map(Tokens::all_cache_writes),
            cache_write_1h: tokens.map(|it| it.cache_write_1h),
            cost: cost.clone().ok().filter(|_| complete),
            complete,
            missing_price: cost.err(),
        }
    }

    /// Of those of `scopes` that an agent in a pane has worked on.
    pub fn list(state: &State<'_>, team: &Team, scopes: &[Scope]) -> Vec<UsageView> {
        let (prices, each) = (Prices::of(team), scopes.iter().zip(summary::of_each(state, team, scopes)));
        let tracked = each.filter(|(_, usage)| usage.is_tracked());
        tracked.map(|(scope, usage)| UsageView::new(scope.id().into(), &usage, &prices)).collect()
    }

    /// The four counts and the cost.
    pub fn cells(&self, unknown: &str) -> [String; 5] {
        let more = if self.complete { "" } else { "+" };
        let count = |count: Option<u64>| count.map_or(unknown.into(), |count| grouped(count) + more);
        let cost = self.cost.map_or(unknown.into(), dollars);
        [count(self.input), count(self.output), count(self.cache_read), count(self.cache_write), cost]
    }

    fn row(&self) -> [String; 6] {
        let [input, output, read, written, cost] = self.cells(UNKNOWN);
        [self.key.clone(), input, output, read, written, cost]
    }

    pub fn table<'a>(heading: &str, rows: impl IntoIterator<Item = &'a UsageView>) -> String {
        let header = [heading, "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"];
        headed_table(header, rows.into_iter().map(UsageView::row))
    }
}

/// What `usage` answers.
#[derive(Serialize)]
#[serde(transparent)]
pub struct UsageTable {
    rows: Vec<UsageView>,
    #[serde(skip)]
    total: UsageView,
    #[serde(skip)]
    by: Grouping,
    /// Why agents' tokens are unknown.
    #[serde(skip)]
    causes: Vec<String>,
}

impl UsageTable {
    pub fn of(state: &State<'_>, team: &Team, by: Grouping, summary: Summary) -> UsageTable {
        let (prices, mut total) = (Prices::of(team), Usage::default());
        for usage in summary.rows.values() {
            total.merge(usage);
            total.is_partial |= !usage.is_tracked();
        }
        let in_panes = team.agents.iter().filter(|agent| agent.cli.is_some());
        let causes = in_panes.filter_map(|it| Some(format!("{}: {}", it.name, summary::why_unknown(state, &it.name)?)));
        UsageTable {
            rows: summary.rows.into_iter().map(|(key, usage)| UsageView::new(key, &usage, &prices)).collect(),
            total: UsageView::new("total".into(), &total, &prices),
            by,
            causes: causes.collect(),
        }
    }
}

impl View for UsageTable {
    fn text(&self) -> String {
        if self.rows.is_empty() {
            return "no tokens are recorded; they are read from the CLIs that `daicho up` launches".into();
        }
        let rows = self.rows.iter().chain((self.rows.len() > 1).then_some(&self.total));
        let table = UsageView::table(&self.by.to_string().to_uppercase(), rows);
        let is_partial = self.rows.iter().chain([&self.total]).any(|row| !row.complete && row.input.is_some());
        let legend = is_partial.then(|| "+ marks a count that leaves out tokens which could not be read".to_owned());
        let missing = BTreeSet::from_iter(self.rows.iter().filter_map(|row| row.missing_price.as_ref()));
        let missing = missing.into_iter().map(|setting| format!("for the cost, add `{setting}` to daicho.yaml"));
        let causes = self.causes.iter().map(|cause| format!("unknown for {cause}"));
        lines([table].into_iter().chain(legend).chain(causes).chain(missing))
    }
}
