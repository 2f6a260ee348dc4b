//! Runs `setup` and the checks as CI would: with the operator's file rights, and with nothing of an agent's or daicho's.

use super::Code;
use crate::Result;
use crate::agents::Profiles;
use crate::agents::ancestry::Ancestry;
use crate::error::At;
use crate::sys::process::{self, Shell};
use daicho_journal::CheckResult;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// Names the person's project folder, for `setup` to copy from.
const PROJECT: &str = "DAICHO_PROJECT";
/// Holds a locked file for each running command, with its process id.
const RUNNING: &str = "running";
/// How much of the end of the output is kept.
const KEPT: usize = 4000;
/// Variables that start so are an agent's, the store's, or those of whoever started daicho. The CLIs' profiles name more.
const WITHHELD: [&str; 14] = [
    "DAICHO_",
    "AGENT_ROLE",
    "TMUX",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "PG",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CONDA_DEFAULT_ENV",
    "PYTHONPATH",
    "PYTHONHOME",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
];

/// `PATH` without an active virtual environment or anything in the project, where the person's own copy would be found.
fn search_path(project: &Path) -> Option<OsString> {
    let environments =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).filter(|folder| !folder.is_empty());
    let left_out: Vec<PathBuf> =
        environments.map(|folder| Path::new(&folder).join("bin")).chain([project.to_owned()]).collect();
    env::join_paths(
        env::split_paths(&env::var_os("PATH")?)
            .filter(|folder| !left_out.iter().any(|other| folder.starts_with(other))),
    )
    .ok()
}

/// Whether this process was started by a check or by `setup` of the workspace at `root`.
pub fn is_inside_check(root: &Path) -> bool {
    let is_above = |marker: PathBuf| {
        let pid: u32 = fs::read_to_string(&marker).ok()?.trim().parse().ok()?;
        File::open(&marker).ok()?.try_lock_shared().err()?;
        Some(
            crate::agents::ancestry::process_group() == Some(pid)
                || Ancestry::get().processes.iter().any(|process| process.pid == pid),
        )
    };
    let mut markers = fs::read_dir(root.join(crate::workspace::PRIVATE).join(super::PRIVATE).join(RUNNING))
        .into_iter()
        .flatten()
        .flatten();
    env::var_os(PROJECT).is_some_and(|project| project == root)
        || markers.any(|marker| is_above(marker.path()) == Some(true))
}

/// The end of some output, as text that moves no cursor.
fn ending(output: &[u8]) -> String {
    let end = &output[output.len().saturating_sub(KEPT)..];
    // A cut line could hold half of a secret, which `redact` would not find.
    let whole = String::from_utf8_lossy(if output.len() > KEPT { &end[process::edge(end.iter())..] } else { end });
    whole.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

impl Code<'_> {
    /// How a command ended in `folder`, and the end of its output.
    pub(super) fn run_command(&self, name: &str, line: &str, folder: &Path) -> Result<(CheckResult, String)> {
        let running = self.private().join(RUNNING);
        let marker =
            fs::create_dir_all(&running).and_then(|()| tempfile::NamedTempFile::new_in(&running)).at(&running)?;
        marker.as_file().lock().at(&running)?;
        let profiles = Profiles::of(self.catalog, &self.team)?;
        let withheld = Vec::from_iter(WITHHELD.into_iter().chain(profiles.private_variables()));
        let prepare = |command: &mut Command| {
            for (name, _) in env::vars_os()
                .filter(|(name, _)| withheld.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())))
            {
                command.env_remove(name);
            }
            command.envs(search_path(&self.git.folder).map(|path| ("PATH", path)));
            command.current_dir(folder).env(PROJECT, &self.workspace.root).env("CI", "true").env("NO_COLOR", "1");
        };
        let (limit, began) = (Duration::from_secs(self.settings.timeout_secs.into()), Instant::now());
        let shell = Shell { line, marker: Some(marker.path()), joins_streams: true, time_limit: limit, kept: KEPT };
        let finished = process::run_shell(shell, prepare).at(folder)?;
        let (exit, timed_out) = (finished.status.and_then(|status| status.code()), finished.status.is_none());
        let result = CheckResult { name: name.into(), exit, timed_out, millis: began.elapsed().as_millis() as u64 };
        Ok((result, ending(&finished.stdout.into_bytes())))
    }
}
