//! What each agent has spent on each model. It folds only [`Ledger::KINDS`], so it is cheap to have for any moment.

use super::settings::Prices;
use super::totals::Spend;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, Kind};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct AgentSpend {
    pub spend: Spend,
    /// The conversations whose records could not be read, and have not been since.
    unreadable: BTreeSet<String>,
    /// Some row of a record could not be understood.
    has_skipped: bool,
}

impl AgentSpend {
    pub fn is_partial(&self) -> bool {
        self.has_skipped || !self.unreadable.is_empty()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub(super) agents: BTreeMap<AgentId, AgentSpend>,
    prices: Prices,
}

impl Stored for Ledger {
    const TABLE: &str = "usage-ledger";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    if matches!(event.fact.tag(), Kind::TeamConfigured | Kind::UsageBooked | Kind::UsageUnreadable) {
        state.upsert("", |ledger: &mut Ledger| ledger.note(event));
    }
}

impl Ledger {
    pub const KINDS: &[&str] = &["team.configured", "usage.booked", "usage.unreadable"];

    pub fn of(state: &State<'_>) -> Ledger {
        state.get("").unwrap_or_default()
    }

    pub fn note(&mut self, event: &Event) {
        match &event.fact {
            Fact::TeamConfigured { team } => self.prices = Prices::of(team),
            Fact::UsageBooked { agent, conversation, model, tokens, skipped, .. } => {
                let own = self.agents.entry(agent.clone()).or_default();
                model.iter().for_each(|model| own.spend.add(model, *tokens));
                own.unreadable.remove(conversation);
                own.has_skipped |= *skipped > 0;
            }
            Fact::UsageUnreadable { agent, conversation } => {
                self.agents.entry(agent.clone()).or_default().unreadable.insert(conversation.clone());
            }
            _ => {}
        }
    }

    fn cost(&self, spend: &Spend, is_partial: bool) -> Option<f64> {
        spend.tokens().filter(|_| !is_partial).and_then(|_| spend.cost(&self.prices).ok())
    }

    /// In US dollars. It is unknown if nothing is booked, a record could not be read, or a price is missing.
    pub fn cost_of_agent(&self, agent: &AgentId) -> Option<f64> {
        self.agents.get(agent).and_then(|own| self.cost(&own.spend, own.is_partial()))
    }

    /// The part of that which went to one model, by the name that the records give it.
    pub fn cost_on_model(&self, agent: &AgentId, model: &str) -> Option<f64> {
        let (own, mut spend) = (self.agents.get(agent)?, Spend::default());
        spend.add(model, *own.spend.0.get(model)?);
        self.cost(&spend, own.is_partial())
    }

    /// With whether an agent that uses the model has tokens that are unknown.
    pub(super) fn of_model(&self, model: &str) -> (Spend, bool) {
        let (mut spend, mut is_partial) = (Spend::default(), false);
        for (own, tokens) in self.agents.values().filter_map(|own| Some((own, own.spend.0.get(model)?))) {
            spend.add(model, *tokens);
            is_partial |= own.is_partial();
        }
        (spend, is_partial)
    }
}
