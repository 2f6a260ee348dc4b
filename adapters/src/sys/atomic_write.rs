//! Writing a file of the team's own, so that no reader sees half of it.

use crate::Result;
use crate::error::At;
use std::os::unix::fs::PermissionsExt;
use std::{fs, path::Path};

/// Replaces a file in one step, as a shell may be in the middle of reading it. Without a `mode` it keeps its own.
pub(crate) fn write(place: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    let folder = place.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).at(folder)?;
    let own = fs::metadata(place).ok().map(|found| found.permissions().mode());
    let draft = tempfile::NamedTempFile::new_in(folder).at(folder)?;
    fs::write(&draft, bytes).at(place)?;
    fs::set_permissions(&draft, fs::Permissions::from_mode(mode.or(own).unwrap_or(0o644))).at(place)?;
    draft.persist(place).map(drop).at(place)
}
