//! Which model each agent ran, for the reports of journals that did not yet credit one.

use daicho_journal::{AgentId, Event, Fact, Purpose, ResetMethod, Seq, Team};
use std::collections::HashMap;

/// A model as scores name it.
pub(super) fn name(cli: Option<&str>, model: Option<&str>) -> String {
    model.map(String::from).or(cli.map(|cli| format!("{cli} (default)"))).unwrap_or("unknown".into())
}

#[derive(Default)]
pub(super) struct Models {
    team: Team,
    /// Where it is not the configured one.
    running: HashMap<AgentId, String>,
    /// A switch that has been asked for, and not yet typed.
    requested: HashMap<AgentId, (Seq, String)>,
}

impl Models {
    pub fn note(&mut self, event: &Event) {
        match &event.fact {
            Fact::TeamConfigured { team } => {
                let program =
                    |team: &Team, name: &AgentId| team.agent(name).map(|it| (it.cli.clone(), it.model.clone()));
                self.running.retain(|name, _| program(&self.team, name) == program(team, name));
                self.team.clone_from(team);
            }
            Fact::AgentLaunched { agent, cli, model, .. } => {
                self.running.insert(agent.clone(), name(Some(cli), model.as_deref()));
            }
            Fact::ResetRequested { agent, method: ResetMethod::Model, model: Some(model), .. } => {
                self.requested.insert(agent.clone(), (event.seq, model.clone()));
            }
            Fact::ResetCancelled { reset, .. } => self.requested.retain(|_, (seq, _)| seq != reset),
            Fact::DeliverySubmitted { agent, purpose: Purpose::Reset, .. } => {
                self.running.extend(self.requested.remove(agent).map(|(_, model)| (agent.clone(), model)));
            }
            _ => {}
        }
    }

    pub fn of(&self, agent: &AgentId) -> String {
        let Some(host) = self.team.host_of(agent) else { return name(None, None) };
        self.running.get(&host.name).cloned().unwrap_or_else(|| name(host.cli.as_deref(), host.model.as_deref()))
    }
}
