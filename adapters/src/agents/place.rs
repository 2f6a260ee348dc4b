//! Where an agent's CLI runs: with `code`, a worker's or reviewer's in its worktree, and any other in the project.

use crate::code::Code;
use crate::dialects::Dialect;
use crate::tmux::Pane;
use crate::workspace::config::Catalog;
use crate::{Result, Workspace};
use daicho_journal::{AgentId, Role, Team};
use daicho_projections::code::settings::CodeSettings;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub folder: PathBuf,
    /// From a worktree: the project's folders that a `daicho` command writes to.
    pub written: Vec<PathBuf>,
    /// Those of them whose files an agent is told to read.
    pub read: Vec<PathBuf>,
    /// What went wrong in the worktree, short of keeping the CLI from starting.
    pub problems: Vec<String>,
}

pub(crate) fn has_worktree(team: &Team, agent: &AgentId) -> bool {
    let works_on_code = team.agent(agent).is_some_and(|agent| matches!(agent.role, Role::Worker | Role::Reviewer));
    works_on_code && team.settings.contains_key(CodeSettings::SECTION)
}

impl Place {
    pub fn project(root: &Path) -> Place {
        Place { folder: root.into(), ..Place::default() }
    }

    /// Makes the worktree if need be. That runs `setup` and may append, so the journal must not be locked.
    pub fn prepare(workspace: &Workspace, catalog: Catalog, agent: &AgentId) -> Result<Place> {
        let team = workspace.team()?;
        let code = if has_worktree(&team, agent) { Code::open(workspace, catalog)? } else { None };
        let Some(code) = code else { return Ok(Place::project(&workspace.root)) };
        let (folder, problems) = code.folder_for(agent)?;
        let read = Dialect::of(&team).rendered_folders(&workspace.root);
        Ok(Place { folder, written: [vec![workspace.private()], read.clone()].concat(), read, problems })
    }
}

/// Whether a pane's CLI runs outside the worktree that its agent should have, or in one that has been deleted.
pub(crate) fn is_outside_worktree(code: Option<&Code<'_>>, team: &Team, agent: &AgentId, pane: &Pane) -> bool {
    let is_known = !pane.dead && pane.path.is_absolute();
    is_known && has_worktree(team, agent) && code.is_some_and(|code| !code.is_in_worktree(agent, &pane.path))
}
