//! Where a playbook is, and the state of the work that it is about.

use crate::dialects::{self, Dialect};
use crate::error::At;
use crate::workspace::config;
use crate::{Error, Result, Workspace, git};
use daicho_journal::Team;
use daicho_projections::slots::Slot;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

/// File times come from a coarser clock than the journal's.
const CLOCK_LAG: std::time::Duration = std::time::Duration::from_millis(5);

/// A playbook in a checkout, which is the workspace or a linked worktree of it.
pub struct Located {
    pub top: PathBuf,
    /// Relative to `top`. The journal knows the playbook by it.
    pub path: String,
}

/// Each file of the work, with the hash of its contents and when it was last written.
pub struct Tree(BTreeMap<PathBuf, (blake3::Hash, SystemTime)>);

impl Tree {
    pub(super) fn digest(&self) -> String {
        let mut digest = blake3::Hasher::new();
        for (path, (contents, _)) in &self.0 {
            digest.update(path.as_os_str().as_bytes()).update(&[0]).update(contents.as_bytes());
        }
        digest.finalize().to_hex().to_string()
    }

    /// The files written before `since` that differ in `later`.
    pub(super) fn altered(&self, later: &Tree, since: SystemTime) -> Vec<String> {
        let old = self.0.iter().filter(|(_, (_, modified))| *modified + CLOCK_LAG < since);
        old.filter(|(path, (contents, _))| later.0.get(*path).is_none_or(|now| now.0 != *contents))
            .map(|(path, _)| path.display().to_string())
            .collect()
    }
}

/// The files that git does not ignore; without git, all of them.
fn files(top: &Path, folder: &Path, found: &mut BTreeSet<PathBuf>, ask_git: bool) -> Result<()> {
    let place = top.join(folder);
    let listed = if ask_git { git::unignored_files(&place)? } else { None };
    let names: Vec<PathBuf> = match listed {
        Some(names) => names,
        None => fs::read_dir(&place)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect())
            .at(&place)?,
    };
    for path in names
        .iter()
        .filter(|name| !name.starts_with(".git") && !name.starts_with(".daicho"))
        .map(|name| folder.join(name))
    {
        match fs::symlink_metadata(top.join(&path)) {
            Ok(kind) if kind.is_dir() => files(top, &path, found, top.join(&path).join(".git").exists())?,
            Ok(kind) if kind.is_file() || kind.is_symlink() => drop(found.insert(path)),
            _ => {}
        }
    }
    Ok(())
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
                "outside",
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

    /// A digest of the contents of the work tree, without playbooks, daicho's own files and `except`.
    pub fn tree(&self, team: &Team, except: Option<&str>) -> Result<String> {
        self.survey(team, except).map(|tree| tree.digest())
    }

    pub fn survey(&self, team: &Team, except: Option<&str>) -> Result<Tree> {
        let mut found = BTreeSet::new();
        files(&self.top, Path::new(""), &mut found, true)?;
        let board = dialects::path(team, &Slot::Board);
        let folders = Dialect::of(team).folders().iter().map(|(folder, _)| *folder);
        let own: Vec<&str> = [self.path.as_str(), config::FILE]
            .into_iter()
            .chain(except)
            .chain(board.as_deref())
            .chain(folders)
            .collect();
        let is_playbook = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.as_bytes().starts_with(b"playbook-") && name.as_bytes().ends_with(b".md"))
        };
        let mut tree = Tree(BTreeMap::new());
        for path in found.iter().filter(|path| !is_playbook(path) && !own.iter().any(|own| path.starts_with(own))) {
            let (place, mut contents) = (self.top.join(path), blake3::Hasher::new());
            let hashed = fs::read_link(&place)
                .and_then(|target| io::Write::write_all(&mut contents, target.as_os_str().as_bytes()))
                .or_else(|_| {
                    let file = fs::File::open(&place)?;
                    contents
                        .update(&[u8::from(file.metadata()?.permissions().mode() & 0o100 != 0)])
                        .update_reader(file)
                        .map(drop)
                });
            match hashed {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                hashed => hashed.at(&place)?,
            }
            let modified =
                fs::symlink_metadata(&place).and_then(|found| found.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
            tree.0.insert(path.clone(), (contents.finalize(), modified));
        }
        Ok(tree)
    }

    /// A free place in the team's archive, relative to `top`.
    pub fn archive_path(&self) -> String {
        let folder = if self.top.join(".archive/plan").is_dir() && !self.top.join("plan/archive").is_dir() {
            ".archive/plan"
        } else {
            "plan/archive"
        };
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
