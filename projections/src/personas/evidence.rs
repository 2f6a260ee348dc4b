//! What others found of a result. Fitness and scores both go by this.

use daicho_journal::{Fact, ReturnCause, TaskId, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Evidence {
    Approved,
    /// A `revise`, a failed check or a reopening.
    Contradicted,
}

/// A conflict, or a check that was failing before the work began, says nothing about the worker.
pub(super) fn of(fact: &Fact) -> Option<(&TaskId, Evidence)> {
    match fact {
        Fact::VerdictGiven { task: Some(task), verdict: Verdict::Ok, .. } => Some((task, Evidence::Approved)),
        Fact::VerdictGiven { task: Some(task), verdict: Verdict::Revise, .. }
        | Fact::ChangeReturned { task, cause: ReturnCause::Checks | ReturnCause::MergedChecks, .. }
        | Fact::TaskReopened { task } => Some((task, Evidence::Contradicted)),
        _ => None,
    }
}
