//! The one notifier of a workspace: its lock, and starting and stopping it from outside.

use crate::agents::identity;
use crate::error::At;
use crate::tmux::Tmux;
use crate::{Result, Workspace};
use rustix::process::{Pid, Signal};
use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::Path,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

const LOCK: &str = "notifier.lock";
const LOG: &str = "notifier.log";
const STEP: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    /// One was running already.
    Running,
    Started,
    /// None runs, and this is why none could be started. What is pending stays queued.
    Unavailable(String),
}

/// Takes the lock, unless another notifier has it. The kernel lets it go however the process ends.
pub(super) fn claim(private: &Path, server: &str) -> Result<Option<File>> {
    let path = private.join(LOCK);
    let mut lock = File::options().create(true).append(true).open(&path).at(&path)?;
    // Whoever asks whether a notifier runs holds the lock for an instant.
    for _ in 0..20 {
        match lock.try_lock() {
            Ok(()) => {
                let note = format!("{} {server}\n", std::process::id());
                lock.set_len(0).and_then(|()| lock.write_all(note.as_bytes())).at(&path)?;
                return Ok(Some(lock));
            }
            Err(TryLockError::WouldBlock) => sleep(STEP),
            Err(TryLockError::Error(cause)) => return Err(cause).at(&path),
        }
    }
    Ok(None)
}

/// It asks the lock and not the process table, so it also works inside a sandbox.
pub fn is_running(workspace: &Workspace) -> bool {
    is_held(&workspace.private())
}

fn is_held(private: &Path) -> bool {
    File::open(private.join(LOCK)).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether this workspace has had a notifier and has none now.
pub fn has_stopped(workspace: &Workspace) -> bool {
    workspace.private().join(LOCK).exists() && !is_running(workspace)
}

/// The running notifier's process id, and the socket of the tmux server that it serves.
pub fn running(workspace: &Workspace) -> Option<(u32, String)> {
    holder(&workspace.private())
}

fn holder(private: &Path) -> Option<(u32, String)> {
    let note = fs::read_to_string(private.join(LOCK)).ok().filter(|_| is_held(private))?;
    let (pid, server) = note.trim_end().split_once(' ')?;
    Some((pid.parse().ok()?, server.into()))
}

/// Starts a notifier in the background, unless one runs or tmux cannot be reached.
pub fn ensure_running(workspace: &Workspace) -> Presence {
    if is_running(workspace) {
        return Presence::Running;
    }
    if let Err(cause) = Tmux::default().run(&[&["display-message", "-p", "#{pid}"]]) {
        return Presence::Unavailable(cause.to_string());
    }
    start(workspace).unwrap_or_else(|cause| Presence::Unavailable(cause.to_string()))
}

fn start(workspace: &Workspace) -> io::Result<Presence> {
    let path = workspace.private().join(LOG);
    let log = File::options().create(true).append(true).open(&path)?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["notify", "--leave-terminal"]).current_dir(&workspace.root);
    // It speaks for no agent, whoever started it.
    for name in identity::VARIABLES.into_iter().chain(["TMUX_PANE"]) {
        command.env_remove(name);
    }
    let mut child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
    for _ in 0..1_000 {
        let ended = child.try_wait()?.is_some();
        match running(workspace) {
            Some((pid, _)) if pid == child.id() => return Ok(Presence::Started),
            Some(_) if ended => return Ok(Presence::Running),
            _ if ended => break,
            _ => sleep(STEP),
        }
    }
    Ok(Presence::Unavailable(format!("it did not start; see {}", path.display())))
}

/// Puts this process in a session of its own, so that it outlives the terminal or tool call that started it.
pub fn leave_terminal() {
    // It fails only for a process that leads its group, which one started by `ensure_running` does not.
    let _ = rustix::process::setsid();
}

/// Ends the running notifier if it is the process `pid`, and says whether it did.
pub(crate) fn stop(private: &Path, pid: u32) -> bool {
    let is_it = || holder(private).is_some_and(|(running, _)| running == pid);
    let target = i32::try_from(pid).ok().and_then(Pid::from_raw).filter(|_| is_it());
    target.is_some_and(|target| rustix::process::kill_process(target, Signal::TERM).is_ok())
        && (0..500).any(|_| {
            sleep(STEP);
            !is_it()
        })
}
