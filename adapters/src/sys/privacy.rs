//! Creating files and folders that are no more open than a given folder, or than the umask allows.

use super::atomic_write;
use crate::Result;
use crate::error::At;
use std::fs::{DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// The mode of a new folder, before the umask. What exists already keeps its mode.
#[derive(Clone, Copy)]
pub struct Privacy(u32);

impl Privacy {
    pub(crate) fn like(folder: &Path) -> Privacy {
        Privacy(0o700 | atomic_write::mode_of(folder).map_or(0, |mode| mode & 0o077))
    }

    fn file_mode(self) -> u32 {
        self.0 & 0o666
    }

    /// With any missing folders above it.
    pub fn create_folder(self, folder: &Path) -> Result<()> {
        DirBuilder::new().recursive(true).mode(self.0).create(folder).at(folder)
    }

    pub(crate) fn create_folder_of(self, file: &Path) -> Result<()> {
        file.parent().map_or(Ok(()), |folder| self.create_folder(folder))
    }

    /// Opens a file for writing, empty.
    pub(crate) fn create_file(self, place: &Path) -> Result<File> {
        let open = || File::options().write(true).create(true).truncate(true).mode(self.file_mode()).open(place);
        match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.create_folder_of(place).and_then(|()| open().at(place))
            }
            opened => opened.at(place),
        }
    }

    /// Replaces or creates a file in one step.
    pub fn write(self, place: &Path, bytes: &[u8]) -> Result<()> {
        self.create_folder_of(place)?;
        atomic_write::write(place, bytes, (!place.exists()).then_some(self.file_mode()))
    }
}
