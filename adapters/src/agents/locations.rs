//! Where the paths in a CLI's profile lead.

use crate::{Error, Result};
use daicho_projections::ErrorCode;
use std::env;
use std::path::{Path, PathBuf};

const REPOSITORY: &str = "{repository}/";

/// The top of the checkout that `folder` is in, or `folder` if it is in none.
pub(super) fn top_of(folder: &Path) -> &Path {
    folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder)
}

/// `file` with a leading `${NAME:-default}` expanded, as a shell would.
fn expand(file: &str) -> String {
    let expanded = || {
        let (variable, rest) = file.strip_prefix("${")?.split_once('}')?;
        let (name, default) = variable.split_once(":-")?;
        Some(env::var(name).ok().filter(|value| !value.is_empty()).unwrap_or(default.into()) + rest)
    };
    expanded().unwrap_or(file.into())
}

/// Whether each checkout has its own `file`. Any other serves the worktrees too.
pub(super) fn is_in_project(file: &str) -> bool {
    !expand(file).starts_with(['~', '/'])
}

/// Where `file` is for a CLI that starts in `folder`.
pub(super) fn resolve(folder: &Path, file: &str) -> Result<PathBuf> {
    let file = expand(file);
    if let Some(rest) = file.strip_prefix("~/") {
        let homeless = || Error::invalid(ErrorCode::NoHome, format!("{file} has no home folder"), "set HOME");
        return Ok(env::home_dir().ok_or_else(homeless)?.join(rest));
    }
    Ok(file.strip_prefix(REPOSITORY).map_or_else(|| folder.join(&file), |rest| top_of(folder).join(rest)))
}
