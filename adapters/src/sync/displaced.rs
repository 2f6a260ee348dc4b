//! Replacing a file without losing what an agent is writing to it.
//!
//! The new file and the old are exchanged in one step. An agent that had the old one open goes on writing to it,
//! so it is kept for a while. Its name records when it was displaced, what it held when last seen, what replaced it
//! and its path. Its modification time is set to zero, so that any later write shows in one `stat`.

use super::baseline::{Fingerprint, open_creating};
use super::erasure::mask_in_place;
use super::names::{self, flatten};
use super::snapshot::{Snapshot, Wait};
use crate::Result;
use crate::error::At;
use crate::sys::{atomic_write, privacy::Privacy};
use crate::workspace::PRIVATE;
use daicho_journal::Mask;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const KEPT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Displaced {
    /// The workspace path that it stood at.
    pub path: String,
    folder: PathBuf,
    since: u128,
    seen: Fingerprint,
    /// After a crash just before the exchange, the file holds this: daicho's own text.
    replacement: Fingerprint,
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn write_draft(place: &Path, bytes: &[u8], like: Option<&Snapshot>, privacy: Privacy) -> Result<()> {
    let mut file = privacy.create_file(place)?;
    let permitted = like.map_or(Ok(()), |old| file.set_permissions(old.permissions.clone()));
    let written = permitted.and_then(|()| file.write_all(bytes));
    // On a full disk, part of a draft would keep what room there is.
    written.inspect_err(|_| drop(fs::remove_file(place))).at(place)
}

/// Puts `bytes` at `path`, where `old` was last seen. Returns the displaced file if there was one, or `None` if the
/// file has appeared or vanished since and must be looked at again.
pub(super) fn replace(
    folder: &Path,
    root: &Path,
    path: &str,
    old: Option<&Snapshot>,
    bytes: &[u8],
) -> Result<Option<Option<Displaced>>> {
    let target = atomic_write::target_of(&root.join(path));
    let (parent, privacy) = (target.parent().unwrap_or(root), Privacy::like(&root.join(PRIVATE)));
    // On another file system, as behind a symlinked folder, the exchange has to happen beside the target.
    let beside = || parent.join(format!(".daicho-{}-{}", std::process::id(), now().as_nanos()));
    let Some(old) = old else {
        let draft = beside();
        write_draft(&draft, bytes, None, privacy)?;
        let linked = match renameat_with(CWD, &draft, CWD, &target, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOTSUP | Errno::NOSYS) => fs::rename(&draft, &target),
            renamed => renamed.map_err(Into::into),
        };
        return match linked.inspect_err(|_| drop(fs::remove_file(&draft))) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(None),
            linked => linked.map(|()| Some(None)).at(&target),
        };
    };
    let seen = if old.in_flight { Fingerprint::default() } else { old.fingerprint };
    let displaced = Displaced {
        path: path.into(),
        folder: folder.join("displaced"),
        since: now().as_nanos(),
        seen,
        replacement: Fingerprint::of(bytes),
    };
    names::keep(folder, path)?;
    let (place, draft) = (displaced.place(), displaced.folder.join(format!(".{}", flatten(path))));
    // A draft left by a crash may be read-only, as the file it was made for.
    write_draft(&draft, bytes, Some(old), privacy).or_else(|error| {
        fs::remove_file(&draft).map_err(|_| error).and_then(|()| write_draft(&draft, bytes, Some(old), privacy))
    })?;
    fs::rename(&draft, &place).at(&place)?;
    let mut exchanged = exchange(&place, &target);
    if exchanged == Err(Errno::XDEV) {
        let draft = beside();
        write_draft(&draft, bytes, Some(old), privacy)?;
        fs::remove_file(&place).and_then(|()| std::os::unix::fs::symlink(&draft, &place)).at(&place)?;
        exchanged = exchange(&draft, &target);
    }
    match exchanged.inspect_err(|_| displaced.remove()) {
        Err(Errno::NOENT) => Ok(None),
        exchanged => exchanged.map(|()| Some(Some(displaced))).at(&target),
    }
}

