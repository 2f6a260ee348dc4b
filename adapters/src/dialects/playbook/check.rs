//! Runs a reviewer's command, under a time limit and a cap on the output that is kept.

use super::worktree::Tree;
use crate::Result;
use crate::error::At;
use crate::sys::process::{self, Shell};
use crate::sys::shell;
use daicho_journal::Timestamp;
use daicho_projections::review::CheckRun;
use std::path::Path;
use std::time::Duration;

/// How much is kept of the start of each stream, and again of its end.
const KEPT: usize = 32 << 10;

/// A single word with spaces or shell syntax in it is run by `sh`. `tree` gives the state of the work tree.
pub fn run_check(
    words: &[String],
    top: &Path,
    folder: &Path,
    limit: Duration,
    round_opened: Timestamp,
    tree: impl Fn() -> Result<Tree>,
) -> Result<CheckRun> {
    let command = match words {
        [line] if !folder.join(line).exists() => line.clone(),
        _ => shell::join(words),
    };
    let before = tree()?;
    let shell = Shell { line: &command, marker: None, joins_streams: false, time_limit: limit, kept: KEPT };
    let finished = process::run_shell(shell, |sh| {
        sh.current_dir(folder);
    })
    .at(Path::new("sh"))?;
    let (exit, timed_out) = (finished.status.and_then(|status| status.code()), finished.status.is_none());
    let [stdout, stderr] =
        [finished.stdout, finished.stderr].map(|it| String::from_utf8_lossy(&it.into_bytes()).into());
    let after = tree()?;
    let altered = before.altered(&after, round_opened.utc().into());
    let folder = folder.canonicalize().at(folder)?;
    let folder = folder.strip_prefix(top).unwrap_or(&folder).display().to_string();
    Ok(CheckRun {
        command,
        folder,
        exit,
        timed_out,
        stdout,
        stderr,
        altered,
        tree_before: before.digest(),
        tree: after.digest(),
    })
}
