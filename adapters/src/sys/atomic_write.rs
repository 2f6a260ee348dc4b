//! Replacing a file in one step, so that no reader sees half of it.

use crate::Result;
use crate::error::At;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The mode of a file that only its owner may read.
pub const OWNER_ONLY: u32 = 0o600;

/// Creates the folder if it is missing. The umask applies to `mode`. Without one, an existing file keeps its own.
pub fn write(place: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    let place = &target_of(place);
    draft(place, bytes, mode)?.persist(place).map(drop).at(place)
}

/// Like [`write`], but the bytes reach the disk before they replace the file.
pub fn write_durably(place: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    let place = &target_of(place);
    let draft = draft(place, bytes, mode)?;
    draft.as_file().sync_all().at(place)?;
    draft.persist(place).map(drop).at(place)
}

/// The file that a write to `place` is to replace, so that a link stays a link. It need not exist.
pub(crate) fn target_of(place: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(place.to_owned()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

pub fn mode_of(place: &Path) -> Option<u32> {
    fs::metadata(place).ok().map(|found| found.permissions().mode())
}

fn draft(place: &Path, bytes: &[u8], mode: Option<u32>) -> Result<NamedTempFile> {
    let folder = place.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).at(folder)?;
    let kept = mode_of(place).filter(|_| mode.is_none());
    let initial = Permissions::from_mode(if kept.is_some() { OWNER_ONLY } else { mode.unwrap_or(0o666) });
    let draft = tempfile::Builder::new().permissions(initial).tempfile_in(folder).at(folder)?;
    let mut file = draft.as_file();
    file.write_all(bytes).at(place)?;
    if let Some(mode) = kept {
        file.set_permissions(Permissions::from_mode(mode)).at(place)?;
    }
    Ok(draft)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_keeps_its_mode_unless_one_is_given() {
        let folder = tempfile::tempdir().unwrap();
        let place = folder.path().join("new/file");
        let state = || (fs::read_to_string(&place).unwrap(), mode_of(&place).unwrap() & 0o777);
        write(&place, b"1", Some(0o700)).unwrap();
        write(&place, b"2", None).unwrap();
        assert_eq!(state(), ("2".into(), 0o700));
        write_durably(&place, b"3", Some(OWNER_ONLY)).unwrap();
        assert_eq!(state(), ("3".into(), 0o600));
        assert_eq!(fs::read_dir(folder.path().join("new")).unwrap().count(), 1);
    }
}