fn exchange(new: &Path, target: &Path) -> rustix::io::Result<()> {
    match renameat_with(CWD, new, CWD, target, RenameFlags::EXCHANGE) {
        // Without an exchange, a second name keeps the old file in reach.
        Err(Errno::INVAL | Errno::NOTSUP | Errno::NOSYS) => {
            let kept = new.with_file_name(format!(".daicho-old-{}", std::process::id()));
            let linked = rustix::fs::link(target, &kept);
            rustix::fs::rename(new, target)?;
            linked.map_or(Ok(()), |()| rustix::fs::rename(&kept, new))
        }
        exchanged => exchanged,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sweep {
    Now,
    /// Not if any process has looked in this second.
    OnceASecond,
}

/// The displaced files, oldest first.
pub(super) fn due(folder: &Path, when: Sweep) -> Result<Vec<Displaced>> {
    if when == Sweep::OnceASecond {
        let (place, second, mut last) = (folder.join("swept"), now().as_secs().to_le_bytes(), [0; 8]);
        let marker = open_creating(&place)?;
        if marker.read_exact_at(&mut last, 0).is_ok() && last == second {
            return Ok(Vec::new());
        }
        marker.write_all_at(&second, 0).at(&place)?;
    }
    let (baselines, folder) = (folder, folder.join("displaced"));
    let parse = |name: &str| {
        let mut parts = name.splitn(4, '-');
        let mut number = || u128::from_str_radix(parts.next()?, 16).ok();
        let (since, seen, replacement) = (number()?, Fingerprint(number()?), Fingerprint(number()?));
        Some(Displaced {
            path: names::unflatten(baselines, parts.next()?)?,
            folder: folder.clone(),
            since,
            seen,
            replacement,
        })
    };
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    let mut found: Vec<Displaced> = entries.filter_map(|entry| parse(entry.file_name().to_str()?)).collect();
    found.sort_by_key(|displaced| displaced.since);
    Ok(found)
}

impl Displaced {
    fn named(&self, seen: Fingerprint) -> PathBuf {
        self.folder.join(format!("{:x}-{:x}-{:x}-{}", self.since, seen.0, self.replacement.0, flatten(&self.path)))
    }

    fn place(&self) -> PathBuf {
        self.named(self.seen)
    }

    fn is_old(&self) -> bool {
        now().as_nanos().abs_diff(self.since) > KEPT.as_nanos()
    }

    pub fn may_have_changed(&self) -> bool {
        fs::metadata(self.place()).is_ok_and(|found| found.modified().ok() != Some(UNIX_EPOCH))
    }

    /// What it holds, if that is new and nobody is still writing it.
    pub fn late_write(&self) -> Result<Option<Snapshot>> {
        let place = self.place();
        let is_new = |late: &Snapshot| ![self.seen, self.replacement].contains(&late.fingerprint);
        if Snapshot::of(&place)?.is_some_and(|late| is_new(&late)) {
            return Ok(Snapshot::settled(&place, Wait::No)?.filter(|late| !late.in_flight));
        }
        let Ok(file) = File::open(&place) else { return Ok(None) };
        // With a second name it is still somebody's file, and keeps its time.
        if file.metadata().is_ok_and(|found| found.nlink() > 1) || file.set_modified(UNIX_EPOCH).is_err() {
            self.expire();
        } else if Snapshot::of(&place)?.is_some_and(|late| is_new(&late)) {
            // It was written between the look and the mark, which must not hide that.
            file.set_modified(SystemTime::now()).at(&place)?;
        }
        Ok(None)
    }

    pub fn note_seen(&self, seen: Fingerprint) -> Result<()> {
        fs::rename(self.place(), self.named(seen)).at(&self.folder)
    }

    /// Takes a secret out of it, and the fingerprints of other versions out of its name. Unless something was written
    /// to it late, the change is no edit.
    pub fn mask(&self, mask: Mask<'_>) -> Result<()> {
        let Some(now) = Snapshot::of(&self.place())?.map(|now| now.fingerprint) else { return Ok(()) };
        let is_known = [self.seen, self.replacement].contains(&now);
        let now = mask_in_place(&self.place(), mask)?.unwrap_or(now);
        let seen = if is_known { now } else { Fingerprint::default() };
        let renamed = Displaced { seen, replacement: seen, ..self.clone() };
        fs::rename(self.place(), renamed.place()).at(&self.folder)
    }

    pub fn expire(&self) {
        if self.is_old() {
            self.remove();
        }
    }

    pub fn remove(&self) {
        let place = self.place();
        let beside = fs::read_link(&place)
            .ok()
            .filter(|file| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".daicho-")));
        // Another process may be removing it too.
        beside.into_iter().chain([place]).for_each(|file| drop(fs::remove_file(file)));
    }
}
