//! The two lanes of steps, each with its file lock.

use crate::error::At;
use crate::{Result, Workspace};
use daicho_projections::queries::code_steps::CodeStep;
use std::fs::{self, File};

/// Each lane takes one step at a time, and a long check holds up no worktree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Worktrees,
    Checks,
}

impl Lane {
    pub(super) fn of(step: &CodeStep) -> Lane {
        match step {
            CodeStep::StartBranch(_) | CodeStep::Snapshot(_) | CodeStep::Prepare(_) => Lane::Worktrees,
            CodeStep::Land(_) | CodeStep::CheckBase(_) | CodeStep::Check(_) => Lane::Checks,
        }
    }

    /// Waits for the step that another process is taking, which has a time limit of its own.
    pub(super) fn lock(self, workspace: &Workspace) -> Result<File> {
        let folder = super::private(workspace);
        let place = folder.join(format!("{self:?}.lock").to_lowercase());
        let file =
            fs::create_dir_all(&folder).and_then(|()| File::options().read(true).append(true).create(true).open(place));
        file.and_then(|file| file.lock().map(|()| file)).at(&folder)
    }
}
