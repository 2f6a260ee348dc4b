//! What daicho asks of git. Nothing else runs the program.

mod checkouts;
mod ignore;
mod merging;
mod objects;
mod program;
mod shelter;
mod written;

pub(crate) use checkouts::{checkouts, likely_main_checkout};
pub(crate) use ignore::ignore;
pub use merging::Merged;
pub use objects::ChangedFile;
pub use program::Git;
pub(crate) use shelter::shelter;
pub(crate) use written::SavedFile;

use crate::Result;
use crate::error::At;
use crate::sys::process;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// For a question that holds up a command.
const QUICK: Duration = Duration::from_secs(5);

/// What git prints. `None` if it is not installed or refuses, as it does outside a repository.
fn ask(folder: &Path, arguments: &[&OsStr], input: &[u8], time_limit: Duration) -> Result<Option<Vec<u8>>> {
    match process::run(Git::at(folder).command().args(arguments), input, time_limit) {
        Ok(output) => Ok(output.status.success().then_some(output.stdout)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => Ok(None),
        Err(error) => Err(io::Error::new(error.kind(), format!("git: {error}"))).at(folder),
    }
}

fn output(folder: &Path, arguments: &[&OsStr]) -> Result<Option<Vec<u8>>> {
    ask(folder, arguments, b"", TIME_LIMIT)
}

fn text(printed: Vec<u8>) -> String {
    String::from_utf8_lossy(&printed).trim_end().into()
}

/// The short id and the message of each commit since a Unix time whose message holds `text`.
pub(crate) fn messages_with(folder: &Path, text: &str, since: i64) -> Result<Vec<(String, String)>> {
    if !folder.ancestors().any(|top| top.join(".git").exists()) {
        return Ok(Vec::new());
    }
    let (grep, since) = (format!("--grep={text}"), format!("--max-age={}", since.max(0)));
    let list = ["rev-list", "--all", "--fixed-strings", &grep, &since, "--format=%x00%h %B"].map(OsStr::new);
    let listing = self::text(output(folder, &list)?.unwrap_or_default());
    let entries = listing.split('\0').skip(1).filter_map(|entry| entry.split_once(' '));
    Ok(entries.map(|(commit, message)| (commit.into(), message.into())).collect())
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
