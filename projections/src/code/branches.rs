//! The branch on which a run's work lands, and what keeps daicho from its work on that.

use crate::kernel::stamp::Stamp;
use crate::kernel::state::{State, Stored};
use crate::work::runs;
use daicho_journal::{Event, Fact, GitId, RunId, Seq, TaskId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    /// The commit that the run starts from.
    pub base: GitId,
    /// The id of the host that does the run's code work, where hosts share the journal.
    pub host: Option<String>,
    /// The event with the checks on `base`.
    pub base_checks: Option<Seq>,
}

impl Stored for Branch {
    const TABLE: &str = "branch";
}

/// The commit that landed last on a branch, under the branch's name.
#[derive(Clone, Serialize, Deserialize)]
struct LastLanded(GitId);

impl Stored for LastLanded {
    const TABLE: &str = "branch-tip";
}

/// A step that failed for a cause that only the operator can remove. Its text is in the event.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hold(pub Stamp);

impl Stored for Hold {
    const TABLE: &str = "code-hold";
}

fn hold_key(run: &RunId, task: Option<&TaskId>) -> String {
    task.map_or(run.to_string(), TaskId::to_string)
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    match &event.fact {
        Fact::BranchStarted { run, branch, base, host } => {
            state.put(run, &Branch { name: branch.clone(), base: base.clone(), host: host.clone(), base_checks: None });
        }
        Fact::ChecksRan { run, task: None, .. } => {
            state.change(run, |branch: &mut Branch| branch.base_checks = Some(event.seq))
        }
        Fact::ChangeLanded { branch, commit: Some(commit), .. } => state.put(branch, &LastLanded(commit.clone())),
        Fact::CodeHeld { run, task } => state.put(hold_key(run, task.as_ref()), &Hold(Stamp::of(event))),
        _ => {}
    }
    match &event.fact {
        Fact::BranchStarted { run, .. } | Fact::ChecksRan { run, task: None, .. } => state.remove::<Hold>(run),
        Fact::WorktreePrepared { task, .. }
        | Fact::ChangeReported { task, .. }
        | Fact::ChecksRan { task: Some(task), .. }
        | Fact::ChangeReturned { task, .. }
        | Fact::ChangeLanded { task, .. } => state.remove::<Hold>(task),
        _ => {}
    }
}

pub fn of_run(state: &State<'_>, run: &RunId) -> Option<Branch> {
    state.get(run)
}

/// The run whose branch `run` starts from, with that branch: the nearest that has one, of those it was queued behind.
pub fn preceding(state: &State<'_>, run: &RunId) -> Option<(RunId, Branch)> {
    let earlier = |id: &RunId| runs::get(state, id)?.after;
    std::iter::successors(earlier(run), earlier).find_map(|id| of_run(state, &id).map(|branch| (id, branch)))
}

pub fn last_landed(state: &State<'_>, branch: &str) -> Option<GitId> {
    state.get(branch).map(|LastLanded(commit)| commit)
}

pub fn hold(state: &State<'_>, run: &RunId, task: Option<&TaskId>) -> Option<Hold> {
    state.get(hold_key(run, task))
}
