//! Verified work, carried out: worktrees, snapshots, checks and landings, on the real git.
//!
//! What is due comes from the journal alone. Each step can be repeated, so a crash anywhere loses nothing.

mod branch;
mod brought;
mod checks;
mod clean;
mod diff;
mod home;
mod intrusions;
mod landing;
mod lane;
mod leaks;
mod nested;
mod overlay;
mod protected;
pub mod provenance;
mod runner;
mod snapshot;
mod sync;
mod worktree;

pub use branch::Start;
pub use clean::Cleaned;
pub use diff::{Diff, DiffOptions};
pub(crate) use home::workspace_of;
pub use lane::Lane;
pub use leaks::leaks;
pub use overlay::refresh_overlays;
pub use runner::is_inside_check;
pub use sync::{Synced, sync};

use crate::git::Git;
use crate::workspace::config::Catalog;
use crate::{Error, Result, Workspace};
use daicho_journal::{Actor, Event, Team};
use daicho_projections::code::settings::CodeSettings;
use daicho_projections::{Decided, DecisionContext, ErrorCode, State};
use std::cell::RefCell;
use std::path::PathBuf;

/// A workspace with `code:` in its configuration, and its repository.
pub struct Code<'a> {
    workspace: &'a Workspace,
    catalog: Catalog,
    team: Team,
    settings: CodeSettings,
    /// In the top folder of the person's checkout, which it only reads.
    git: Git,
    /// Where the workspace is below that, and so below each worktree's top.
    prefix: PathBuf,
    /// The repository's own objects.
    objects: PathBuf,
    /// What it has appended.
    recorded: RefCell<Vec<Event>>,
}

/// Below the private folder, this holds this host's own files about code.
const PRIVATE: &str = "code";

fn private(workspace: &Workspace) -> PathBuf {
    workspace.private().join(PRIVATE)
}

impl<'a> Code<'a> {
    /// `None` for a team without `code:`.
    pub fn open(workspace: &'a Workspace, catalog: Catalog) -> Result<Option<Code<'a>>> {
        let team = workspace.team()?;
        let Some(settings) = CodeSettings::of(&team) else { return Ok(None) };
        let output = Git::at(&workspace.root)
            .output(&["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-path", "objects"], b"")?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let Some((top, objects)) = printed.trim_end().split_once('\n').filter(|_| output.status.success()) else {
            let said = String::from_utf8_lossy(&output.stderr);
            let message = format!(
                "`code` needs a git repository at {}: {}",
                workspace.root.display(),
                said.lines().next().unwrap_or_default()
            );
            return Err(Error::invalid(
                ErrorCode::Git,
                message,
                "run `git init` and make a first commit, or take `code` out of daicho.yaml",
            ));
        };
        let prefix = workspace.root.strip_prefix(top).map(PathBuf::from).unwrap_or_default();
        Ok(Some(Code {
            workspace,
            catalog,
            team,
            settings,
            git: Git::at(top.as_ref()),
            prefix,
            objects: objects.into(),
            recorded: RefCell::default(),
        }))
    }

    fn read<T>(&self, look: impl FnOnce(&State<'_>) -> T) -> Result<T> {
        Ok(self.workspace.engine.read(|state, _| look(state))?)
    }

    /// Appends a step in daicho's own name.
    fn record(&self, steps: impl FnOnce(&mut DecisionContext<'_>) -> Decided<()>) -> Result<()> {
        let ((), events) = self.workspace.engine.try_transact(Actor::system(), |ctx| Ok(steps(ctx)?))?;
        self.recorded.borrow_mut().extend(events);
        Ok(())
    }

    fn private(&self) -> PathBuf {
        private(self.workspace)
    }
}
