//! Finding and opening a workspace: a folder with `.daicho/journal.db`.

use crate::error::At;
use crate::{Error, Result};
use daicho_journal::{Sqlite, Team};
use daicho_projections::{Phrases, roster};
use daicho_replay::Ledger;
use std::{
    fs::{self, File},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

const PRIVATE: &str = ".daicho";
const JOURNAL: &str = ".daicho/journal.db";
const CREATION_LOCK: &str = "creation.lock";

pub struct Workspace {
    pub root: PathBuf,
    pub ledger: Ledger,
}

/// The main checkout of the linked git worktree whose top folder is `folder`.
fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(folder.join(".git")).ok()?;
    let own = folder.join(link.strip_prefix("gitdir:")?.trim());
    // A submodule has such a link too, but no `commondir`.
    let common = own.join(fs::read_to_string(own.join("commondir")).ok()?.trim()).canonicalize().ok()?;
    common.parent().map(Path::to_owned)
}

impl Workspace {
    /// The place in the main checkout that stands for `start`, which is `start` itself outside a linked worktree.
    pub fn home(start: &Path) -> Result<PathBuf> {
        let start = start.canonicalize().at(start)?;
        let top = start.ancestors().find(|folder| folder.join(".git").exists() || folder.join(JOURNAL).exists());
        let linked = top.and_then(|top| Some(main_checkout(top)?.join(start.strip_prefix(top).ok()?)));
        Ok(linked.map_or(start, |path| path.components().collect()))
    }

    /// Opens the workspace at or above `start`.
    pub fn find(start: &Path, phrases: Phrases) -> Result<Workspace> {
        let home = Workspace::home(start)?;
        let beside = start.canonicalize().at(start)?;
        for folder in home.ancestors().chain(beside.ancestors()) {
            if Workspace::exists(folder) {
                return Workspace::open(folder, phrases);
            }
        }
        let hint = "run `daicho init` in the project's top folder, or name the folder with `-C DIR`";
        Err(Error::invalid("no_workspace", format!("there is no daicho journal at or above {}", home.display()), hint))
    }

    /// Waits for a journal that is being made.
    pub fn exists(root: &Path) -> bool {
        root.join(JOURNAL).exists() || {
            let lock = File::open(root.join(PRIVATE).join(CREATION_LOCK));
            let settled = lock.is_ok_and(|lock| lock.lock_shared().is_ok());
            settled && root.join(JOURNAL).exists()
        }
    }

    pub fn open(root: &Path, phrases: Phrases) -> Result<Workspace> {
        let store = Sqlite::open(&root.join(JOURNAL))?;
        Ok(Workspace { root: root.to_owned(), ledger: Ledger::new(Box::new(store), phrases) })
    }

    /// Makes a journal and lets `fill` write its first events. It appears whole or not at all, and only once:
    /// `None` means that there already is one.
    pub(crate) fn create<T>(
        root: &Path,
        phrases: Phrases,
        fill: impl FnOnce(&Workspace) -> Result<T>,
    ) -> Result<Option<T>> {
        let private = root.join(PRIVATE);
        fs::create_dir_all(root).at(root)?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&private).at(&private)?;
        // It may have been there already.
        fs::set_permissions(&private, fs::Permissions::from_mode(0o700)).at(&private)?;
        let lock = File::create(private.join(CREATION_LOCK)).at(&private)?;
        lock.lock().at(&private)?;
        if root.join(JOURNAL).exists() {
            return Ok(None);
        }
        // Whatever an earlier journal left behind would be taken for this one's.
        for leftover in ["journal.db-wal", "journal.db-shm"] {
            let _ = fs::remove_file(private.join(leftover));
        }
        let _ = fs::remove_dir_all(private.join("files"));
        fs::write(private.join(".gitignore"), "*\n").at(&private)?;
        let draft = tempfile::tempdir_in(&private).at(&private)?;
        let database = draft.path().join("journal.db");
        let workspace =
            Workspace { root: root.to_owned(), ledger: Ledger::new(Box::new(Sqlite::create(&database)?), phrases) };
        let filled = fill(&workspace)?;
        // Closing the only connection moves the write-ahead log into the database file.
        drop(workspace);
        fs::rename(&database, root.join(JOURNAL)).at(&database)?;
        File::open(&private).and_then(|folder| folder.sync_all()).at(&private)?;
        Ok(Some(filled))
    }

    /// The folder that belongs to this host and is never shared.
    pub fn private(&self) -> PathBuf {
        self.root.join(PRIVATE)
    }

    /// Waits until no other process on this host is doing `what`. The turn ends when the file is dropped.
    pub fn take_turn(&self, what: &str) -> Result<File> {
        crate::files::lock(&self.private().join("turns"), what)
    }

    pub fn journal(&self) -> PathBuf {
        self.root.join(JOURNAL)
    }

    pub fn team(&self) -> Result<Team> {
        Ok(self.ledger.read(|state, _| roster::team(state))?)
    }
}
