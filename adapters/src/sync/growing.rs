//! Folders that gain an entry for each piece of work. An everyday command looks only at the entries that are new or
//! unfinished, and lists such a folder only after someone has added, replaced or removed one.

use super::baseline::{self, Fingerprint};
use super::names::flatten;
use super::{Files, Snapshot};
use crate::Result;
use crate::dialects::{Dialect, FileFamily};
use crate::sys::atomic_write;
use crate::sys::listing::{MAX_DEPTH, files_in};
use daicho_projections::State;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Below the baselines. It is a cache: without it, each folder is gone through once more.
pub(super) const LISTINGS: &str = "listings";
/// A folder with fewer entries is quick to list, so it is listed after daicho's own writes too.
const MANY: usize = 200;
/// A second change within the same tick of the file system's clock leaves a folder's time as it is.
const LONGEST_TICK: Duration = Duration::from_secs(2);

/// A folder's inode and modification time.
type Stamp = (u64, SystemTime);

/// What was found when a folder was last listed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Listing {
    /// The listing holds while the folder has this.
    stamp: Option<Stamp>,
    is_large: bool,
    unfinished: BTreeSet<String>,
}

pub(super) struct Folder {
    place: PathBuf,
    /// Its [`Listing`], as JSON.
    listing: PathBuf,
    /// A hash of each finished entry's name and inode, so that a file that is saved by renaming counts as new.
    finished: PathBuf,
}

/// Replaces a file of the cache in one step. If that fails, the folder is only listed again.
fn keep(place: &Path, bytes: &[u8]) {
    let _ = atomic_write::write(place, bytes, None);
}

impl Folder {
    fn stamp(&self) -> Option<Stamp> {
        let found = fs::metadata(&self.place).ok()?;
        Some((found.ino(), found.modified().ok()?))
    }

    /// A stamp that any later change ends. For that, the time of a large folder that has just changed is set back a little.
    fn lasting_stamp(&self, is_large: bool) -> Option<Stamp> {
        let (inode, modified) = self.stamp()?;
        if modified.elapsed().is_ok_and(|age| age > LONGEST_TICK) {
            return Some((inode, modified));
        }
        let earlier = modified.checked_sub(Duration::from_micros(1)).filter(|_| is_large)?;
        File::open(&self.place).and_then(|folder| folder.set_modified(earlier)).ok()?;
        self.stamp().filter(|(_, now)| *now <= earlier)
    }

    fn load(&self) -> Listing {
        fs::read(&self.listing).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn save(&self, listing: &Listing) {
        keep(&self.listing, serde_json::json!(listing).to_string().as_bytes());
    }

    fn list(&self, was_large: bool, is_finished: &dyn Fn(&str) -> bool) -> Listing {
        let stored = fs::read(&self.finished).unwrap_or_default();
        let known: HashSet<&[u8; 8]> = stored.as_chunks().0.iter().collect();
        let mut listing = Listing { stamp: self.lasting_stamp(was_large), ..Listing::default() };
        let Ok(entries) = fs::read_dir(&self.place) else { return Listing::default() };
        let mut finished = Vec::new();
        for entry in entries.flatten() {
            let Some(name) = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.')) else {
                continue;
            };
            let hash = (Fingerprint::of(name.as_bytes()).0 as u64 ^ entry.ino()).to_le_bytes();
            if known.contains(&hash) || is_finished(&name) {
                finished.push(hash);
            } else {
                listing.unfinished.insert(name);
            }
        }
        if finished.as_flattened() != stored {
            keep(&self.finished, finished.as_flattened());
        }
        Listing { is_large: finished.len() + listing.unfinished.len() >= MANY, ..listing }
    }

    /// The names of the entries that are not finished. One that is finished is not asked about again until it is replaced.
    fn unfinished(&self, is_finished: &dyn Fn(&str) -> bool) -> BTreeSet<String> {
        let Some(stamp) = self.stamp() else { return BTreeSet::new() };
        let last = self.load();
        let now = if last.stamp == Some(stamp) {
            let unfinished = last.unfinished.iter().filter(|name| !is_finished(name)).cloned().collect();
            Listing { unfinished, ..last }
        } else {
            self.list(last.is_large, is_finished)
        };
        if now != last {
            self.save(&now);
        }
        now.unfinished
    }
}

/// A large folder whose listing was up to date just before daicho wrote a file in or below it.
pub(super) struct Listed {
    folder: Folder,
    listing: Listing,
    /// The folder in it that the file is below, if it is not in it.
    entry: Option<String>,
}

