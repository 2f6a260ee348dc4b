//! Rules that keep work within its budgets. They have no setting, as a team without budgets never meets them.

use crate::kernel::transition::Transition;
use crate::kernel::violation::Violation;
use crate::usage::budgets::{self, Excess, Limits};
use crate::usage::holds::Holds;
use crate::usage::settings::{Budgets, Prices};
use daicho_journal::Fact;

const RULE: &str = "budget";

/// A task that is assigned waits in line instead.
pub(super) fn claim_is_within_budget(t: &Transition<'_>) -> Vec<Violation> {
    let Fact::TaskClaimed { task } = t.fact() else { return Vec::new() };
    let violation = Holds::of(t.state).on(Some(task), &[]).map(|scope| {
        let message = format!("no work is handed out, as {scope} has reached its budget");
        Violation::new(RULE, message, "the operator has been told; stop until you are woken").on_task(task)
    });
    Vec::from_iter(violation)
}

/// Under a budget in dollars, no agent is switched to a model without a price, and no price in use is left out.
pub(super) fn dollars_can_be_counted(t: &Transition<'_>) -> Vec<Violation> {
    let missing = match t.fact() {
        Fact::ResetRequested { model: Some(model), .. } if Budgets::of(t.team).counts_dollars() => {
            (!Prices::of(t.team).0.contains_key(model)).then(|| format!("prices.{model}"))
        }
        Fact::TeamConfigured { team }
            if (Budgets::of(team), Prices::of(team)) != (Budgets::of(t.team), Prices::of(t.team)) =>
        {
            let exceeded = Limits::of(t.state, team).exceeded(budgets::today(team, t.event.at));
            exceeded
                .into_iter()
                .find_map(|(_, it)| if let Excess::Unpriced(setting) = it { Some(setting) } else { None })
        }
        _ => None,
    };
    Vec::from_iter(missing.map(|setting| {
        let hint = "the operator can add it to daicho.yaml, or give the budget in `tokens`";
        Violation::new(RULE, format!("a budget in `usd` cannot be enforced without `{setting}`"), hint)
    }))
}
