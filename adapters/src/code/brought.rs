//! What `setup` has brought into a worktree, such as a `.env`. It is in no snapshot, whatever becomes of `.gitignore`.

use super::home::file_beside;
use crate::Result;
use crate::git::Git;
use crate::sys::atomic_write;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The end of an entry that stands for a folder which git ignored.
pub(super) const ALL_IN_IT: &[u8] = b"/*";

/// Paths from the worktree's top, each ended by a NUL.
pub(super) struct Brought(Vec<u8>);

fn entries(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|path| !path.is_empty())
}

/// With the slash at its end.
fn folder_of(entry: &[u8]) -> Option<&[u8]> {
    entry.ends_with(ALL_IN_IT).then(|| &entry[..entry.len() - 1])
}

impl Brought {
    /// `None` until `setup` has been run there.
    pub fn of(top: &Path) -> Option<Brought> {
        fs::read(file_beside(top, "setup")).ok().map(Brought)
    }

    /// Notes every file that git does not have in its index.
    pub fn note(top: &Path) -> Result<()> {
        let git = Git::at(top);
        let mut listing = git.feed(&["ls-files", "-z", "--others", "--exclude-standard"], b"")?;
        // This names a folder only if a pattern does, and not because all that is in it so far is ignored.
        let status =
            ["--no-optional-locks", "status", "-z", "--porcelain", "--no-renames", "-unormal", "--ignored=matching"];
        for path in entries(&git.feed(&status, b"")?).filter_map(|entry| entry.strip_prefix(b"!! ")) {
            listing.extend([path, if path.ends_with(b"/") { b"*\0" } else { b"\0" }].concat());
        }
        atomic_write::write(&file_beside(top, "setup"), &listing, None)
    }

    /// What the branch has by now is no longer `setup`'s.
    pub fn release_tracked(&self, git: &Git) -> Result<()> {
        let listing = git.feed(&["ls-files", "-z"], b"")?;
        let tracked: BTreeSet<&[u8]> = entries(&listing).collect();
        let is_tracked = |entry: &&[u8]| match folder_of(entry) {
            Some(folder) => tracked.range::<&[u8], _>(folder..).next().is_some_and(|next| next.starts_with(folder)),
            None => tracked.contains(entry),
        };
        let left = Vec::from_iter(self.paths().filter(|entry| !is_tracked(entry)).flat_map(|entry| [entry, b"\0"]));
        atomic_write::write(&file_beside(&git.folder, "setup"), &left.concat(), None)
    }

    pub fn forget(top: &Path) {
        let _ = fs::remove_file(file_beside(top, "setup"));
    }

    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        entries(&self.0)
    }

    pub fn has_folder_of(&self, path: &[u8]) -> bool {
        self.paths().filter_map(folder_of).any(|folder| path.starts_with(folder))
    }
}
