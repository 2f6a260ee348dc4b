//! Giving a folder its journal. It appears whole or not at all, and only once.

use super::store::{self, Choice, Membership};
use super::{CREATION_LOCK, JOURNAL, PRIVATE, Workspace, disk, is_made};
use crate::Result;
use crate::error::At;
use daicho_journal::{Address, Postgres, Sqlite, Store, random_id};
use daicho_projections::Phrases;
use daicho_replay::Engine;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

/// What to do if the shared store holds a journal already.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ExistingJournal {
    Join,
    Leave,
}

pub(crate) enum Made<T> {
    Filled(T),
    /// The shared store holds a journal already.
    Found,
    /// The folder is a workspace already.
    Nothing,
}

impl Workspace {
    fn unfinished(root: &Path, store: impl Store + 'static, phrases: Phrases) -> Workspace {
        Workspace { root: root.to_owned(), engine: Engine::new(Box::new(store), phrases), membership: None }
    }

    /// Lets `fill` write the first events.
    pub(crate) fn create<T>(
        root: &Path,
        phrases: Phrases,
        existing: ExistingJournal,
        fill: impl FnOnce(&Workspace) -> Result<T>,
    ) -> Result<Made<T>> {
        // A server that cannot be reached leaves nothing behind.
        let shared = match store::choice(root)? {
            Some(Choice::Postgres(given)) if !is_made(root) => {
                let address = given.clone().completed(&BTreeMap::new())?;
                Some((Workspace::unfinished(root, Postgres::create(address.clone())?, phrases), given, address))
            }
            _ if is_made(root) => None,
            _ => disk::require_safe(root).map(|()| None)?,
        };
        let private = root.join(PRIVATE);
        fs::create_dir_all(root).at(root)?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&private).at(&private)?;
        // It may have been there already.
        fs::set_permissions(&private, fs::Permissions::from_mode(0o700)).at(&private)?;
        let lock = File::create(private.join(CREATION_LOCK)).at(&private)?;
        lock.lock().at(&private)?;
        if is_made(root) {
            return Ok(Made::Nothing);
        }
        // Whatever an earlier journal left behind would be taken for this one's.
        for leftover in ["journal.db-wal", "journal.db-shm", daicho_replay::SNAPSHOTS] {
            let _ = fs::remove_file(private.join(leftover));
        }
        let _ = fs::remove_dir_all(private.join("files"));
        fs::write(private.join(".gitignore"), "*\n").at(&private)?;
        let made = match shared {
            Some((workspace, given, address)) => workspace.fill_or_join(&given, &address, existing, fill)?,
            None => Made::Filled(Workspace::fill_local(root, phrases, fill)?),
        };
        // If git's folder cannot be written, the next command tries again.
        let _ = crate::git::shelter(&private);
        File::open(&private).and_then(|folder| folder.sync_all()).at(&private)?;
        Ok(made)
    }

    fn fill_local<T>(root: &Path, phrases: Phrases, fill: impl FnOnce(&Workspace) -> Result<T>) -> Result<T> {
        let draft = tempfile::tempdir_in(root.join(PRIVATE)).at(root)?;
        let database = draft.path().join("journal.db");
        let filled = fill(&Workspace::unfinished(root, Sqlite::create(&database)?, phrases))?;
        // Closing the only connection moves the write-ahead log into the database file, unless the disk is full.
        if database.with_extension("db-wal").exists() {
            Sqlite::open(&database)?.absorb_log()?;
        }
        fs::rename(&database, root.join(JOURNAL)).at(&database)?;
        Ok(filled)
    }

    fn fill_or_join<T>(
        mut self,
        given: &Address,
        address: &Address,
        existing: ExistingJournal,
        fill: impl FnOnce(&Workspace) -> Result<T>,
    ) -> Result<Made<T>> {
        let made = match self.engine.origin()?.is_none().then(|| fill(&self)) {
            Some(Ok(filled)) => Made::Filled(filled),
            // Unless another host was quicker.
            Some(Err(error)) if !self.engine.origin().is_ok_and(|origin| origin.is_some()) => return Err(error),
            _ if existing == ExistingJournal::Join => Made::Found,
            _ => return Ok(Made::Found),
        };
        let membership = self.membership.insert(Membership {
            given: given.settings(),
            settings: address.settings(),
            origin: self.engine.origin()?.unwrap_or_default(),
            host_id: random_id()?,
            host_name: store::host_name(),
        });
        // A role that may only read is not listed as a host.
        let _ = self.engine.renew_lease(membership.machine(&self.root), None);
        membership.write(&self.root).map(|()| made)
    }
}
