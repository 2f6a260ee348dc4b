//! Taking a secret out of the files that daicho keeps, once the journal no longer has it.

use super::baseline::{self, Baseline, Fingerprint};
use super::displaced::{self, Displaced, Sweep};
use super::secret::Secret;
use super::{Files, Pass, Snapshot, growing, names};
use crate::Result;
use crate::dialects::{self, Kind};
use crate::error::At;
use crate::sys::listing;
use crate::workspace::{PRIVATE, config, setup, store};
use daicho_journal::{Mask, Seq};
use daicho_projections::Slot;
use daicho_projections::review::playbooks;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// The files that say where the journal and the worktrees are. Masked, they would lead elsewhere.
const ADDRESSES: [&str; 2] = [store::MEMBERSHIP, ".daicho/code/home"];

/// The files that hold the secret, relative to the workspace.
#[derive(Debug, Default)]
pub struct Holders {
    pub maskable: Vec<String>,
    /// Those that need it, as part of an address or of a setting that the chain hashes.
    pub needed: Vec<String>,
    /// Those that may hold it, but are too large, not readable, or a journal that was put aside.
    pub unread: Vec<String>,
}

/// Every file below the private folder but the database's own and git's. A folder that cannot be listed counts as one.
fn private_files(folder: &Path, found: &mut Vec<PathBuf>) {
    let Ok(entries) = fs::read_dir(folder) else { return found.push(folder.to_owned()) };
    for entry in entries.flatten().filter(|entry| entry.file_name() != ".git") {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            private_files(&entry.path(), found);
        } else if entry.path().is_file() && !is_database(&entry.path()) {
            found.push(entry.path());
        }
    }
}

/// The engine clears these itself.
fn is_database(place: &Path) -> bool {
    ["journal.db", "journal.db-wal", "journal.db-shm", daicho_replay::SNAPSHOTS]
        .iter()
        .any(|name| place.ends_with(Path::new(PRIVATE).join(name)))
}

/// The databases in folders such as `.daicho.damaged`. A text may span their pages, so no search can clear them.
fn journals_put_aside(root: &Path) -> Vec<String> {
    let folders = listing::names_in(root).into_iter().filter(|name| name.starts_with(PRIVATE) && name != PRIVATE);
    folders.map(|folder| format!("{folder}/journal.db")).filter(|path| root.join(path).exists()).collect()
}

/// In place, as another process may have the file open and go on writing to it.
pub(super) fn mask_in_place(place: &Path, mask: Mask<'_>) -> Result<Option<Fingerprint>> {
    let Some(masked) = Snapshot::of(place)?.and_then(|seen| mask(&seen.bytes)) else { return Ok(None) };
    let file = File::options().write(true).open(place).at(place)?;
    file.write_all_at(&masked, 0).and_then(|()| file.set_len(masked.len() as u64)).at(place)?;
    Ok(Some(Fingerprint::of(&masked)))
}

