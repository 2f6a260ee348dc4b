//! Where `.daicho` is a link, a copy of the project has the same journal, but files that do not follow it.

use super::PRIVATE;
use crate::sys::{atomic_write, shell};
use crate::{Error, Result};
use daicho_projections::ErrorCode;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Holds the path of the folder that the journal belongs to.
const OWNER: &str = "owner";

fn identity(folder: &Path) -> Option<(u64, u64)> {
    folder.metadata().ok().map(|found| (found.dev(), found.ino()))
}

/// Refuses a folder whose linked journal another folder still uses. One that was moved takes its journal over.
pub(super) fn require_original(root: &Path) -> Result<()> {
    let private = root.join(PRIVATE);
    if !private.is_symlink() {
        return Ok(());
    }
    let owner = fs::read(private.join(OWNER)).ok().map(|path| PathBuf::from(OsString::from_vec(path)));
    let target = private
        .canonicalize()
        .ok()
        .and_then(|target| Some(target.parent()?.to_owned()).filter(|_| target.ends_with(PRIVATE)));
    match owner.or(target).filter(|owner| identity(&owner.join(PRIVATE)) == identity(&private)) {
        Some(owner) if identity(&owner) == identity(root) => Ok(()),
        Some(owner) if owner.join(super::config::FILE).exists() => {
            let message =
                format!("{} links to the journal of {}, and may be a copy of it", private.display(), owner.display());
            let hint = format!(
                "work in {}; or for a team of its own, remove the link and run `daicho init` here",
                shell::quote(&owner.to_string_lossy())
            );
            Err(Error::invalid(ErrorCode::OtherStore, message, hint))
        }
        // Someone who may only read can do no harm.
        _ => atomic_write::write(&private.join(OWNER), root.as_os_str().as_bytes(), None).or(Ok(())),
    }
}
