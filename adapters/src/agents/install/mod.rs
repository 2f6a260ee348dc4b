//! Wires daicho into a team's own files: wrappers in place of its scripts, and instructions for its agents.

pub(crate) mod additions;
pub mod instructions;
pub(crate) mod lookup;
mod permissions;
pub mod shims;

use crate::Result;
use crate::error::At;
use crate::sys::atomic_write::write;
use serde::{Deserialize, Serialize};
use std::{fs, io, path::Path};
use strum::{Display, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Action {
    Created,
    Updated,
    Wrapped,
    Restored,
    Removed,
    Unchanged,
}

#[derive(Debug, serde::Serialize)]
pub struct FileUpdate {
    /// Relative to the workspace.
    pub path: String,
    pub action: Action,
}

fn read(place: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(place) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).at(place),
    }
}

/// Applies `edit` to a file's bytes, which are empty if there is no such file. A link is followed, not replaced.
fn rewrite(root: &Path, path: &str, writes: bool, edit: impl FnOnce(&[u8]) -> Result<Vec<u8>>) -> Result<FileUpdate> {
    let place = root.join(path).canonicalize().unwrap_or(root.join(path));
    let before = read(&place)?;
    let after = edit(before.as_deref().unwrap_or_default())?;
    let action = match before {
        _ if before.as_deref().unwrap_or_default() == after => Action::Unchanged,
        _ if !writes => Action::Updated,
        Some(_) if after.is_empty() => fs::remove_file(&place).map(|()| Action::Removed).at(&place)?,
        Some(_) => write(&place, &after, None).map(|()| Action::Updated)?,
        None => write(&place, &after, None).map(|()| Action::Created)?,
    };
    Ok(FileUpdate { path: path.into(), action })
}
