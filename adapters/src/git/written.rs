//! Whether git is what last wrote a file, as in a stash, a checkout or a pull.

use super::{QUICK, ask, text};
use crate::Result;
use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) struct SavedFile<'a> {
    pub root: &'a Path,
    /// Relative to `root`.
    pub path: &'a str,
    pub bytes: &'a [u8],
    pub modified: SystemTime,
    /// Whether it is a new file in the place of the old one. git never writes in place.
    pub is_recreated: bool,
}

pub(crate) struct GitWrite {
    /// Since when the repository has had these bytes.
    pub held_since: SystemTime,
    /// The index records this very file, as after a checkout and not after `git stash pop`.
    pub is_checked_out: bool,
}

impl SavedFile<'_> {
    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Option<String>> {
        let arguments: Vec<&OsStr> = ["--literal-pathspecs"].iter().chain(arguments).map(OsStr::new).collect();
        Ok(ask(self.root, &arguments, input, QUICK)?.map(text))
    }

    /// When the repository got an object: by its own file, or once that is packed, by its first commit.
    fn held_since(&self, object: &str) -> Result<Option<SystemTime>> {
        let Some((folder, name)) = object.split_at_checked(2) else { return Ok(None) };
        let loose = self.git(&["rev-parse", "--git-path", &format!("objects/{folder}/{name}")], b"")?;
        if let Some(found) = loose.and_then(|place| self.root.join(place).metadata().ok()) {
            return Ok(found.created().or(found.modified()).ok());
        }
        if self.git(&["cat-file", "-e", object], b"")?.is_none() {
            return Ok(None);
        }
        let find = format!("--find-object={object}");
        let log =
            self.git(&["log", "--all", "-s", "--no-show-signature", "--format=%ct", &find, "--", self.path], b"")?;
        let first = log.unwrap_or_default().lines().filter_map(|line| line.parse().ok()).min();
        Ok(Some(UNIX_EPOCH + Duration::from_secs(first.unwrap_or(0))))
    }

    /// Whether git has left a conflict in it.
    pub fn is_unmerged(&self) -> bool {
        self.git(&["ls-files", "--unmerged", "--", self.path], b"")
            .is_ok_and(|stages| stages.is_some_and(|stages| !stages.is_empty()))
    }

    /// `None` if something else wrote it, or it is in no repository.
    pub fn git_write(&self) -> Result<Option<GitWrite>> {
        let is_in_repository = self.root.ancestors().any(|folder| folder.join(".git").exists());
        if !is_in_repository || self.git(&["ls-files", "--error-unmatch", "--", self.path], b"")?.is_none() {
            return Ok(None);
        }
        let is_checked_out = self.git(&["diff-files", "--quiet", "--", self.path], b"")?.is_some();
        if !is_checked_out && !self.is_recreated {
            return Ok(None);
        }
        let object = self.git(&["hash-object", "--stdin", "--path", self.path], self.bytes)?;
        // Bytes that git got only after they were saved have been added to it, and do not come from it.
        let held_since = self.held_since(&object.unwrap_or_default())?.filter(|since| *since < self.modified);
        Ok(held_since.map(|held_since| GitWrite { held_since, is_checked_out }))
    }
}
