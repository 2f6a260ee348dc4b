//! The one notifier of a workspace: its lock, and starting and stopping it from outside.

use super::health::{Health, Heartbeat, OWN_BUILD, health};
use super::watchdog;
use crate::agents::identity;
use crate::error::At;
use crate::sys::{descriptors, process};
use crate::tmux::Tmux;
use crate::workspace::PRIVATE;
use crate::{Result, Workspace};
use rustix::process::{Pid, Signal};
use std::{
    ffi::OsStr,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::Path,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

const TURN: &str = "notifier.turn";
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

/// Tries to lock a file, `tries` times. Whoever asks whether it is locked holds it for an instant.
pub(super) fn acquire(lock: &File, tries: u32) -> io::Result<bool> {
    for _ in 0..tries {
        match lock.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => sleep(STEP),
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
    }
    Ok(false)
}

/// Takes the lock, unless another notifier has it. The kernel lets it go however the process ends.
pub(super) fn claim(private: &Path, server: &Path, watched: bool) -> Result<Option<File>> {
    let path = private.join(LOCK);
    let mut lock = File::options().create(true).append(true).open(&path).at(&path)?;
    if !acquire(&lock, 20).at(&path)? {
        return Ok(None);
    }
    lock.set_len(0).at(&path)?;
    // The note is written even if this fails, as the watchdog needs the server's name to try again.
    let started =
        Heartbeat::start(private, watched).and_then(|()| if watched { watchdog::enable(private) } else { Ok(()) });
    lock.write_all(format!("{} {}\n", std::process::id(), server.display()).as_bytes()).at(&path)?;
    started.map(|()| Some(lock))
}

/// Keeps others from starting or stopping the notifier meanwhile. A holder that hangs is waited for only so long.
pub(super) fn take_turn(private: &Path) -> Option<File> {
    File::create(private.join(TURN)).ok().filter(|turn| acquire(turn, 2_000).unwrap_or(false))
}

/// It asks the lock and not the process table, so it also works inside a sandbox.
pub fn is_running(workspace: &Workspace) -> bool {
    is_held(&workspace.private())
}

pub(super) fn is_held(private: &Path) -> bool {
    is_locked(&private.join(LOCK))
}

pub(super) fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether this workspace has had a notifier and has none now.
pub fn has_stopped(workspace: &Workspace) -> bool {
    workspace.private().join(LOCK).exists() && !is_running(workspace)
}

/// The running notifier's process id, and the socket of the tmux server that it serves.
pub fn running(workspace: &Workspace) -> Option<(u32, String)> {
    holder(&workspace.private())
}

pub(super) fn holder(private: &Path) -> Option<(u32, String)> {
    is_held(private).then(|| note(private)).flatten()
}

/// The process id and the socket of the last notifier, which may have ended.
pub(super) fn note(private: &Path) -> Option<(u32, String)> {
    let note = fs::read_to_string(private.join(LOCK)).ok()?;
    let (pid, server) = note.trim_end().split_once(' ')?;
    Some((pid.parse().ok()?, server.into()))
}

/// Starts a notifier in the background, unless one works or tmux cannot be reached.
pub fn ensure_running(workspace: &Workspace) -> Presence {
    if health(workspace) == Health::Working {
        return Presence::Running;
    }
    ensure_serving(workspace, &Tmux::of_team(&workspace.root))
}

/// The same, and it also replaces one that serves another server than `tmux`.
pub(crate) fn ensure_serving(workspace: &Workspace, tmux: &Tmux) -> Presence {
    let server = match tmux.socket_path() {
        Ok(server) => server,
        Err(cause) => return Presence::Unavailable(cause.to_string()),
    };
    let _turn = take_turn(&workspace.private());
    if health(workspace) == Health::Working && running(workspace).is_none_or(|(_, its)| Path::new(&its) == server) {
        return Presence::Running;
    }
    replace(&OWN_BUILD.path, &workspace.root, &server)
}

/// Starts `program` as the notifier, in place of any that runs. The caller holds the turn.
pub(super) fn replace(program: &Path, root: &Path, server: &Path) -> Presence {
    let private = root.join(PRIVATE);
    if let Some((pid, _)) = holder(&private) {
        // An old notifier is better than a new program that is broken or half written.
        let trial = process::run(Command::new(program).arg("--version"), b"", Duration::from_secs(10));
        if !trial.is_ok_and(|output| output.status.success()) {
            return Presence::Unavailable(format!("{} does not run", program.display()));
        }
        if !end(&private, pid) {
            return Presence::Unavailable(format!("process {pid} could not be ended"));
        }
    }
    start(program, root, server).unwrap_or_else(|cause| Presence::Unavailable(cause.to_string()))
}

/// Starts `program notify` in the background, writing to the log.
pub(super) fn spawn(program: &Path, root: &Path, arguments: &[&OsStr]) -> io::Result<Child> {
    descriptors::keep_from_children();
    let log = File::options().create(true).append(true).open(root.join(PRIVATE).join(LOG))?;
    let mut command = Command::new(program);
    command.args(["notify", "--leave-terminal"]).args(arguments).current_dir(root);
    // It speaks for no agent, whoever started it, and its folder alone names the workspace.
    for name in identity::VARIABLES.into_iter().chain(["TMUX_PANE"]) {
        command.env_remove(name);
    }
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
}

fn start(program: &Path, root: &Path, server: &Path) -> io::Result<Presence> {
    let private = root.join(PRIVATE);
    let mut child = spawn(program, root, &["--server".as_ref(), server.as_os_str()])?;
    let mut presence = Presence::Unavailable(format!("it did not start; see {}", private.join(LOG).display()));
    for _ in 0..1_000 {
        let ended = child.try_wait()?.is_some();
        match holder(&private) {
            Some((pid, _)) if pid == child.id() => presence = Presence::Started,
            Some(_) if ended => presence = Presence::Running,
            _ if ended => {}
            _ => {
                sleep(STEP);
                continue;
            }
        }
        break;
    }
    std::thread::spawn(move || child.wait());
    Ok(presence)
}

/// Puts this process in a session of its own, so that it outlives the terminal or tool call that started it.
pub fn leave_terminal() {
    // It fails only for a process that leads its group, which one started by `ensure_running` does not.
    let _ = rustix::process::setsid();
}

/// Ends the running notifier if it is the process `pid`, and says whether it did.
fn end(private: &Path, pid: u32) -> bool {
    let is_it = || holder(private).is_some_and(|(running, _)| running == pid);
    let target = i32::try_from(pid).ok().and_then(Pid::from_raw).filter(|_| is_it());
    // It has nothing to tidy up, and a stopped process would act on no other signal.
    target.is_some_and(|target| rustix::process::kill_process(target, Signal::KILL).is_ok())
        && (0..500).any(|_| {
            sleep(STEP);
            !is_it()
        })
}

/// Ends the watchdog, and the notifier if `is_meant` says so of its process id. Says whether there was either.
fn stop_if(private: &Path, is_meant: impl Fn(u32) -> bool) -> bool {
    let _turn = take_turn(private);
    let was_watched = watchdog::disable(private);
    match holder(private) {
        Some((pid, _)) => is_meant(pid) && end(private, pid),
        None => was_watched,
    }
}

/// Ends the notifier for good, and says whether there was one.
pub fn stop(workspace: &Workspace) -> bool {
    let stopped = stop_if(&workspace.private(), |_| true);
    if stopped {
        // If the store cannot be reached, the lease runs out by itself.
        let _ = workspace.stand_down();
    }
    stopped
}

/// Ends for good the notifier that was started as process `first`, or the one that has replaced it in the background.
pub(crate) fn stop_with_replacements(private: &Path, first: u32) -> bool {
    stop_if(private, |pid| pid == first || Heartbeat::read(private).is_some_and(|it| it.pid == pid && it.watched))
}
