//! The files in a worktree that are not the agent's work, and so are in no snapshot.

use crate::Result;
use crate::git::Git;
use crate::sys::atomic_write;
use std::fs;
use std::path::{Path, PathBuf};

/// What `setup` has brought and git does not ignore, such as a `.env`: paths from the worktree's top, each ended by a NUL.
pub(super) struct Brought(Vec<u8>);

fn place(top: &Path) -> PathBuf {
    top.with_file_name(format!(".{}.setup", top.file_name().unwrap_or_default().to_string_lossy()))
}

impl Brought {
    /// `None` until `setup` has been run there.
    pub fn of(top: &Path) -> Option<Brought> {
        fs::read(place(top)).ok().map(Brought)
    }

    /// Notes every file that git neither has in its index nor ignores.
    pub fn note(top: &Path) -> Result<()> {
        atomic_write::write(
            &place(top),
            &Git::at(top).feed(&["ls-files", "-z", "--others", "--exclude-standard"], b"")?,
            None,
        )
    }

    pub fn forget(top: &Path) {
        let _ = fs::remove_file(place(top));
    }

    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|byte| *byte == 0).filter(|path| !path.is_empty())
    }
}
