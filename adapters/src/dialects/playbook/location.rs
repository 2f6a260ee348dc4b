//! Where a playbook is, and where it is archived.

use crate::error::At;
use crate::sys::{limits, listing};
use crate::{Error, Result, Workspace};
use daicho_projections::ErrorCode;
use std::fs;
use std::path::{Path, PathBuf};

const ARCHIVE: &str = "plan/archive";
const OLDER_ARCHIVE: &str = ".archive/plan";
const HOOKS: &str = ".claude/hooks";

/// A playbook in a checkout, which is the workspace or a linked worktree of it.
pub struct Located {
    pub top: PathBuf,
    /// Relative to `top`. The journal knows the playbook by it.
    pub path: String,
}

impl Located {
    /// The top of the checkout that `place` is in.
    pub fn checkout(workspace: &Workspace, place: &Path) -> Result<PathBuf> {
        let place = place.canonicalize().at(place)?;
        let top = place
            .ancestors()
            .find(|folder| folder.is_dir() && Workspace::home(folder).is_ok_and(|home| home == workspace.root));
        let outside = || {
            Error::invalid(
                ErrorCode::Outside,
                format!("{} is outside the workspace", place.display()),
                "run this inside the project",
            )
        };
        top.map(Path::to_owned).ok_or_else(outside)
    }

    pub fn of(workspace: &Workspace, file: &Path) -> Result<Located> {
        let (top, file) = (Located::checkout(workspace, file)?, file.canonicalize().at(file)?);
        Ok(Located { path: file.strip_prefix(&top).unwrap_or(&file).to_string_lossy().into(), top })
    }

    fn archive_folder(&self) -> &'static str {
        let names_archive =
            |hook: &String| limits::read_text(&self.top.join(hook)).is_ok_and(|it| it.contains(ARCHIVE));
        let uses_older = self.top.join(OLDER_ARCHIVE).is_dir()
            && !self.top.join(ARCHIVE).is_dir()
            && !listing::files_in(&self.top, HOOKS, &[""]).iter().any(names_archive);
        if uses_older { OLDER_ARCHIVE } else { ARCHIVE }
    }

    /// A free place in the team's archive, relative to `top`.
    pub fn archive_path(&self) -> String {
        let folder = self.archive_folder();
        let name = self.path.rsplit('/').next().unwrap_or_default();
        let stem = name.strip_suffix(".md").unwrap_or(name);
        let mut paths =
            [format!("{folder}/{name}")].into_iter().chain((2..).map(|number| format!("{folder}/{stem}-{number}.md")));
        paths.find(|path| !self.top.join(path).exists()).unwrap_or_default()
    }

    /// Replaces the playbook's text. A UTF-8 byte-order mark stays, as the author's editor may need it.
    pub fn write(&self, text: &str) -> Result<()> {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        let place = self.top.join(&self.path);
        let mark = if fs::read(&place).is_ok_and(|old| old.starts_with(MARK)) { MARK } else { b"" };
        crate::sys::atomic_write::write(&place, &[mark, text.as_bytes()].concat(), None)
    }

    pub fn move_to(&self, path: &str) -> Result<()> {
        let target = self.top.join(path);
        target
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::rename(self.top.join(&self.path), &target))
            .at(&target)
    }
}
