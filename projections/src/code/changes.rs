//! Each task's change, on its way from a worktree to the branch.

use super::checked::Checked;
use crate::kernel::state::{State, Stored};
use crate::work::tasks::Task;
use daicho_journal::{AgentId, Event, Fact, GitId, ReturnCause, Seq, TaskId};
use serde::{Deserialize, Serialize};

/// The snapshot that came with a result. The event's text is the summary of its diff.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reported {
    pub seq: Seq,
    pub result: Seq,
    pub base: GitId,
    pub base_tree: GitId,
    pub tree: GitId,
    pub files: u32,
    /// Whether it changes a protected path. The event's comments name them.
    pub protected: bool,
    /// The event with its checks.
    pub checks: Option<Seq>,
    /// Whether those let it go on to a review.
    pub passed: bool,
}

/// A landing that has been recorded, and may or may not have moved the branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landing {
    pub seq: Seq,
    pub result: Seq,
    pub branch: String,
    pub parent: GitId,
    /// `None` if there is nothing to add to the branch.
    pub commit: Option<GitId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Change {
    /// Whose worktree has the work.
    pub holder: Option<AgentId>,
    /// The event that last prepared a worktree for the work. Its title is the folder.
    pub prepared: Option<Seq>,
    /// The commit that the work starts from and its tree, as last reported or saved. Landing clears it.
    pub work: Option<(GitId, GitId)>,
    /// The branch has moved in a way that the worker has to see.
    pub is_behind: bool,
    pub reported: Option<Reported>,
    /// The result that daicho last gave back.
    pub returned: Option<Seq>,
    /// How often in a row that was for checks that fail on the base too.
    pub excused: u32,
    pub landing: Option<Landing>,
    /// The latest landing that was completed.
    pub landed: Option<Landing>,
}

impl Stored for Change {
    const TABLE: &str = "change";
}

pub(super) fn fold(state: &mut State<'_>, event: &Event) {
    let mut update = |task: &TaskId, step: &dyn Fn(&mut Change)| state.upsert(task, step);
    match &event.fact {
        Fact::WorktreePrepared { agent, task, review: None, .. } => update(task, &|change| {
            (change.holder, change.prepared, change.is_behind) = (Some(agent.clone()), Some(event.seq), false);
        }),
        Fact::WorktreeSaved { agent, task, base, tree } => update(task, &|change| {
            if change.holder.take_if(|holder| holder == agent).is_some() {
                change.work = Some((base.clone(), tree.clone()));
            }
        }),
        Fact::ChangeReported { task, result, base, base_tree, tree, files, protected } => update(task, &|change| {
            change.work = Some((base.clone(), tree.clone()));
            let (base, base_tree, tree) = (base.clone(), base_tree.clone(), tree.clone());
            let (seq, result, files, protected) = (event.seq, *result, *files, *protected);
            change.reported =
                Some(Reported { seq, result, base, base_tree, tree, files, protected, checks: None, passed: false });
        }),
        Fact::ChecksRan { task: Some(task), result, tree, .. } => update(task, &|change| {
            let is_first = |it: &&mut Reported| Some(it.result) == *result && it.tree == *tree && it.checks.is_none();
            if let Some(reported) = change.reported.as_mut().filter(is_first) {
                // What changes nothing cannot have broken anything.
                let passed = reported.files == 0 || Checked::of(event).is_some_and(|checked| checked.passed());
                (reported.checks, reported.passed) = (Some(event.seq), passed);
            }
        }),
        Fact::ChangeReturned { task, result, cause } => update(task, &|change| {
            change.returned = Some(*result);
            change.excused = if *cause == ReturnCause::RedBase { change.excused + 1 } else { 0 };
            change.is_behind |=
                matches!(cause, ReturnCause::Conflict | ReturnCause::MergedChecks | ReturnCause::RedBase);
        }),
        Fact::LandingStarted { task, result, branch, parent, commit, .. } => update(task, &|change| {
            let (branch, parent, commit) = (branch.clone(), parent.clone(), commit.clone());
            change.landing = Some(Landing { seq: event.seq, result: *result, branch, parent, commit });
        }),
        Fact::LandingAbandoned { task } => update(task, &|change| change.landing = None),
        Fact::ChangeLanded { task, .. } => {
            update(task, &|change| (change.landed, change.holder, change.work) = (change.landing.take(), None, None));
        }
        // The operator's word starts the count again.
        Fact::VerdictGiven { task: Some(task), .. } if event.actor.name.is_operator() => {
            state.change(task, |change: &mut Change| change.excused = 0)
        }
        _ => {}
    }
}

pub fn get(state: &State<'_>, task: &TaskId) -> Change {
    state.get(task).unwrap_or_default()
}

impl Change {
    /// The snapshot of the task's latest result.
    pub fn current(&self, task: &Task) -> Option<&Reported> {
        self.reported.as_ref().filter(|reported| Some(reported.result) == task.result)
    }

    /// Whether daicho has given the task's latest result back.
    pub fn is_returned(&self, task: &Task) -> bool {
        self.returned.is_some() && self.returned == task.result
    }

    /// Whether the task's latest result has landed.
    pub fn has_landed(&self, task: &Task) -> bool {
        self.landed.as_ref().is_some_and(|landed| Some(landed.result) == task.result)
    }
}
