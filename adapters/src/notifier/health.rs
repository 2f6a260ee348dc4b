//! Whether the notifier works. It notes its build in a file as it starts, and touches that file while it makes progress.

use super::process;
use crate::sys::atomic_write;
use crate::{Result, Workspace};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

const FILE: &str = "notifier.heartbeat";
const HUNG_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Working,
    Stopped,
    Hung,
    Outdated,
}

impl Health {
    /// What is wrong, to follow "the notifier".
    pub fn problem(self) -> Option<&'static str> {
        match self {
            Health::Working => None,
            Health::Stopped => Some("is not running, so nobody is woken"),
            Health::Hung => Some("hangs, so nobody is woken"),
            Health::Outdated => Some("runs an older build of daicho"),
        }
    }
}

/// A program's file as it was at some time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Build {
    pub path: PathBuf,
    inode: u64,
    modified: i64,
}

/// Taken once, as the system no longer gives the path after the file is replaced.
pub(super) static OWN_BUILD: LazyLock<Build> =
    LazyLock::new(|| std::env::current_exe().ok().and_then(|path| Build::at(&path)).unwrap_or_default());

impl Build {
    fn at(path: &Path) -> Option<Build> {
        let file = path.metadata().ok()?;
        Some(Build { path: path.into(), inode: file.ino(), modified: file.mtime() })
    }

    /// Whether it is another file than `other`, and was written earlier.
    pub fn is_older_than(&self, other: &Build) -> bool {
        self.path != other.path && self.modified < other.modified
    }

    pub fn is_replaced(&self) -> bool {
        Build::at(&self.path).is_some_and(|now| now != *self)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Heartbeat {
    pub pid: u32,
    pub build: Build,
    /// It runs in the background, with a watchdog.
    pub watched: bool,
}

impl Heartbeat {
    pub fn start(private: &Path, watched: bool) -> Result<()> {
        let heartbeat = Heartbeat { pid: std::process::id(), build: OWN_BUILD.clone(), watched };
        atomic_write::write(&private.join(FILE), &serde_json::to_vec(&heartbeat).unwrap_or_default(), None)
    }

    /// It writes no data, so it works on a full disk.
    pub fn touch(private: &Path) {
        let _ = File::open(private.join(FILE)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub fn read(private: &Path) -> Option<Heartbeat> {
        serde_json::from_slice(&fs::read(private.join(FILE)).ok()?).ok()
    }
}

pub fn health(workspace: &Workspace) -> Health {
    health_in(&workspace.private())
}

pub(super) fn health_in(private: &Path) -> Health {
    let Some((pid, _)) = process::holder(private) else {
        return if process::is_held(private) { Health::Working } else { Health::Stopped };
    };
    // Earlier releases have no heartbeat.
    let Some(Heartbeat { build, .. }) = Heartbeat::read(private).filter(|heartbeat| heartbeat.pid == pid) else {
        return Health::Outdated;
    };
    let touched = private.join(FILE).metadata().and_then(|file| file.modified());
    // A time in the future counts too, or setting the clock back would hide a hang.
    let silence = touched.map(|at| at.elapsed().unwrap_or_else(|ahead| ahead.duration())).unwrap_or_default();
    if silence > HUNG_AFTER {
        Health::Hung
    } else if build.is_replaced() || build.is_older_than(&OWN_BUILD) {
        Health::Outdated
    } else {
        Health::Working
    }
}
