//! What daicho asks of git. Nothing else runs the program.

use crate::Result;
use crate::error::At;
use crate::sys::process;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// What git prints. `None` if it is not installed or refuses, as it does outside a repository.
fn output(folder: &Path, arguments: &[&OsStr]) -> Result<Option<Vec<u8>>> {
    let mut git = Command::new("git");
    // A repository's settings can name a program to run as its monitor.
    git.args(["-c", "core.fsmonitor="]).args(arguments).current_dir(folder);
    match process::run(&mut git, b"", TIME_LIMIT) {
        Ok(output) => Ok(output.status.success().then_some(output.stdout)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => Ok(None),
        Err(error) => Err(io::Error::new(error.kind(), format!("git: {error}"))).at(folder),
    }
}

/// The files below `folder` that git does not ignore, relative to it. `None` if git has no say there.
pub(crate) fn unignored_files(folder: &Path) -> Result<Option<Vec<PathBuf>>> {
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"].map(OsStr::new);
    // A folder that its repository ignores as a whole lists as nothing.
    let mut listing = output(folder, &list)?.filter(|names| !names.is_empty());
    if listing.is_none() && folder.join(".gitignore").exists() {
        // An empty repository lets git apply the ignore file of a folder that is in none.
        let Ok(empty) = tempfile::tempdir() else { return Ok(None) };
        output(folder, &["init".as_ref(), "--bare".as_ref(), empty.path().as_ref()])?;
        let options = ["--git-dir".as_ref(), empty.path().as_os_str(), "--work-tree=.".as_ref()];
        listing = output(folder, &[options.as_slice(), &list].concat())?;
    }
    Ok(listing.map(|names| {
        let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        names.map(|name| OsStr::from_bytes(name).into()).collect()
    }))
}

/// The main checkout of the linked worktree whose top is `folder`. Every command asks, so this only reads files.
pub(crate) fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(folder.join(".git")).ok()?;
    let own = folder.join(link.strip_prefix("gitdir:")?.trim());
    // A submodule has such a link too, but no `commondir`.
    let common = own.join(fs::read_to_string(own.join("commondir")).ok()?.trim()).canonicalize().ok()?;
    common.parent().map(Path::to_owned)
}
