//! Takes the steps that are due, until none is.

use super::{Code, Lane};
use crate::workspace::config::Catalog;
use crate::{Error, Result, Workspace};
use daicho_journal::{Actor, Event, ReturnCause, TaskId};
use daicho_projections::code::{self, branches, changes};
use daicho_projections::queries::code_steps::{self, CodeStep};
use daicho_projections::team::roster;
use daicho_projections::work::tasks::{self, Task};
use daicho_projections::{ErrorCode, Rejection};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// One call takes a step this often at most. A landing needs two, and two more each time that someone moves its branch.
const MOST_TRIES: u32 = 20;
/// With fewer free bytes, a disk counts as full.
const FULL_BELOW: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct Synced {
    pub events: Vec<Event>,
    /// Why steps have to wait, as for a branch that is checked out, or for another host.
    pub waiting: Vec<String>,
    pub failures: Vec<String>,
}

fn code_of(error: &Error) -> Option<ErrorCode> {
    let Error::Engine(daicho_replay::Error::Rejected(Rejection::Invalid { code, .. })) = error else { return None };
    Some(*code)
}

impl Code<'_> {
    fn task(&self, id: &TaskId) -> Result<Task> {
        Ok(self.read(|state| tasks::find(state, id.as_str(), None))??)
    }

    /// A file cannot say that no change was needed, so a result without one goes back.
    fn take_snapshot(&self, id: &TaskId) -> Result<()> {
        let task = self.task(id)?;
        let worker = self.read(|state| changes::get(state, id).holder)?.or(task.assignee.clone());
        let folder = worker
            .as_ref()
            .map(|agent| Ok::<_, Error>(self.folder_in(&Code::top_of(&self.home()?, Some(agent)))))
            .transpose()?;
        let empty = (ReturnCause::Empty, folder.unwrap_or_default().display().to_string());
        let snapshot = match self.snapshot(&task) {
            Err(error) if code_of(&error) == Some(ErrorCode::NoWorktree) => Err(empty),
            Err(error) if code_of(&error) == Some(ErrorCode::IncompleteChange) => {
                Err((ReturnCause::Incomplete, error.to_string()))
            }
            taken => Some(taken?).filter(|snapshot| snapshot.files > 0).ok_or(empty),
        };
        self.record(|ctx| {
            let is_due = |now: &Task| {
                now.result == task.result
                    && code_steps::of_report(&ctx.state, &ctx.team, now) == Some(CodeStep::Snapshot(id.clone()))
            };
            match (tasks::get(&ctx.state, id).filter(is_due).and_then(|now| now.result), snapshot) {
                (Some(result), Ok(snapshot)) => code::report_change(ctx, id, result, snapshot),
                (Some(result), Err((cause, detail))) => code::return_change(ctx, id, result, cause, &detail),
                (None, _) => {}
            }
            Ok(())
        })
    }

    /// The checks need not notice conflict marks, so those are looked for first.
    fn check_report(&self, id: &TaskId) -> Result<()> {
        let Some(reported) = self.read(|state| changes::get(state, id).reported)? else { return Ok(()) };
        self.keep(&reported.base_tree, &reported.tree)?;
        let marked = self.git.unresolved(&reported.base_tree, &reported.tree)?;
        if marked.is_empty() {
            return self.check(&id.run(), Some((id, reported.result)), &reported.base, &reported.tree);
        }
        self.record(|ctx| {
            let is_due = |now: Task| {
                now.result == Some(reported.result)
                    && code_steps::of_report(&ctx.state, &ctx.team, &now) == Some(CodeStep::Check(id.clone()))
            };
            if tasks::get(&ctx.state, id).is_some_and(is_due) {
                code::return_change(ctx, id, reported.result, ReturnCause::Conflict, &marked.join("\n"));
            }
            Ok(())
        })
    }

    /// git does not always say why it could not write.
    fn name_full_disk(&self, error: Error) -> Error {
        let is_full = |folder: &PathBuf| {
            rustix::fs::statvfs(folder)
                .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < FULL_BELOW)
        };
        match (error, super::home::known(self.workspace).into_iter().chain([self.objects.clone()]).find(is_full)) {
            (Error::Io { cause, .. }, Some(path)) => {
                Error::Io { path, cause: io::Error::other(format!("the disk is full: {cause}")) }
            }
            (error, _) => error,
        }
    }

    fn take(&self, step: &CodeStep) -> Result<()> {
        self.require_own(&step.run())?;
        match step {
            CodeStep::StartBranch(run) => {
                let start = self.start_of(run)?;
                self.record(|ctx| {
                    if branches::of_run(&ctx.state, run).is_none() {
                        self.start_branch(ctx, run, &start);
                    }
                    Ok(())
                })
            }
            CodeStep::Snapshot(task) => self.take_snapshot(task),
            CodeStep::Prepare(showing) => self.prepare(showing),
            CodeStep::Land(task) => self.land(task),
            CodeStep::CheckBase(run) => {
                let branch = self.branch_of(run)?;
                self.tip(&branch)?;
                self.check(run, None, &branch.base, &self.git.tree_of(&branch.base)?)
            }
            CodeStep::Check(id) => self.check_report(id),
        }
    }
}

