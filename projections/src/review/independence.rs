//! Who has worked on a subject, and so neither judges it, chooses who does, nor meets its gates.

use super::rounds::{self, Subject};
use crate::kernel::state::State;
use crate::team::conventions::Conventions;
use crate::team::roster;
use crate::work::{metadata, tasks};
use daicho_journal::{AgentId, Role, Team};

/// Each with the agent whose process did the work.
#[derive(Clone, Debug, Default)]
pub struct Workers(Vec<(AgentId, AgentId)>);

impl Workers {
    pub(crate) fn of(state: &State<'_>, team: &Team, subject: &Subject) -> Workers {
        let authors = Workers(rounds::thread(state, subject).authors);
        let Some(task) = subject.task().and_then(|id| tasks::get(state, &id)) else { return authors };
        let metadata = metadata::get(state, &task.id);
        authors.and(team, metadata.workers.iter().chain(metadata.implementer(team, task.assignee.as_ref())))
    }

    pub(crate) fn and<'a>(mut self, team: &Team, names: impl IntoIterator<Item = &'a AgentId>) -> Workers {
        self.0.extend(names.into_iter().map(|name| (name.clone(), roster::process_of(team, name).clone())));
        self
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &AgentId> {
        self.0.iter().map(|(name, _)| name)
    }

    /// Whether the process of `agent` did any of the work, under whatever name.
    pub(crate) fn ran_in(&self, agent: &AgentId) -> bool {
        self.0.iter().any(|(_, process)| process == agent)
    }

    /// Whether `name`, speaking through `process`, is one of them. Another name of a worker's process counts only in
    /// a team that has a reviewer elsewhere: where one host plays every role, names are all that tells them apart.
    pub(crate) fn include(&self, team: &Team, name: &AgentId, process: &AgentId) -> bool {
        let has_outside_reviewer = || team.with_role(Role::Reviewer).any(|reviewer| !self.ran_in(reviewer));
        self.names().any(|worker| worker == name) || (self.ran_in(process) && has_outside_reviewer())
    }

    pub(crate) fn include_name(&self, team: &Team, name: &AgentId) -> bool {
        self.include(team, name, roster::process_of(team, name))
    }
}

/// The reviewer of a subject's next round when nobody chooses: the one before, else the first of the team's who has
/// not worked on it, else the lead, else the operator.
pub(crate) fn usual_reviewer(state: &State<'_>, team: &Team, subject: &Subject, workers: &Workers) -> AgentId {
    let earlier =
        rounds::latest(state, subject).map(|round| round.reviewer).filter(|name| team.host_of(name).is_some());
    let is_playbook = matches!(subject, Subject::Playbook(_));
    let specialist = is_playbook.then(|| roster::find(team, &Conventions::of(team).playbook_reviewer).ok()).flatten();
    let roles = team.with_role(Role::Reviewer).chain(team.with_role(Role::Lead));
    let mut candidates = earlier.iter().chain(&specialist).chain(roles);
    candidates.find(|name| !workers.include_name(team, name)).cloned().unwrap_or_else(AgentId::operator)
}
