//! A workspace that can be read as it was at any event.

use crate::app::data;
use crate::app::error::Result;
use daicho_adapters::Workspace;
use daicho_journal::Seq;
use daicho_replay::{Moment, Rewinder};
use std::path::Path;

pub struct Past {
    workspace: Workspace,
    rewinder: Rewinder,
}

impl Past {
    pub fn open(root: &Path) -> Result<Past> {
        let (mut workspace, rewinder);
        workspace = Workspace::open(root, data::CATALOG)?;
        (workspace.engine, rewinder) = workspace.engine.rewindable();
        Ok(Past { workspace, rewinder })
    }

    /// At the end of the last whole command at or before `seq`, as with `--at`.
    pub fn at(&mut self, seq: Seq) -> Result<&Workspace> {
        self.rewinder.go_to(&self.workspace.engine, Moment::Seq(seq))?;
        Ok(&self.workspace)
    }
}
