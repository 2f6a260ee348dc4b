//! Writes the files of any moment into another folder, and overwrites nothing there but its own earlier output.

use super::baseline::Fingerprint;
use super::rebuild::each_file;
use crate::error::At;
use crate::sys::limits;
use crate::{Error, Result, Workspace};
use daicho_journal::Seq;
use daicho_projections::ErrorCode;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path};

/// Lists what was written into a folder: each path with its fingerprint, as JSON.
const MANIFEST: &str = ".daicho-rebuilt";

fn fingerprint(bytes: &[u8]) -> String {
    format!("{:x}", Fingerprint::of(bytes).0)
}

/// Writes the files as they were at `at`, or are now, below `out`. Returns their paths.
pub fn render_into(workspace: &Workspace, out: &Path, at: Option<Seq>) -> Result<Vec<String>> {
    let refused = |message| Err(Error::invalid(ErrorCode::FolderInUse, message, "name a new or empty folder"));
    if Workspace::exists(out) {
        return refused(format!("{} is a workspace, whose files follow its own journal", out.display()));
    }
    let mut files = BTreeMap::new();
    workspace.engine.replay(at, |state, _| {
        each_file(state, workspace.engine.phrases(), |path, bytes, _| {
            files.insert(path, bytes);
            Ok(())
        })
    })??;
    let manifest = limits::read_text(&out.join(MANIFEST)).unwrap_or_default();
    let earlier: BTreeMap<String, String> = serde_json::from_str(&manifest).unwrap_or_default();
    let found =
        |path: &str| limits::read_file(&out.join(path), limits::FILE).ok().filter(|_| !out.join(path).is_symlink());
    let is_own = |path: &str| found(path).is_some_and(|bytes| earlier.get(path) == Some(&fingerprint(&bytes)));
    let is_in_the_way = |(path, bytes): &(&String, &Vec<u8>)| {
        out.join(path).symlink_metadata().is_ok() && !is_own(path) && found(path).as_ref() != Some(bytes)
    };
    if let Some((path, _)) = files.iter().find(is_in_the_way) {
        return refused(format!("{} is in the way, and `rebuild` did not write it", out.join(path).display()));
    }
    // What an earlier call wrote for another moment would pass for a file of this one.
    let is_below = |path: &str| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    for path in earlier.keys().filter(|path| !files.contains_key(*path) && is_below(path) && is_own(path)) {
        fs::remove_file(out.join(path)).at(&out.join(path))?;
    }
    // A file that was there already, with the same bytes, stays its owner's.
    let (mut written, privacy) = (BTreeMap::new(), workspace.privacy());
    for (path, bytes) in files.iter().filter(|(path, _)| is_own(path) || !out.join(path).exists()) {
        privacy.write(&out.join(path), bytes)?;
        written.insert(path, fingerprint(bytes));
    }
    privacy.write(&out.join(MANIFEST), serde_json::json!(written).to_string().as_bytes())?;
    Ok(files.into_keys().collect())
}
