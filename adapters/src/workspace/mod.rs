//! Finding and opening a workspace: a folder whose `.daicho/` holds a journal, or says where it is.

pub mod config;
mod copies;
mod creation;
mod deadlines;
mod defaults;
pub(crate) mod detect;
mod disk;
pub mod setup;
pub mod starters;
pub mod store;

pub(crate) use creation::Made;
pub(crate) use deadlines::next_deadline;
pub(crate) use disk::Disk;
pub use disk::outlive_size_limit;

use crate::error::At;
use crate::sys::privacy::Privacy;
use crate::workspace::config::Catalog;
use crate::workspace::store::{Choice, MEMBERSHIP, Membership};
use crate::{Error, Result, git};
use daicho_journal::{AgentId, Postgres, Sqlite, Store, Team};
use daicho_projections::ErrorCode;
use daicho_projections::team::roster;
use daicho_replay::{Engine, Machine};
use std::{
    collections::BTreeSet,
    fs::File,
    path::{Path, PathBuf},
};

pub(crate) const PRIVATE: &str = ".daicho";
const JOURNAL: &str = ".daicho/journal.db";
const CREATION_LOCK: &str = "creation.lock";

pub struct Workspace {
    pub root: PathBuf,
    pub engine: Engine,
    membership: Option<Membership>,
}

fn is_made(root: &Path) -> bool {
    root.join(JOURNAL).exists() || root.join(MEMBERSHIP).exists()
}

/// The top of the checkout that `start` is in, unless a workspace is nearer.
fn checkout_of(start: &Path) -> Option<&Path> {
    start.ancestors().find(|folder| is_made(folder) || folder.join(".git").exists()).filter(|top| !is_made(top))
}

/// The place below `other` that corresponds to `start` below `top`.
fn counterpart(start: &Path, top: &Path, other: &Path) -> PathBuf {
    other.join(start.strip_prefix(top).unwrap_or(Path::new(""))).components().collect()
}

fn nearest(start: &Path) -> Option<PathBuf> {
    start.ancestors().find(|folder| Workspace::exists(folder)).map(Path::to_owned)
}

impl Workspace {
    /// Where a workspace for `start` belongs: at `start`, or from a linked worktree, in the main checkout.
    pub fn home(start: &Path) -> Result<PathBuf> {
        let start = start.canonicalize().at(start)?;
        let Some(top) = checkout_of(&start).filter(|top| top.join(".git").is_file()) else { return Ok(start) };
        Ok(git::checkouts(top)?.main.map_or(start.clone(), |main| counterpart(&start, top, &main)))
    }

    /// The workspace that a folder belongs to, as far as that can be told without running git.
    pub(crate) fn around(start: &Path) -> Option<PathBuf> {
        let start = start.canonicalize().ok()?;
        let other = |top| {
            crate::code::workspace_of(top).or_else(|| Some(counterpart(&start, top, &git::likely_main_checkout(top)?)))
        };
        let linked = checkout_of(&start).and_then(other);
        linked.and_then(|linked| nearest(&linked)).or_else(|| nearest(&start))
    }

    /// The top folder of the workspace at or above `start`, whatever the state of its journal.
    pub fn locate(start: &Path) -> Result<PathBuf> {
        if let Some(root) = Workspace::around(start) {
            return Ok(root);
        }
        let home = start.canonicalize().at(start)?;
        // A bare repository has no main checkout, so its workspace is in one of the others.
        if let Some(top) = checkout_of(&home).filter(|top| top.join(".git").is_file()) {
            let others = git::checkouts(top)?.all.into_iter();
            let roots: BTreeSet<PathBuf> =
                others.filter_map(|other| nearest(&counterpart(&home, top, &other))).collect();
            if let (Some(root), 1) = (roots.first(), roots.len()) {
                return Ok(root.clone());
            }
        }
        // Another user's workspace is not a missing one.
        for private in home.ancestors().map(|folder| folder.join(PRIVATE)).filter(|private| private.is_dir()) {
            private.join(CREATION_LOCK).try_exists().at(&private)?;
        }
        let hint = "run `daicho init` in the project's top folder, or name the folder with `-C DIR`";
        Err(Error::invalid(
            ErrorCode::NoWorkspace,
            format!("there is no daicho journal at or above {}", home.display()),
            hint,
        ))
    }

    /// Waits for a journal that is being made.
    pub fn exists(root: &Path) -> bool {
        is_made(root) || {
            let lock = File::open(root.join(PRIVATE).join(CREATION_LOCK));
            let settled = lock.is_ok_and(|lock| lock.lock_shared().is_ok());
            settled && is_made(root)
        }
    }

    pub fn open(root: &Path, catalog: Catalog) -> Result<Workspace> {
        copies::require_original(root)?;
        let membership = Membership::read(root)?;
        let shared = |it: &Membership, asked| Ok::<_, Error>(Postgres::open(it.address(asked)?, it.origin.clone()));
        let store: Box<dyn Store> = match (&membership, store::choice(root)?) {
            (None, None | Some(Choice::Sqlite)) => {
                disk::require_safe(root)?;
                Box::new(Sqlite::open(&root.join(JOURNAL))?)
            }
            (Some(membership), None) => Box::new(shared(membership, None)?),
            (Some(membership), Some(Choice::Postgres(asked))) => Box::new(shared(membership, Some(asked))?),
            (membership, Some(_)) => return Err(store::elsewhere(membership.is_some())),
        };
        let journal = root.join(if membership.is_some() { MEMBERSHIP } else { JOURNAL });
        Ok(Workspace {
            root: root.to_owned(),
            engine: Engine::new(store, catalog.phrases).with_defaults(catalog).with_snapshots_beside(journal),
            membership,
        })
    }

    /// This host, if others can share the journal.
    pub fn machine(&self) -> Option<Machine> {
        self.membership.as_ref().map(|membership| membership.machine(&self.root))
    }

    /// Whether an agent's pane is driven by another host.
    pub fn is_elsewhere(&self, agent: &AgentId) -> Result<Option<Machine>> {
        let Some(own) = self.machine() else { return Ok(None) };
        Ok(self.engine.machines()?.holder(agent).filter(|machine| machine.id != own.id).cloned())
    }

    /// Whether this host's notifier is responsible for an agent.
    pub(crate) fn sees_to(&self, agent: &AgentId) -> Result<bool> {
        let Some(own) = self.machine() else { return Ok(true) };
        Ok(self.engine.machines()?.falls_to(agent, &own.id))
    }

    /// Tells the other hosts that this one drives no pane.
    pub(crate) fn stand_down(&self) -> Result<()> {
        self.machine().map_or(Ok(()), |machine| Ok(self.engine.renew_lease(machine, None).map(drop)?))
    }

    /// The folder that belongs to this host and is never shared.
    pub fn private(&self) -> PathBuf {
        self.root.join(PRIVATE)
    }

    /// For files that show what the journal holds, which are as private as its folder.
    pub fn privacy(&self) -> Privacy {
        Privacy::like(&self.private())
    }

    /// Waits until no other process on this host is doing `what`. The lock is held until the file is dropped.
    pub fn take_turn(&self, what: &str) -> Result<File> {
        crate::sync::lock(&self.private().join("turns"), what)
    }

    /// The file that is the journal, or that stands for it on this host.
    pub fn journal(&self) -> PathBuf {
        self.root.join(if self.membership.is_some() { MEMBERSHIP } else { JOURNAL })
    }

    pub fn team(&self) -> Result<Team> {
        Ok(self.engine.read(|state, _| roster::team(state))?)
    }
}