/// The steps that the journal calls for, and those for worktrees that have been deleted.
fn due(workspace: &Workspace) -> Result<Vec<CodeStep>> {
    let (mut steps, prepared) = workspace.engine.read(|state, _| {
        let team = roster::team(state);
        let mut prepared = code_steps::all_showing(state, &team);
        prepared.retain(|showing| showing.is_prepared(state));
        (code_steps::due(state, &team), prepared)
    })?;
    steps.splice(
        ..0,
        prepared
            .into_iter()
            .filter(|showing| super::worktree::is_lost(workspace, &showing.agent))
            .map(CodeStep::Prepare),
    );
    Ok(steps)
}

/// A step that fails is noted for the operator, and the others go on. `seen` gets each step's events as they happen.
pub fn sync(workspace: &Workspace, catalog: Catalog, lanes: &[Lane], seen: &mut dyn FnMut(&[Event])) -> Result<Synced> {
    let (mut synced, mut tries) = (Synced::default(), BTreeMap::<CodeStep, u32>::new());
    let is_open = |tries: &BTreeMap<CodeStep, u32>, step: &CodeStep| {
        lanes.contains(&Lane::of(step)) && tries.get(step).is_none_or(|count| *count < MOST_TRIES)
    };
    if super::home::has_moved(workspace) {
        Code::open(workspace, catalog)?.map(|code| code.home()).transpose()?;
    }
    while let Some(step) = due(workspace)?.into_iter().find(|step| is_open(&tries, step)) {
        let alone = Arc::new(Lane::of(&step).lock(workspace)?);
        // Another process may have taken it meanwhile.
        if !due(workspace)?.contains(&step) {
            continue;
        }
        let mut events = Vec::new();
        let taken = Code::open(workspace, catalog).and_then(|code| {
            let Some(mut code) = code else { return Ok(()) };
            code.git = code.git.holding(Arc::clone(&alone));
            let taken = code.take(&step).map_err(|error| code.name_full_disk(error));
            events = code.recorded.take();
            taken
        });
        *tries.entry(step.clone()).or_default() += if taken.is_ok() { 1 } else { MOST_TRIES };
        if let Err(error) = taken {
            let (cause, code) = (error.to_string(), code_of(&error));
            if code != Some(ErrorCode::OtherHost) {
                events.extend(
                    workspace
                        .engine
                        .transact(Actor::system(), |ctx| code::hold(ctx, &step.run(), step.task(), &cause))?
                        .1,
                );
            }
            let list = if matches!(code, Some(ErrorCode::OtherHost | ErrorCode::BranchBusy)) {
                &mut synced.waiting
            } else {
                &mut synced.failures
            };
            list.extend(Some(cause).filter(|cause| !list.contains(cause)));
        }
        seen(&events);
        synced.events.extend(events);
    }
    Ok(synced)
}