impl Files<'_> {
    /// The files that daicho writes but does not render, apart from `daicho.yaml`.
    fn unrendered(&self) -> Result<Vec<PathBuf>> {
        let verdicts = self.workspace.engine.read(|state, _| playbooks::verdict_files(state))?;
        let is_inside = |path: &String| path.split('/').all(|part| !matches!(part, "" | ".."));
        let mut places = verdicts.into_iter().filter(is_inside).map(|path| self.workspace.root.join(path)).collect();
        private_files(&self.workspace.private(), &mut places);
        Ok(places)
    }

    fn is_address(&self, place: &Path) -> bool {
        ADDRESSES.iter().any(|path| self.workspace.root.join(path) == place)
    }

    /// A `daicho.yaml` masked but for its store's address, if that changes it. It stays as it is while the team has the
    /// secret in a hashed setting, as it would only come to disagree with the team.
    fn masked_configuration(&self, bytes: &[u8], mask: Mask<'_>) -> Result<Option<Vec<u8>>> {
        let team = daicho_journal::hashed_part(&self.workspace.team()?).to_string();
        Ok(store::mask_around_address(bytes, mask).filter(|_| mask(team.as_bytes()).is_none()))
    }

    fn kept(&self) -> Result<BTreeSet<String>> {
        let found = dialects::all_files(&self.workspace.root, &self.team).into_iter();
        Ok(found.chain(self.projected_paths()?).chain(dialects::path(&self.team, &Slot::Board)).collect())
    }

    pub fn holders(&self, secret: &Secret) -> Result<Holders> {
        let (root, mask) = (&self.workspace.root, &|bytes: &[u8]| secret.mask(bytes));
        let named = self.kept()?.into_iter().chain([config::FILE.into()]).map(|path| root.join(path));
        let mut found = Holders { unread: journals_put_aside(root), ..Holders::default() };
        for place in named.chain(self.unrendered()?) {
            let path = place.strip_prefix(root).unwrap_or(&place).display().to_string();
            let name = place.file_name().unwrap_or_default().to_string_lossy();
            // The names in the private folder are those of other files, with fingerprints.
            let is_in_name = !path.starts_with(PRIVATE) && secret.is_in_name(&name);
            match Snapshot::of(&place) {
                Err(_) => found.unread.push(path),
                Ok(Some(seen)) if is_in_name || mask(&seen.bytes).is_some() => {
                    let is_needed = self.is_address(&place)
                        || (path == config::FILE && self.masked_configuration(&seen.bytes, mask)?.is_none());
                    if is_needed { &mut found.needed } else { &mut found.maskable }.push(path);
                }
                Ok(_) => {}
            }
        }
        Ok(found)
    }

    fn mask_configuration(&self, mask: Mask<'_>) -> Result<()> {
        let (place, _alone) = (self.workspace.root.join(config::FILE), self.workspace.take_turn(config::FILE)?);
        let Some(seen) = Snapshot::of(&place)? else { return Ok(()) };
        let masked = self.masked_configuration(&seen.bytes, mask)?;
        mask_in_place(&place, &|bytes| masked.clone().filter(|_| bytes == seen.bytes)).map(drop)
    }

    /// Which earlier versions held the secret cannot be told from their fingerprints, so all of them go.
    fn forget_versions(&self) -> Result<()> {
        let names = listing::names_in(&self.folder).into_iter().filter(|name| name.contains('%'));
        let mut paths = self.kept()?;
        paths.extend(names.filter_map(|name| names::unflatten(&self.folder, &name)));
        for path in paths.iter().filter(|path| baseline::exists(&self.folder, path)) {
            let mut baseline = Baseline::lock(&self.folder, path)?;
            let present = Snapshot::of(&self.workspace.root.join(path)).ok().flatten();
            baseline.forget_versions(present.map(|seen| seen.fingerprint))?;
        }
        // These have the names of files, and hashes of them.
        let listings = self.folder.join(growing::LISTINGS);
        if listings.exists() {
            fs::remove_dir_all(&listings).at(&listings)?;
        }
        setup::forget_earlier_configuration(self.workspace)
    }

    /// For what no event accounts for, such as the part of the dashboard that people write.
    fn mask_kept(&mut self, path: &str, mask: Mask<'_>) -> Result<()> {
        let root = &self.workspace.root;
        let mut baseline = Baseline::lock(&self.folder, path)?;
        let Some(seen) = Snapshot::of(&root.join(path))? else { return Ok(()) };
        let Some(masked) = mask(&seen.bytes) else { return Ok(()) };
        let is_imported = baseline.is(seen.fingerprint);
        if displaced::replace(&self.folder, root, path, Some(&seen), &masked)?.is_some() && is_imported {
            baseline.settle(Fingerprint::of(&masked), Seq::default())?;
        }
        Ok(())
    }

    /// A task file is named after its title. If that was masked, the old name goes, with the indexes that list it.
    fn drop_renamed(&mut self) -> Result<()> {
        let root = &self.workspace.root;
        for path in
            dialects::all_files(root, &self.team).into_iter().filter(|path| Kind::of(&self.team, path) == Kind::Sheet)
        {
            let is_rendered = |seen: Snapshot| baseline::matches(&self.folder, &path, seen.fingerprint);
            if self.project(&path)?.0.is_some() || !Snapshot::of(&root.join(&path))?.is_some_and(is_rendered) {
                continue;
            }
            let is_listing = |old: &&Displaced| old.path == path || Kind::of(&self.team, &old.path) == Kind::SheetIndex;
            displaced::due(&self.folder, Sweep::Now)?.iter().filter(is_listing).for_each(Displaced::remove);
            for place in [root.join(&path), self.folder.join(names::flatten(&path))] {
                fs::remove_file(&place).at(&place)?;
            }
        }
        Ok(())
    }

    fn mask_everything(&mut self, mask: Mask<'_>) -> Result<()> {
        self.drop_renamed()?;
        for path in self.kept()? {
            let masked = self.mask_kept(&path, mask);
            self.or_note(masked);
        }
        for displaced in displaced::due(&self.folder, Sweep::Now)? {
            let masked = Baseline::lock(&self.folder, &displaced.path).and_then(|_lock| displaced.mask(mask));
            self.or_note(masked);
        }
        for place in self.unrendered()? {
            if !self.is_address(&place) {
                self.or_note(mask_in_place(&place, mask));
            }
        }
        let masked = self.mask_configuration(mask);
        self.or_note(masked);
        self.forget_versions()
    }

    /// Renders the masked events, then masks whatever still holds the secret.
    pub fn erase(mut self, mask: Mask<'_>) -> Pass {
        self.publish_all();
        let masked = self.mask_everything(mask);
        self.or_note(masked);
        self.pass
    }
}
