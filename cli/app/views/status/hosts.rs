//! The machines that run a team's agents.

use crate::output::{terminal::list, times};
use daicho_journal::{AgentId, Timestamp};
use daicho_replay::{Machine, Machines};
use serde::Serialize;

#[derive(Serialize)]
pub struct HostView {
    name: String,
    folder: String,
    agents: Vec<AgentId>,
    seen: Option<Timestamp>,
    quiet: bool,
    #[serde(skip)]
    state: String,
}

impl HostView {
    pub fn list(machines: &Machines) -> Vec<HostView> {
        let view = |machine: &Machine| {
            let (quiet, Machine { name, folder, agents, seen, .. }) = (machines.is_quiet(machine), machine.clone());
            let state = match seen {
                None => "no notifier".into(),
                Some(seen) if quiet => format!("quiet for {}", times::span(seen, machines.now)),
                Some(_) => "live".into(),
            };
            HostView { name, folder, agents, seen, quiet, state }
        };
        machines.all.iter().map(view).collect()
    }

    pub fn row(&self) -> [String; 4] {
        [self.name.clone(), self.folder.clone(), self.state.clone(), list(&self.agents)]
    }

    /// A line for the operator, if the host has left its agents unattended.
    pub fn alarm(&self) -> Option<String> {
        let HostView { name, state, agents, .. } = self;
        (self.quiet && !agents.is_empty())
            .then(|| format!("{name} has been {state}, so nobody wakes {}; there, run: daicho up", list(agents)))
    }
}
