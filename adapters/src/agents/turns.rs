//! What hooks add to the screen: a turn has begun, though its busy marker may not be drawn yet.
//!
//! An interrupt or an API error fires no hook, so the marker file expires by itself and the screen decides.

use daicho_journal::AgentId;
use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

const LIFETIME: Duration = Duration::from_secs(2);

pub(super) fn marker(private: &Path, agent: &AgentId, name: &str) -> PathBuf {
    private.join("turns").join(format!("{agent}.{name}"))
}

/// Markers are only hints, so a failed write is ignored.
fn set(path: &Path) {
    let _ = path.parent().map(fs::create_dir_all);
    let _ = fs::write(path, "1");
}

pub(super) fn begin(private: &Path, agent: &AgentId) {
    set(&marker(private, agent, "begun"));
}

pub(super) fn end(private: &Path, agent: &AgentId) {
    let _ = fs::remove_file(marker(private, agent, "begun"));
}

/// A launch ends the turn and the jobs of the program before, and the new one may have no hooks to say so.
pub(super) fn forget(private: &Path, agent: &AgentId) {
    end(private, agent);
    let _ = fs::remove_file(marker(private, agent, "last"));
}

/// Whether a turn has begun and no stop hook has ended it. It may have been interrupted.
pub(super) fn is_open(private: &Path, agent: &AgentId) -> bool {
    marker(private, agent, "begun").exists()
}

pub(super) fn has_just_begun(private: &Path, agent: &AgentId) -> bool {
    let written = fs::metadata(marker(private, agent, "begun")).and_then(|file| file.modified());
    written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < LIFETIME))
}

/// For a CLI that lets only its prompt hook speak to the model: the next prompt is the first of a context.
pub(super) fn note_new_context(private: &Path, agent: &AgentId) {
    set(&marker(private, agent, "new"));
}

pub(super) fn take_new_context(private: &Path, agent: &AgentId) -> bool {
    fs::remove_file(marker(private, agent, "new")).is_ok()
}
