//! What an agent has done lately, and what it could take up.

use crate::kernel::state::State;
use crate::messaging::inbox::{self, Inbox};
use crate::rules;
use crate::work::tasks::{self, Task};
use crate::work::{queues, readiness};
use daicho_journal::{AgentId, Fact, TaskId, Team};

/// Whether an agent has sent any message since it was last given a task or a message.
pub fn has_spoken_since_asked(state: &State<'_>, agent: &AgentId) -> bool {
    let asked = inbox::get(state, agent)
        .map(|inbox| inbox.arrived.seq)
        .max(queues::shown(state, agent).map(|task| task.created));
    let kept = state.scan::<Inbox>("").into_iter().flat_map(|inbox| [inbox.unread, inbox.read].concat());
    kept.filter(|seq| Some(*seq) > asked)
        .filter_map(|seq| inbox::message(state, seq))
        .any(|message| message.from == *agent)
}

/// The oldest task that nobody has and that `agent` would be allowed to claim.
pub fn free_task(state: &State<'_>, team: &Team, agent: &AgentId) -> Option<TaskId> {
    let is_free = |task: &Task| {
        task.assignee.is_none()
            && readiness::is_ready(state, team, task)
            && rules::refusals_of_step(state, team, agent, Fact::TaskClaimed { task: task.id.clone() }).is_empty()
    };
    readiness::takes_free_tasks(team, agent).then(|| tasks::open(state).into_iter().find(is_free))?.map(|task| task.id)
}
