//! Where a repository's checkouts are.

use super::{QUICK, ask};
use crate::Result;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(crate) struct Checkouts {
    /// A bare repository has none.
    pub main: Option<PathBuf>,
    pub all: Vec<PathBuf>,
}

/// The checkouts of the repository that `folder` is in. There are none outside a repository, or without git.
pub(crate) fn checkouts(folder: &Path) -> Result<Checkouts> {
    let listing = ask(folder, &["worktree", "list", "--porcelain"].map(OsStr::new), b"", QUICK)?.unwrap_or_default();
    let mut entries: Vec<Option<PathBuf>> = Vec::new();
    for line in listing.split(|byte| *byte == b'\n') {
        if let Some(path) = line.strip_prefix(b"worktree ") {
            entries
                .push(Path::new(OsStr::from_bytes(path)).canonicalize().ok().filter(|top| top.join(".git").exists()));
        } else if let (b"bare", Some(entry)) = (line, entries.last_mut()) {
            *entry = None;
        }
    }
    Ok(Checkouts { main: entries.first().cloned().flatten(), all: entries.into_iter().flatten().collect() })
}

/// Where the main checkout of the linked worktree at `top` is likely to be. It runs no program, and so is quick enough
/// for every command, but only [`checkouts`] is sure.
pub(crate) fn likely_main_checkout(top: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(top.join(".git")).ok()?;
    let own = top.join(link.strip_prefix("gitdir:")?.trim());
    // A submodule has such a link too, but no `commondir`.
    let common = own.join(fs::read_to_string(own.join("commondir")).ok()?.trim()).canonicalize().ok()?;
    common.parent().filter(|_| common.ends_with(".git")).map(Path::to_owned)
}
