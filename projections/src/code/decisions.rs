//! Recording a snapshot, giving one back, and noting what holds daicho's own steps up.

use super::branches;
use crate::kernel::context::DecisionContext;
use daicho_journal::{Content, Fact, GitId, ReturnCause, RunId, Seq, TaskId};
use std::fmt::Display;

/// A worktree as it was at one moment, compared with the commit that its work starts from.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub base: GitId,
    pub base_tree: GitId,
    pub tree: GitId,
    pub files: u32,
    pub summary: String,
    /// The changed paths that are protected.
    pub protected: Vec<String>,
}

pub fn report_change(ctx: &mut DecisionContext<'_>, task: &TaskId, result: Seq, snapshot: Snapshot) {
    let Snapshot { base, base_tree, tree, files, summary, protected } = snapshot;
    let fact = Fact::ChangeReported {
        task: task.clone(),
        result,
        base,
        base_tree,
        tree,
        files,
        protected: !protected.is_empty(),
    };
    ctx.as_system(|ctx| ctx.emit(fact, Content { comments: protected, ..Content::text(summary) }));
}

/// `detail` is what the worker needs to act on it: the output of the checks, the files in conflict, or its folder.
pub fn return_change(
    ctx: &mut DecisionContext<'_>,
    task: &TaskId,
    result: Seq,
    cause: ReturnCause,
    detail: &dyn Display,
) {
    let phrase = match cause {
        ReturnCause::Empty => "returned-empty",
        ReturnCause::Incomplete => "returned-incomplete",
        ReturnCause::Checks => "returned-checks",
        ReturnCause::RedBase => "returned-red-base",
        ReturnCause::Conflict => "returned-conflict",
        ReturnCause::MergedChecks => "returned-merged-checks",
    };
    let content = Content { comments: vec![format!("{}\n{detail}", ctx.say(phrase, &[]))], ..Content::NONE };
    ctx.as_system(|ctx| ctx.emit(Fact::ChangeReturned { task: task.clone(), result, cause }, content));
}

/// Notes why a step failed, unless that is what was noted last.
pub fn hold(ctx: &mut DecisionContext<'_>, run: &RunId, task: Option<&TaskId>, cause: &str) {
    let noted = branches::hold(&ctx.state, run, task).and_then(|hold| ctx.state.content(hold.0.seq).text);
    if noted.as_deref() != Some(cause) {
        ctx.emit(Fact::CodeHeld { run: run.clone(), task: task.cloned() }, Content::text(cause));
    }
}
