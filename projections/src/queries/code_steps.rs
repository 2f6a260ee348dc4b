//! What daicho itself has to do next about code. All of it is derived, so any process can take it up at any time.

use super::read_ahead;
use crate::code::settings::{self, CodeSettings, is_verified};
use crate::code::{branches, changes, worktrees};
use crate::kernel::stamp::Origin;
use crate::kernel::state::State;
use crate::review::rounds::{self, Progress};
use crate::rules;
use crate::work::tasks::{self, Status, Task};
use crate::work::{queues, runs};
use daicho_journal::{AgentId, Fact, GitId, ReviewId, Role, RunId, TaskId, Team};
use std::collections::BTreeSet;

/// What an agent's worktree is to show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Showing {
    pub agent: AgentId,
    pub task: TaskId,
    pub review: Option<ReviewId>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CodeStep {
    StartBranch(RunId),
    /// For a result that was reported in a file.
    Snapshot(TaskId),
    Prepare(Showing),
    Land(TaskId),
    CheckBase(RunId),
    Check(TaskId),
}

impl CodeStep {
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            CodeStep::StartBranch(_) | CodeStep::CheckBase(_) => None,
            CodeStep::Snapshot(task)
            | CodeStep::Land(task)
            | CodeStep::Check(task)
            | CodeStep::Prepare(Showing { task, .. }) => Some(task),
        }
    }

    pub fn run(&self) -> RunId {
        match self {
            CodeStep::StartBranch(run) | CodeStep::CheckBase(run) => run.clone(),
            _ => self.task().map_or_else(RunId::adhoc, TaskId::run),
        }
    }

    /// What it does, to follow "has yet to".
    pub fn describe(&self) -> String {
        match self {
            CodeStep::StartBranch(run) => format!("start the branch of {run}"),
            CodeStep::Snapshot(task) => format!("take the snapshot of {task}"),
            CodeStep::Prepare(Showing { agent, task, .. }) => format!("prepare {agent}'s worktree for {task}"),
            CodeStep::Land(task) => format!("land {task}"),
            CodeStep::CheckBase(run) => format!("run the checks on the base of {run}"),
            CodeStep::Check(task) => format!("run the checks on {task}"),
        }
    }
}

/// The task in an agent's hands, or else the change that a reviewer has to judge. No worktree is taken from under work.
pub fn showing(state: &State<'_>, team: &Team, agent: &AgentId) -> Option<Showing> {
    if !team.settings.contains_key(CodeSettings::SECTION) {
        return None;
    }
    let is_in_hand = |task: &Task| {
        task.released && matches!(task.status, Status::Assigned | Status::InProgress) && is_verified(state, team, task)
    };
    let present = worktrees::of_agent(state, agent).map(|worktree| worktree.task);
    let held =
        queues::line(state, agent).into_iter().filter(is_in_hand).min_by_key(|task| Some(&task.id) != present.as_ref());
    let judged = || {
        team.agent(agent).filter(|agent| agent.role == Role::Reviewer)?;
        let is_own = |round: &rounds::Round| {
            round.reviewer == *agent && round.progress == Progress::Active && round.revision.tree.is_some()
        };
        rounds::in_line(state)
            .into_iter()
            .filter(is_own)
            .find_map(|round| Some((round.subject.task()?, Some(round.id))))
    };
    held.map(|task| (task.id, None)).or_else(judged).map(|(task, review)| Showing {
        agent: agent.clone(),
        task,
        review,
    })
}

impl Showing {
    pub fn is_prepared(&self, state: &State<'_>) -> bool {
        let is_there =
            worktrees::of_agent(state, &self.agent).is_some_and(|it| it.task == self.task && it.review == self.review);
        let change = changes::get(state, &self.task);
        is_there && (self.review.is_some() || (change.holder.as_ref() == Some(&self.agent) && !change.is_behind))
    }
}

