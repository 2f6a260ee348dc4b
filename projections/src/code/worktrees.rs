//! What each agent's worktree shows.

use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use daicho_journal::{AgentId, Event, Fact, GitId, ReviewId, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub agent: AgentId,
    pub task: TaskId,
    /// The commit that the work in it starts from.
    pub base: GitId,
    /// The round whose tree it shows, in a reviewer's.
    pub review: Option<ReviewId>,
    /// The event's title is the folder, and its text is what the agent has to know about it.
    pub prepared: Stamp,
}

impl Stored for Worktree {
    const TABLE: &str = "worktree";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::WorktreePrepared { agent, task, base, review } => {
            let (task, base, review) = (task.clone(), base.clone(), review.clone());
            state.put(agent, &Worktree { agent: agent.clone(), task, base, review, prepared: Stamp::of(event) });
        }
        // From here on, what the folder holds is nobody's.
        Fact::WorktreeSaved { agent, .. } => state.remove::<Worktree>(agent),
        _ => {}
    }
}

pub fn of_agent(state: &State<'_>, agent: &AgentId) -> Option<Worktree> {
    state.get(agent)
}

impl Worktree {
    /// Where its agent works, on the host that prepared it.
    pub fn folder(&self, state: &State<'_>) -> Option<String> {
        state.content(self.prepared.seq).title
    }
}
