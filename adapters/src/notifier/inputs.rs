//! What the journal says of every agent's pane, derived once for each head and shared by all tasks.

use super::{Shared, locked};
use crate::Result;
use crate::workspace::next_deadline;
use daicho_journal::{AgentId, Seq, Team, Timestamp};
use daicho_projections::delivery::DeliveryInputs;
use daicho_projections::team::roster;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct TeamInputs {
    pub head: Seq,
    pub team: Team,
    /// When the next default of a question is due, or a day over its budget ends.
    pub deadline: Option<Timestamp>,
    pub agents: Vec<DeliveryInputs>,
}

impl TeamInputs {
    pub fn of(&self, agent: &AgentId) -> Option<&DeliveryInputs> {
        self.agents.iter().find(|inputs| inputs.agent == *agent)
    }
}

impl Shared {
    /// As of the journal's head.
    pub(super) fn inputs(&self) -> Result<Arc<TeamInputs>> {
        let workspace = locked(&self.workspace);
        let mut known = locked(&self.inputs);
        if workspace.engine.head()? != known.head {
            *known = Arc::new(workspace.engine.read(|state, head| {
                let team = roster::team(state);
                TeamInputs { head, deadline: next_deadline(state), agents: DeliveryInputs::all(state, &team), team }
            })?);
        }
        Ok(known.clone())
    }
}
