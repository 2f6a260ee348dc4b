//! Where a workspace's worktrees are: outside the project, so that no search or import finds the person's copy.

use super::Code;
use crate::error::At;
use crate::sys::state_folder::state_folder;
use crate::sys::{atomic_write, listing};
use crate::{Result, Workspace};
use daicho_journal::{AgentId, random_id};
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// Beside the worktrees, this file names their workspace. In the workspace, `HOME` names their folder.
const WORKSPACE: &str = ".daicho-workspace";
const HOME: &str = "home";
/// Beside the worktrees, this file has the id of their journal.
const JOURNAL: &str = ".daicho-journal";
const WORKTREES: &str = "worktrees";
/// No agent's name starts with a dot.
const CHECKS: &str = ".checks";

fn path_in(file: &Path) -> Option<PathBuf> {
    fs::read(file).ok().map(|path| OsString::from_vec(path).into())
}

/// The workspace that a checkout was made for, if daicho made it.
pub(crate) fn workspace_of(top: &Path) -> Option<PathBuf> {
    path_in(&top.parent()?.join(WORKSPACE)).filter(|root| Workspace::exists(root))
}

/// The folder that was made for this workspace and journal, for a `.daicho/` that was repaired or put back.
fn rediscover(workspace: &Workspace) -> Option<PathBuf> {
    let (folder, id) = (state_folder().ok()?.join(WORKTREES), workspace.engine.creation().ok()?.0);
    let is_own = |home: &PathBuf| {
        path_in(&home.join(WORKSPACE)).as_ref() == Some(&workspace.root)
            && fs::read_to_string(home.join(JOURNAL)).is_ok_and(|theirs| theirs == id)
    };
    listing::names_in(&folder).iter().map(|name| folder.join(name)).find(is_own)?.canonicalize().ok()
}

/// The folder that holds the worktrees, if there is one yet. A copy of the project has none of the original's.
pub(super) fn known(workspace: &Workspace) -> Option<PathBuf> {
    let is_others = |root: PathBuf| root != workspace.root && Workspace::exists(&root);
    path_in(&super::private(workspace).join(HOME))
        .filter(|home| !path_in(&home.join(WORKSPACE)).is_some_and(is_others))
        .or_else(|| rediscover(workspace))
}

/// Whether the project has been moved since its worktrees were last used. Until they are repaired, they look deleted.
pub(super) fn has_moved(workspace: &Workspace) -> bool {
    known(workspace).and_then(|home| path_in(&home.join(WORKSPACE))).is_some_and(|root| root != workspace.root)
}

/// A file of daicho's about the worktree at `top`, where no snapshot finds it.
pub(super) fn file_beside(top: &Path, extension: &str) -> PathBuf {
    top.with_file_name(format!(".{}.{extension}", top.file_name().unwrap_or_default().to_string_lossy()))
}

/// Where git keeps a worktree's own index and `HEAD`.
pub(super) fn git_folder(top: &Path) -> Option<PathBuf> {
    Some(top.join(fs::read_to_string(top.join(".git")).ok()?.strip_prefix("gitdir:")?.trim()))
}

impl Code<'_> {
    /// The folder that holds the worktrees, made if need be.
    pub(super) fn home(&self) -> Result<PathBuf> {
        let (root, _alone) = (&self.workspace.root, self.workspace.take_turn("code-home")?);
        let new = || -> Result<PathBuf> {
            // Check tools and CLIs mishandle a path with other characters.
            let name: String = root
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .chars()
                .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
                .take(40)
                .collect();
            Ok(state_folder()
                .at(root)?
                .join(WORKTREES)
                .join(format!("{name}-{}", &random_id()?[..8]).trim_start_matches('-')))
        };
        let home = known(self.workspace).map_or_else(new, Ok)?;
        if path_in(&home.join(WORKSPACE)).as_ref() == Some(root) && self.private().join(HOME).exists() {
            return Ok(home);
        }
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&home).at(&home)?;
        let home = home.canonicalize().at(&home)?;
        // The project may have been moved.
        for worktree in fs::read_dir(&home).at(&home)?.flatten().filter(|entry| entry.path().join(".git").is_file()) {
            self.git.ask(&["worktree".as_ref(), "repair".as_ref(), worktree.path().as_os_str()])?;
        }
        atomic_write::write_durably(&self.private().join(HOME), home.as_os_str().as_bytes(), None)?;
        atomic_write::write_durably(&home.join(JOURNAL), self.workspace.engine.creation()?.0.as_bytes(), None)?;
        atomic_write::write_durably(&home.join(WORKSPACE), root.as_os_str().as_bytes(), None)?;
        Ok(home)
    }

    /// The top of an agent's worktree below `home`, or of the checkout for the checks.
    pub(super) fn top_of(home: &Path, agent: Option<&AgentId>) -> PathBuf {
        home.join(agent.map_or(CHECKS.into(), |agent| agent.as_str().replace('/', "+")))
    }

    /// The folder that stands for the workspace's in a worktree.
    pub(super) fn folder_in(&self, top: &Path) -> PathBuf {
        top.join(&self.prefix).components().collect()
    }
}
