//! Running the `git` program, so that the user's configuration, filters and signing apply.

use super::text;
use crate::sys::process;
use crate::{Error, Result};
use daicho_journal::GitId;
use daicho_projections::ErrorCode;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;

/// A checkout of a large repository may fetch what it lacks.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// git sets these for its hooks, and they would point it at another repository than the folder's.
const INHERITED: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
];
/// A monitor or a hook can be a program from the tree that is under test. A replaced object is not the one that an id names.
const SETTINGS: [&str; 9] = [
    "-c",
    "core.fsmonitor=",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.quotePath=false",
    "-c",
    "submodule.recurse=false",
    "--no-replace-objects",
];

/// git in one folder.
#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    lock: Option<Arc<File>>,
}

impl Git {
    pub fn at(folder: &Path) -> Git {
        Git { folder: folder.to_owned(), variables: Vec::new(), lock: None }
    }

    /// Each git that it runs holds `lock` too, so whoever takes it next meets none that outlived a killed daicho.
    pub fn holding(self, lock: Arc<File>) -> Git {
        Git { lock: Some(lock), ..self }
    }

    pub fn in_folder(&self, folder: &Path) -> Git {
        Git { folder: folder.to_owned(), ..self.clone() }
    }

    /// It also reads the objects in these folders.
    pub fn with_alternates(self, folders: &[PathBuf]) -> Git {
        // Quoted, as a path may have the colon that separates them.
        let quote = |folder: &PathBuf| {
            let octal: String =
                folder.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
            format!("\"{octal}\"")
        };
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", folders.iter().map(quote).collect::<Vec<_>>().join(":"))
    }

    pub fn with(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Git {
        self.variables.push((name, value.as_ref().to_owned()));
        self
    }

    pub(super) fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.args(SETTINGS).current_dir(&self.folder).env("GIT_TERMINAL_PROMPT", "0");
        for name in INHERITED {
            git.env_remove(name);
        }
        git.envs(self.variables.iter().map(|(name, value)| (name, value)));
        git
    }

    /// However it ends, if it could be run.
    pub fn output(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Output> {
        process::run_holding(self.command().args(arguments), input, TIME_LIMIT, self.lock.as_deref()).map_err(|error| {
            match error.kind() {
                io::ErrorKind::NotFound if self.folder.is_dir() => {
                    Error::invalid(ErrorCode::Git, "git is not installed, or not on PATH", "install git 2.38 or later")
                }
                _ => Error::Io {
                    path: self.folder.clone(),
                    cause: io::Error::new(error.kind(), format!("git: {error}")),
                },
            }
        })
    }

    /// What it prints. It is an error if git fails, with git's own words.
    pub fn feed(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(arguments, input)?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(arguments, &output)) }
    }

    pub(crate) fn failure(&self, arguments: &[impl AsRef<OsStr>], output: &Output) -> Error {
        let words = arguments.iter().map(|word| word.as_ref().to_string_lossy());
        let name =
            { words }.find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default().into_owned();
        let said = String::from_utf8_lossy(&output.stderr);
        let mut lines: Vec<&str> =
            said.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("hint:")).collect();
        lines.drain(..lines.len().saturating_sub(4));
        let cause = if lines.is_empty() { output.status.to_string() } else { lines.join("; ") };
        Error::Io { path: self.folder.clone(), cause: io::Error::other(format!("git {name}: {cause}")) }
    }

    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        self.feed(arguments, b"").map(text)
    }

    /// `None` if git says no.
    pub fn ask(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Option<String>> {
        let output = self.output(arguments, b"")?;
        Ok(output.status.success().then(|| text(output.stdout)))
    }

    /// For a command that prints an object's id.
    pub fn id(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<GitId> {
        self.parse_id(&text(self.feed(arguments, input)?))
    }

    pub(crate) fn parse_id(&self, printed: &str) -> Result<GitId> {
        printed.parse().map_err(|cause: String| Error::Io { path: self.folder.clone(), cause: io::Error::other(cause) })
    }
}
