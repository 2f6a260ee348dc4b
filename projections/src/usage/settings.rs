//! The `prices` and `budgets` sections of the configuration.

use daicho_journal::{Decimal, Team, Tokens};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The section was checked when it was recorded.
fn section<T: DeserializeOwned + Default>(team: &Team, name: &str) -> T {
    team.settings.get(name).and_then(|section| T::deserialize(section).ok()).unwrap_or_default()
}

/// US dollars for a million tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Decimal,
    pub output: Decimal,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<Decimal>,
    /// Without it, `cache_write` applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_1h: Option<Decimal>,
}

/// By model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prices(pub BTreeMap<String, Price>);

impl Prices {
    pub const SECTION: &str = "prices";

    pub fn of(team: &Team) -> Prices {
        section(team, Prices::SECTION)
    }

    /// In millionths of a dollar. The error is the setting that is missing.
    pub(super) fn microdollars(&self, model: &str, tokens: Tokens) -> Result<f64, String> {
        let price = self.0.get(model).ok_or_else(|| format!("prices.{model}"))?;
        let parts = [
            (tokens.input, Some(price.input), "input"),
            (tokens.output, Some(price.output), "output"),
            (tokens.cache_read, price.cache_read, "cache_read"),
            (tokens.cache_write, price.cache_write, "cache_write"),
            (tokens.cache_write_1h, price.cache_write_1h.or(price.cache_write), "cache_write"),
        ];
        let cost = |(count, rate, key): (u64, Option<Decimal>, &str)| {
            rate.map(|rate| count as f64 * rate.get()).ok_or_else(|| format!("prices.{model}.{key}"))
        };
        parts.into_iter().filter(|(count, ..)| *count > 0).map(cost).sum()
    }
}

/// With both limits, the first that is reached counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<Decimal>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budgets {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Budget>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Budget>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<Budget>,
}

impl Budgets {
    pub const SECTION: &str = "budgets";

    pub fn of(team: &Team) -> Budgets {
        section(team, Budgets::SECTION)
    }

    /// Those that are set, by key.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, Budget)> {
        [("task", self.task), ("run", self.run), ("day", self.day)].into_iter().filter_map(|(key, it)| Some((key, it?)))
    }

    pub fn counts_dollars(&self) -> bool {
        self.all().any(|(_, budget)| budget.usd.is_some())
    }
}