impl Listed {
    /// daicho's own write is no reason to list the folder again.
    pub fn renew(mut self) {
        if self.folder.stamp() != self.listing.stamp {
            self.listing.stamp = self.folder.lasting_stamp(true);
            self.listing.unfinished.extend(self.entry);
            self.folder.save(&self.listing);
        }
    }
}

impl Files<'_> {
    fn growing_folder(&self, path: &str) -> Folder {
        let cache = |ending: &str| self.folder.join(LISTINGS).join(format!("{}.{ending}", flatten(path)));
        Folder { place: self.workspace.root.join(path), listing: cache("json"), finished: cache("finished") }
    }

    /// The entries of a folder that may hold an edit which matters to open work.
    fn unfinished_in(&self, state: &State<'_>, family: &dyn FileFamily, folder: &str) -> BTreeSet<String> {
        self.growing_folder(folder).unfinished(&|name| {
            let path = format!("{folder}/{name}");
            let place = self.workspace.root.join(&path);
            let is_imported = |seen: Snapshot| baseline::matches(&self.folder, &path, seen.fingerprint);
            match fs::metadata(&place) {
                Ok(found) if found.is_dir() => family.is_finished(state, &path),
                Ok(found) if found.is_file() && family.kind(&self.team, &path).is_some() => {
                    family.is_finished(state, &path) && Snapshot::of(&place).ok().flatten().is_some_and(is_imported)
                }
                _ => true,
            }
        })
    }

    /// The files in the growing folders that are new, replaced or unfinished.
    pub(super) fn unfinished_files(&self, state: &State<'_>) -> Vec<String> {
        let mut files = Vec::new();
        for family in Dialect::of(&self.team).families() {
            for (top, endings) in family.growing_folders() {
                let mut folders = vec![top.to_string()];
                while let Some(folder) = folders.pop() {
                    for name in self.unfinished_in(state, family, &folder) {
                        let path = format!("{folder}/{name}");
                        if family.run_folder() == Some(top) {
                            files.extend(files_in(&self.workspace.root, &path, endings));
                        } else if self.workspace.root.join(&path).is_dir() {
                            folders.extend((path.matches('/').count() < MAX_DEPTH).then_some(path));
                        } else if endings.iter().any(|ending| name.ends_with(ending)) {
                            files.push(path);
                        }
                    }
                }
            }
        }
        files
    }

    /// The names of the run folders on disk, whether or not they hold anything yet. Runs that have ended may be left out.
    pub fn run_folders(&self) -> Result<Vec<String>> {
        let of_family = |state: &State<'_>, family: &dyn FileFamily| {
            family.run_folder().map(|folder| self.unfinished_in(state, family, folder)).unwrap_or_default()
        };
        let families = Dialect::of(&self.team).families();
        Ok(self.workspace.engine.read(|state, _| families.flat_map(|family| of_family(state, family)).collect())?)
    }

    /// To be renewed once the file at `path` is written.
    pub(super) fn listed_above(&self, path: &str) -> Vec<Listed> {
        let mut tops = Dialect::of(&self.team).families().flat_map(FileFamily::growing_folders);
        let Some((top, _)) = tops.find(|(top, _)| path.starts_with(top)) else { return Vec::new() };
        let listed = |(end, _): (usize, &str)| {
            let (folder, entry) = (self.growing_folder(&path[..end]), path[end + 1..].split_once('/'));
            let listing =
                Some(folder.load()).filter(|it| it.is_large && it.stamp.is_some() && it.stamp == folder.stamp())?;
            Some(Listed { folder, listing, entry: entry.map(|(name, _)| name.into()) })
        };
        path.match_indices('/').filter(|(end, _)| *end >= top.len()).filter_map(listed).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    #[test]
    fn only_new_replaced_and_unfinished_entries_are_asked_about() {
        let (work, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let folder =
            Folder { place: work.path().into(), listing: cache.path().join("a"), finished: cache.path().join("b") };
        let asked = || {
            let names = RefCell::new(BTreeSet::new());
            folder.unfinished(&|name| names.borrow_mut().insert(name.to_owned()) && name != "open");
            Vec::from_iter(names.take())
        };
        let add = |name: &str| fs::write(work.path().join(name), "").unwrap();
        (0..MANY).for_each(|number| add(&number.to_string()));
        add("open");
        assert_eq!(asked().len(), MANY + 1);
        // Each change comes within one tick of the look before it.
        for number in 0..20 {
            assert_eq!(asked(), ["open"]);
            assert_eq!(folder.load().stamp, folder.stamp());
            add(&format!("new{number}"));
            assert_eq!(asked(), [format!("new{number}"), "open".into()]);
        }
        add(".draft");
        fs::rename(work.path().join(".draft"), work.path().join("7")).unwrap();
        assert_eq!(asked(), ["7", "open"]);
    }
}
