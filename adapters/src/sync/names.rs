//! A workspace path as the name of one file in the private folder.

use super::baseline::Fingerprint;
use crate::Result;
use crate::sys::atomic_write;
use std::fs;
use std::path::Path;

/// A file name has 255 bytes, and that of a displaced file needs the rest.
const LONGEST: usize = 160;
/// Starts the name of a path that is too long to spell out. No other name has it.
const HASHED: &str = "%%";
const LONG_PATHS: &str = "long-paths";

pub(super) fn flatten(path: &str) -> String {
    let spelled = path.replace('%', "%25").replace('/', "%2F");
    if spelled.len() <= LONGEST { spelled } else { format!("{HASHED}{:x}", Fingerprint::of(path.as_bytes()).0) }
}

/// Makes sure that [`unflatten`] can give this path back.
pub(super) fn keep(folder: &Path, path: &str) -> Result<()> {
    let name = flatten(path);
    if name.starts_with(HASHED) {
        atomic_write::write(&folder.join(LONG_PATHS).join(name), path.as_bytes(), None)
    } else {
        Ok(())
    }
}

pub(super) fn unflatten(folder: &Path, name: &str) -> Option<String> {
    if name.starts_with(HASHED) {
        return fs::read_to_string(folder.join(LONG_PATHS).join(name)).ok();
    }
    Some(name.replace("%2F", "/").replace("%25", "%"))
}
