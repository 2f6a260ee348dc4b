//! Taking a secret out of the files that daicho keeps, once the journal no longer has it.

use super::baseline::{self, Baseline, Fingerprint};
use super::displaced::{self, Displaced, Sweep};
use super::{Files, Pass, Snapshot};
use crate::Result;
use crate::dialects::{self, Kind};
use crate::error::At;
use crate::workspace::config;
use daicho_journal::{Mask, Seq};
use daicho_projections::Slot;
use daicho_projections::review::playbooks;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Every file below the private folder but the database's own.
fn private_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            private_files(&entry.path(), found);
        } else if entry.path().is_file() && !entry.file_name().as_encoded_bytes().starts_with(b"journal.db") {
            found.push(entry.path());
        }
    }
}

/// In place, as another process may have the file open and go on writing to it.
pub(super) fn mask_in_place(place: &Path, mask: Mask<'_>) -> Result<Option<Fingerprint>> {
    let Some(masked) = Snapshot::of(place)?.and_then(|seen| mask(&seen.bytes)) else { return Ok(None) };
    let file = File::options().write(true).open(place).at(place)?;
    file.write_all_at(&masked, 0).and_then(|()| file.set_len(masked.len() as u64)).at(place)?;
    Ok(Some(Fingerprint::of(&masked)))
}

impl Files<'_> {
    /// The files that daicho writes but does not render.
    fn unrendered(&self, mask: Mask<'_>) -> Result<Vec<PathBuf>> {
        let verdicts = self.workspace.engine.read(|state, _| playbooks::verdict_files(state))?;
        // A setting is hashed by the chain, and masking it would only make the file disagree with the team.
        let is_setting = mask(serde_json::json!(self.team).to_string().as_bytes()).is_some();
        let is_inside = |path: &String| path.split('/').all(|part| !matches!(part, "" | ".."));
        let named = verdicts.into_iter().filter(is_inside).chain((!is_setting).then(|| config::FILE.into()));
        let mut places = named.map(|path| self.workspace.root.join(path)).collect();
        private_files(&self.workspace.private(), &mut places);
        Ok(places)
    }

    fn kept(&self) -> Result<BTreeSet<String>> {
        let found = dialects::all_files(&self.workspace.root, &self.team).into_iter();
        Ok(found.chain(self.projected_paths()?).chain(dialects::path(&self.team, &Slot::Board)).collect())
    }

    /// The files that hold the secret, relative to the workspace.
    pub fn holding(&self, mask: Mask<'_>) -> Result<Vec<String>> {
        let root = &self.workspace.root;
        let mut found = Vec::new();
        for place in self.kept()?.iter().map(|path| root.join(path)).chain(self.unrendered(mask)?) {
            if place.is_file() && mask(&fs::read(&place).at(&place)?).is_some() {
                found.push(place.strip_prefix(root).unwrap_or(&place).display().to_string());
            }
        }
        Ok(found)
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
            for place in [root.join(&path), self.folder.join(super::names::flatten(&path))] {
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
        for place in self.unrendered(mask)? {
            self.or_note(mask_in_place(&place, mask));
        }
        Ok(())
    }

    /// Renders the masked events, then masks whatever still holds the secret.
    pub fn erase(mut self, mask: Mask<'_>) -> Pass {
        self.publish_all();
        let masked = self.mask_everything(mask);
        self.or_note(masked);
        self.pass
    }
}
