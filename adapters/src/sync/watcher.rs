//! Keeps files and journal in step for a long-running process, at the price of a few `stat` calls when idle.

use super::displaced::{self, Sweep};
use super::snapshot::Wait;
use super::{Files, Pass, Scope, Snapshot};
use crate::{Result, Workspace, dialects};
use daicho_journal::{Seq, Team};
use daicho_projections::Slot;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

/// How often the files beside the usual ones, which can be thousands, are looked at.
const FULL_LOOK: Duration = Duration::from_secs(5);
/// A second write within the same tick of the file system's clock would not show, so a file this young is read again.
const TOO_YOUNG: Duration = Duration::from_millis(50);

type Marks = BTreeMap<String, Option<(u64, u64, SystemTime)>>;

/// Versions of the files that several agents add to, read the moment that they were saved. The next save may replace
/// one long before a poll gets to it.
#[derive(Clone, Default)]
pub struct Glimpses(Arc<Mutex<Vec<(String, Snapshot)>>>);

impl Glimpses {
    const MOST_BYTES: usize = 32 << 20;

    /// For each file event, so it must be quick.
    pub fn take(&self, root: &Path, file: &Path) {
        let Some(path) =
            file.strip_prefix(root).ok().and_then(Path::to_str).filter(|path| dialects::is_shared_list(path))
        else {
            return;
        };
        let Ok(Some(seen)) = Snapshot::settled(file, Wait::No) else { return };
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = kept.iter().all(|(other, known)| (other.as_str(), known.fingerprint) != (path, seen.fingerprint));
        if is_new
            && !seen.in_flight
            && kept.iter().map(|(_, known)| known.bytes.len()).sum::<usize>() < Glimpses::MOST_BYTES
        {
            kept.push((path.into(), seen));
        }
    }
}

#[derive(Default)]
pub struct Watcher {
    pub glimpses: Glimpses,
    team: Team,
    head: Option<Seq>,
    usual: Marks,
    all: Marks,
    looked_at_all: Option<Instant>,
}

fn marks(workspace: &Workspace, paths: impl IntoIterator<Item = String>) -> Marks {
    let mark = |path: &str| {
        let found = std::fs::metadata(workspace.root.join(path)).ok()?;
        let modified = found.modified().ok()?;
        let young = modified.elapsed().is_ok_and(|age| age < TOO_YOUNG);
        Some((found.ino(), found.len(), if young { SystemTime::now() } else { modified }))
    };
    paths.into_iter().map(|path| (path.clone(), mark(&path))).collect()
}

impl Watcher {
    /// Imports whatever was edited, and repairs whatever is stale or missing.
    pub fn poll(&mut self, workspace: &Workspace) -> Result<Pass> {
        let head = workspace.engine.head()?;
        let appended = self.head != Some(head);
        if appended {
            self.team = workspace.team()?;
        }
        let slots = dialects::slots(&self.team).into_iter().chain([Slot::Board]);
        let usual = marks(workspace, slots.filter_map(|slot| dialects::path(&self.team, &slot)));
        let changed: Vec<String> = usual
            .iter()
            .filter(|(path, mark)| self.usual.get(*path) != Some(mark))
            .map(|(path, _)| path.clone())
            .collect();
        let mut everything = changed.iter().any(|path| usual[path].is_none());
        if self.looked_at_all.is_none_or(|last| last.elapsed() > FULL_LOOK) {
            let others =
                dialects::all_files(&workspace.root, &self.team).into_iter().filter(|path| !usual.contains_key(path));
            let all = marks(workspace, others);
            everything |= all != self.all || self.looked_at_all.is_none();
            (self.all, self.looked_at_all) = (all, Some(Instant::now()));
        }
        let mut files = Files::new(workspace, self.team.clone());
        let glimpses = std::mem::take(&mut *self.glimpses.0.lock().unwrap_or_else(PoisonError::into_inner));
        for (path, glimpse) in glimpses.iter().filter(|(path, _)| usual.contains_key(path)) {
            let taken = files.take_glimpse(path, glimpse);
            files.or_note(taken);
        }
        let pass = if everything {
            files.sync()
        } else if appended
            || !changed.is_empty()
            || !files.revisit.is_empty()
            || !displaced::due(&files.folder, Sweep::Now)?.is_empty()
        {
            files.import_edits(Scope::Work);
            files.revisit.extend(changed);
            if appended {
                files.forget_removed()?;
            }
            files.publish()
        } else {
            return Ok(Pass::default());
        };
        // A file that was being saved, or could not be written, is due again at the next poll.
        self.usual = usual;
        let folder = workspace.private().join("files");
        self.usual.retain(|path, mark| mark.is_none() || path.ends_with(".md") || is_settled(workspace, &folder, path));
        self.head = Some(head).filter(|_| pass.failures.is_empty());
        Ok(pass)
    }
}

fn is_settled(workspace: &Workspace, folder: &Path, path: &str) -> bool {
    let seen = Snapshot::of(&workspace.root.join(path));
    seen.is_ok_and(|seen| {
        seen.is_none_or(|seen| seen.bytes.is_empty() || super::baseline::matches(folder, path, seen.fingerprint))
    })
}
