//! The latest head that this user has seen in a workspace, as a checkpoint in the state folder.
//!
//! It is written after the journal's commit, in place and without a flush, so it may be behind but is never ahead.
//! Where the folder cannot be read or written, as in a sandbox, the next process that can catches up.

use super::Loss;
use crate::sys::{listing, state_folder::state_folder};
use crate::{Result, Workspace};
use daicho_journal::{Checkpoint, Head, digest};
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(super) const PLACE: &str = "your state folder";
/// The extension of the file beside a checkpoint that names its workspace.
const WORKSPACE: &str = "workspace";

fn place(root: &Path) -> Option<PathBuf> {
    Some(
        state_folder()
            .ok()
            .filter(|_| root.is_absolute())?
            .join("checkpoints")
            .join(digest(root.as_os_str().as_bytes())),
    )
}

/// A lock is held for microseconds, unless its process has been stopped.
fn locked(file: File, lock: fn(&File) -> std::result::Result<(), TryLockError>) -> Option<File> {
    for _ in 0..500 {
        match lock(&file) {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(200)),
            outcome => return outcome.ok().map(|()| file),
        }
    }
    None
}

fn held_in(file: &File) -> Option<Checkpoint> {
    let mut bytes = [0; 512];
    let length = file.read_at(&mut bytes, 0).ok()?;
    str::from_utf8(&bytes[..length]).ok()?.parse().ok()
}

fn read_at(place: &Path) -> Option<Checkpoint> {
    held_in(&locked(File::open(place).ok()?, File::try_lock_shared)?)
}

/// The longest checkpoint of this journal that was kept for a folder which has none now: it was moved or restored.
fn left_behind(own: &Path, id: &str) -> Option<(PathBuf, Checkpoint)> {
    let folder = own.parent()?;
    let of_journal = |name: &String| {
        let place = Some(folder.join(name)).filter(|place| place.extension().is_none() && place != own)?;
        let checkpoint = read_at(&place).filter(|checkpoint| checkpoint.journal == id)?;
        let root = fs::read(place.with_extension(WORKSPACE)).map(|root| PathBuf::from(OsString::from_vec(root)));
        (!root.is_ok_and(|root| Workspace::exists(&root))).then_some((place, checkpoint))
    };
    listing::names_in(folder).iter().filter_map(of_journal).max_by_key(|(_, checkpoint)| checkpoint.head.seq)
}

/// Where a checkpoint is kept after a journal that does not hold it has taken its place at `head`.
fn replaced_at(own: &Path, head: &Head) -> PathBuf {
    own.with_extension(digest(head.hash.as_bytes()))
}

/// Keeps a checkpoint that is given up, for the day when its journal comes back, here or in another folder.
fn set_aside(own: &Path, former: &Checkpoint, id: &str, head: &Head) {
    let place = if former.journal == id {
        replaced_at(own, head)
    } else {
        own.with_file_name(digest(former.journal.as_bytes()))
    };
    let _ = fs::write(place, former.to_string());
}

/// The checkpoint that counts for a workspace, given what its `own` place holds, with the place that it is from.
fn choose(workspace: &Workspace, own: &Path, held: Option<Checkpoint>) -> Result<Option<(PathBuf, Checkpoint)>> {
    // The later copy was put back, and nothing but the warning had been added to the shorter one.
    if let Some(place) = held.as_ref().map(|held| replaced_at(own, &held.head))
        && let Some(former) = read_at(&place)
        && workspace.engine.holds(&former.head)?
    {
        return Ok(Some((place, former)));
    }
    let id = workspace.engine.creation()?.0;
    let moved = held.as_ref().is_none_or(|held| held.journal != id).then(|| left_behind(own, &id)).flatten();
    Ok(moved.or(held.map(|held| (own.to_owned(), held))))
}

pub(super) fn read(workspace: &Workspace) -> Result<Option<Checkpoint>> {
    let Some(own) = place(&workspace.root) else { return Ok(None) };
    Ok(choose(workspace, &own, read_at(&own))?.map(|(_, checkpoint)| checkpoint))
}

/// What this checkpoint shows that the journal has lost.
pub(crate) fn loss(workspace: &Workspace) -> Result<Option<Loss>> {
    let Some(own) = place(&workspace.root) else { return Ok(None) };
    match read_at(&own) {
        Some(held) if workspace.engine.holds(&held.head)? => Ok(None),
        held => choose(workspace, &own, held)?.map_or(Ok(None), |(_, held)| Loss::against(workspace, held, PLACE)),
    }
}

fn open(own: &Path, root: &Path) -> io::Result<File> {
    let open = |create| File::options().read(true).write(true).create(create).truncate(false).mode(0o600).open(own);
    open(false).or_else(|_| {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(own.parent().unwrap_or(own))?;
        fs::write(own.with_extension(WORKSPACE), root.as_os_str().as_bytes())?;
        open(true)
    })
}

fn write(workspace: &Workspace, despite_loss: bool) -> Result<()> {
    let (engine, Some(own)) = (&workspace.engine, place(&workspace.root)) else { return Ok(()) };
    let Some(file) = open(&own, &workspace.root).ok().and_then(|file| locked(file, File::try_lock)) else {
        return Ok(());
    };
    let (held, Some(head)) = (held_in(&file), engine.last()?) else { return Ok(()) };
    let store = |id: String| {
        let text = Checkpoint::new(id, head.clone()).to_string();
        file.write_all_at(text.as_bytes(), 0).map(|()| text.len() as u64)
    };
    match held {
        Some(held) if held.head == head => {}
        // The text can only grow.
        Some(held) if engine.holds(&held.head)? => drop(store(held.journal)),
        held => {
            let (earlier, id) = (choose(workspace, &own, held.clone())?, engine.creation()?.0);
            let goes_on = earlier.as_ref().map_or(Ok(true), |(_, earlier)| engine.holds(&earlier.head))?;
            if !goes_on && !despite_loss {
                return Ok(());
            }
            if let Some(held) = held.filter(|held| !goes_on || held.journal != id) {
                set_aside(&own, &held, &id, &head);
            }
            if store(id).and_then(|length| file.set_len(length)).is_ok()
                && let Some((former, _)) = earlier.filter(|(place, _)| *place != own)
            {
                let _ = fs::remove_file(&former);
                if former.extension().is_none() {
                    let _ = fs::remove_file(former.with_extension(WORKSPACE));
                }
            }
        }
    }
    Ok(())
}

/// Why no checkpoint can be kept for this workspace, if none can.
pub fn obstacle(workspace: &Workspace) -> Option<String> {
    let Some(own) = place(&workspace.root) else { return state_folder().err().map(|cause| cause.to_string()) };
    open(&own, &workspace.root).err().map(|cause| format!("{}: {cause}", own.parent().unwrap_or(&own).display()))
}

/// Moves the checkpoint to the head, unless it shows a loss.
pub(crate) fn advance(workspace: &Workspace) -> Result<()> {
    write(workspace, false)
}

/// Moves it there in any case, once the loss is on record.
pub(crate) fn reset(workspace: &Workspace) -> Result<()> {
    write(workspace, true)
}
