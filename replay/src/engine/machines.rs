//! The machines that share a journal, and which of them drives each agent's pane.
//!
//! Users know them as hosts. These are leases and not events, as an idle team appends nothing. They are timed by the store's clock alone.

use crate::{Engine, Result};
use daicho_journal::{Access, AgentId, Timestamp, Transaction};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Outside the keys of the folded state.
const PREFIX: &str = "!host ";
/// A machine that has not been heard of for this long can lose its agents.
const QUIET: Duration = Duration::from_secs(10);
const FORGOTTEN: Duration = Duration::from_secs(7 * 24 * 3600);
/// After an outage of the store every machine looks quiet, so each gives the others this long to come back.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub id: String,
    pub name: String,
    pub folder: String,
    /// Those whose panes it drives.
    pub agents: Vec<AgentId>,
    /// When its notifier was last heard of. `None` if it has none.
    pub seen: Option<Timestamp>,
    /// Since when it has been heard of without a break.
    since: Timestamp,
}

/// The machines at one moment.
#[derive(Clone, Debug, Default)]
pub struct Machines {
    pub all: Vec<Machine>,
    pub now: Timestamp,
}

impl Machine {
    pub fn new(id: String, name: String, folder: String) -> Machine {
        Machine { id, name, folder, ..Machine::default() }
    }
}

impl Machines {
    pub fn is_quiet(&self, machine: &Machine) -> bool {
        machine.seen.is_none_or(|seen| self.now.since(seen) > QUIET)
    }

    fn is_settled(&self, machine: &Machine) -> bool {
        !self.is_quiet(machine) && self.now.since(machine.since) >= GRACE
    }

    /// The machine that has the agent, unless it has gone quiet.
    pub fn holder(&self, agent: &AgentId) -> Option<&Machine> {
        self.all.iter().find(|machine| machine.agents.contains(agent) && !self.is_quiet(machine))
    }

    /// Whether the machine `id` is responsible for the agent. For one that has no pane anywhere, one machine raises the alarm.
    pub fn falls_to(&self, agent: &AgentId, id: &str) -> bool {
        self.holder(agent)
            .or(self.all.iter().find(|machine| self.is_settled(machine)))
            .is_some_and(|machine| machine.id == id)
    }

    fn renew_lease(&mut self, mut own: Machine, panes: Option<&[AgentId]>) {
        let before = self.all.iter().position(|machine| machine.id == own.id).map(|index| self.all.remove(index));
        own.since = before.filter(|before| !self.is_quiet(before)).map_or(self.now, |before| before.since);
        own.seen = panes.map(|_| self.now);
        let is_free = |agent: &&AgentId| match self.all.iter().find(|machine| machine.agents.contains(agent)) {
            Some(other) => self.is_quiet(other) && self.is_settled(&own),
            None => true,
        };
        own.agents = panes.into_iter().flatten().filter(is_free).cloned().collect();
        self.all.iter_mut().for_each(|other| other.agents.retain(|agent| !own.agents.contains(agent)));
        self.all.push(own);
        self.all.sort_by(|a, b| a.id.cmp(&b.id));
    }
}

impl Engine {
    /// None, unless the store is shared.
    pub fn machines(&self) -> Result<Machines> {
        if !self.is_shared() {
            return Ok(Machines::default());
        }
        let all =
            self.store().values(PREFIX)?.into_iter().filter_map(|(_, machine)| serde_json::from_str(&machine).ok());
        Ok(Machines { all: all.collect(), now: self.store().now()? })
    }

    /// Renews a machine's lease on the agents whose `panes` it has, as far as they are free. `None` gives all up.
    pub fn renew_lease(&self, own: Machine, panes: Option<&[AgentId]>) -> Result<Machines> {
        let transaction = Transaction::begin(self.store(), Access::Write)?;
        let before = self.machines()?;
        let mut machines = before.clone();
        machines.renew_lease(own, panes);
        for machine in machines.all.iter().filter(|machine| !before.all.contains(machine)) {
            self.store()
                .set_value(&format!("{PREFIX}{}", machine.id), serde_json::to_string(machine).ok().as_deref())?;
        }
        for machine in
            machines.all.extract_if(.., |machine| machines.now.since(machine.seen.unwrap_or(machine.since)) > FORGOTTEN)
        {
            self.store().set_value(&format!("{PREFIX}{}", machine.id), None)?;
        }
        self.commit(transaction, None).map(|()| machines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_has_one_host_at_a_time() {
        let (mut machines, agent) = (Machines::default(), [AgentId::operator()]);
        let mut beat = |second: u64, id: &str, panes: &[AgentId]| {
            machines.now = (Timestamp::default().utc() + Duration::from_secs(second)).into();
            machines.renew_lease(Machine::new(id.into(), String::new(), String::new()), Some(panes));
            ["a", "b"].into_iter().filter(|id| machines.falls_to(&agent[0], id)).collect::<String>()
        };
        assert_eq!(beat(0, "a", &[]), "", "the others may only be starting");
        assert_eq!(beat(1, "b", &agent), "b");
        assert_eq!(beat(8, "a", &agent), "b");
        assert_eq!(beat(12, "a", &agent), "a", "b has gone quiet");
        assert_eq!(beat(13, "b", &agent), "a");
        assert_eq!(beat(100, "b", &agent), "", "the store was away, and a may be about to come back");
        assert_eq!(beat(101, "a", &agent), "a");
        assert_eq!(beat(102, "a", &[]), "");
        assert_eq!(beat(103, "b", &agent), "b");
    }
}
