//! The `prices` and `budgets` sections of `daicho.yaml`.

use super::bad;
use crate::Result;
use daicho_journal::Team;
use daicho_projections::usage::settings::{Budget, Budgets, Prices};

/// The journal holds no larger number.
const MOST_TOKENS: u64 = (1 << 53) - 1;
const HIGHEST_PRICE: f64 = 1e9;

fn check_prices(prices: &Prices) -> Result<()> {
    for (model, it) in &prices.0 {
        let rates = [
            ("input", Some(it.input)),
            ("output", Some(it.output)),
            ("cache_read", it.cache_read),
            ("cache_write", it.cache_write),
            ("cache_write_1h", it.cache_write_1h),
        ];
        if let Some((key, _)) =
            rates.iter().find(|(_, it)| it.is_some_and(|it| !(0.0..=HIGHEST_PRICE).contains(&it.get())))
        {
            return Err(bad(format!(
                "`prices.{model}.{key}` must be from 0 to {HIGHEST_PRICE}, in US dollars for a million tokens"
            )));
        }
    }
    Ok(())
}

fn check_budget(key: &str, Budget { tokens, usd }: Budget) -> Result<()> {
    if tokens.is_none() && usd.is_none() {
        Err(bad(format!("`budgets.{key}` needs `tokens` or `usd`, as in `{key}: {{tokens: 5000000}}`")))
    } else if tokens.is_some_and(|tokens| !(1..=MOST_TOKENS).contains(&tokens)) {
        Err(bad(format!("`budgets.{key}.tokens` must be from 1 to {MOST_TOKENS}; for no limit, leave it out")))
    } else if usd.is_some_and(|usd| usd.get() <= 0.0) {
        Err(bad(format!("`budgets.{key}.usd` must be above 0; for no limit, leave it out")))
    } else {
        Ok(())
    }
}

/// An agent that names no model is checked when its tokens are read.
fn require_prices(team: &Team, prices: &Prices) -> Result<()> {
    let in_panes = team.agents.iter().filter(|agent| agent.cli.is_some());
    let mut models = in_panes.filter_map(|agent| Some((&agent.name, agent.model.as_ref()?)));
    let lack = match models.find(|(_, model)| !prices.0.contains_key(*model)) {
        Some((agent, model)) => format!("{agent}'s model {model:?} has no price"),
        None if prices.0.is_empty() => "no model has a price".into(),
        None => return Ok(()),
    };
    Err(bad(format!(
        "a budget in `usd` cannot be enforced, as {lack}; add it under `prices`, or give the budget in `tokens`"
    )))
}

/// Checks the sections and gives them to the team.
pub(super) fn add(team: &mut Team, prices: Prices, budgets: Budgets) -> Result<()> {
    check_prices(&prices)?;
    budgets.all().try_for_each(|(key, budget)| check_budget(key, budget))?;
    if budgets.counts_dollars() {
        require_prices(team, &prices)?;
    }
    if prices != Prices::default() {
        team.settings.insert(Prices::SECTION.into(), serde_json::json!(prices));
    }
    if budgets != Budgets::default() {
        team.settings.insert(Budgets::SECTION.into(), serde_json::json!(budgets));
    }
    Ok(())
}