/// Whether an agent must not be woken yet, as its worktree is about to change under it.
pub fn awaits_worktree(state: &State<'_>, team: &Team, agent: &AgentId) -> bool {
    showing(state, team, agent).is_some_and(|showing| !showing.is_prepared(state))
}

/// Whether the rules would let a task land, given a merged tree that passes.
pub fn may_land(state: &State<'_>, team: &Team, task: &Task) -> bool {
    let Some(result) = task.result else { return false };
    let (task, any) = (task.id.clone(), GitId::null);
    let fact = Fact::LandingStarted {
        task,
        result,
        branch: String::new(),
        parent: any(),
        parent_tree: any(),
        commit: None,
        tree: any(),
        patch: None,
    };
    rules::refusals_of_step(state, team, &AgentId::system(), fact).is_empty()
}

/// The step that a reported task waits for.
pub fn of_report(state: &State<'_>, team: &Team, task: &Task) -> Option<CodeStep> {
    if task.status != Status::InReview || task.result.is_none() || !is_verified(state, team, task) {
        return None;
    }
    let (change, id) = (changes::get(state, &task.id), task.id.clone());
    match change.current(task) {
        _ if change.landing.is_some() => Some(CodeStep::Land(id)),
        None => (!change.is_returned(task)).then_some(CodeStep::Snapshot(id)),
        Some(reported) if reported.checks.is_none() => (!change.is_returned(task)).then_some(CodeStep::Check(id)),
        Some(_) => may_land(state, team, task).then_some(CodeStep::Land(id)),
    }
}

/// What each worktree is to show now, whether or not it does.
pub fn all_showing(state: &State<'_>, team: &Team) -> Vec<Showing> {
    let holders = tasks::open(state).into_iter().filter_map(|task| task.assignee);
    let agents: BTreeSet<AgentId> = holders.chain(team.with_role(Role::Reviewer).cloned()).collect();
    agents.iter().filter_map(|agent| showing(state, team, agent)).collect()
}

/// Every step that can be taken now. Within one kind, the oldest comes first.
pub fn due(state: &State<'_>, team: &Team) -> Vec<CodeStep> {
    let Some(versions) = settings::versions(state).filter(|_| team.settings.contains_key(CodeSettings::SECTION)) else {
        return Vec::new();
    };
    read_ahead::open_work(state);
    let mut open = tasks::open(state);
    open.retain(|task| task.status.is_live() && is_verified(state, team, task));
    open.sort_by_key(|task| task.changed.seq);
    let requested = runs::active(state)
        .into_iter()
        .filter(|run| run.opened.seq > versions.since && run.opened.origin != Origin::Import);
    let runs: BTreeSet<RunId> = requested.map(|run| run.id).chain(open.iter().map(|task| task.id.run())).collect();
    let of_run = |run: RunId| match branches::of_run(state, &run) {
        None => Some(CodeStep::StartBranch(run)),
        Some(branch) => branch.base_checks.is_none().then_some(CodeStep::CheckBase(run)),
    };
    let unprepared =
        all_showing(state, team).into_iter().filter(|showing| !showing.is_prepared(state)).map(CodeStep::Prepare);
    let of_tasks = open.iter().filter_map(|task| of_report(state, team, task)).chain(unprepared);
    let mut steps: Vec<CodeStep> = runs
        .into_iter()
        .filter_map(of_run)
        .chain(of_tasks.filter(|step| branches::of_run(state, &step.run()).is_some()))
        .collect();
    steps.sort_by_key(|step| match step {
        CodeStep::StartBranch(_) => 0,
        CodeStep::Snapshot(_) => 1,
        CodeStep::Prepare(_) => 2,
        // One that was interrupted is finished before any other starts.
        CodeStep::Land(task) => 4 - u8::from(changes::get(state, task).landing.is_some()),
        CodeStep::CheckBase(_) => 5,
        CodeStep::Check(_) => 6,
    });
    steps
}
