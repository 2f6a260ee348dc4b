//! Runs a program in a process group of its own, with limits on its time and on the output that is kept.

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

/// How long a pipe is read after the program has ended. A process that outlives it may hold the pipe open for ever.
const DRAIN_TIME: Duration = Duration::from_secs(2);

struct RunOptions<'a> {
    input: &'a [u8],
    /// After this long, the whole process group is killed.
    time_limit: Duration,
    /// How many bytes are kept of the start of each stream, and again of its end.
    kept: usize,
    /// Whether to kill what the program leaves running in the background when it ends in time.
    kill_leftovers: bool,
}

/// A line of shell. All that it starts ends with it, and with this process however that ends.
pub struct Shell<'a> {
    pub line: &'a str,
    /// A file to which it first writes its process id.
    pub marker: Option<&'a Path>,
    /// Whether its errors go to `stdout` too, in the order of writing.
    pub joins_streams: bool,
    pub time_limit: Duration,
    /// How many bytes are kept of the start of each stream, and again of its end.
    pub kept: usize,
}

pub struct Finished {
    /// `None` if the time limit ended it.
    pub status: Option<ExitStatus>,
    pub stdout: Captured,
    pub stderr: Captured,
}

/// The start and the end of a stream, and the number of bytes between them.
#[derive(Default)]
pub struct Captured {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

/// How many of the bytes next to a cut must go with it: up to a line break, or without one, up to a space.
pub(crate) fn edge<'a>(from_cut: impl ExactSizeIterator<Item = &'a u8> + Clone) -> usize {
    let find = |wanted: u8| from_cut.clone().position(|byte| *byte == wanted).map(|at| at + 1);
    let line = find(b'\n').filter(|length| *length < from_cut.len());
    line.or_else(|| find(b' ')).unwrap_or(from_cut.len())
}

impl Captured {
    fn push(&mut self, bytes: &[u8], kept: usize) {
        let (head, tail) = bytes.split_at(bytes.len().min(kept - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(kept);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    /// With a note in place of whatever was left out. No word is cut, as `redact` could not find half of a secret.
    pub fn into_bytes(mut self) -> Vec<u8> {
        if self.dropped > 0 {
            let head = edge(self.head.iter().rev());
            let tail = edge(self.tail.iter());
            self.head.truncate(self.head.len() - head);
            self.tail.drain(..tail);
            self.head.extend(format!("\n[{} bytes left out]\n", self.dropped + head + tail).bytes());
        }
        self.head.extend(self.tail);
        self.head
    }
}

/// Work on another thread, which can be waited for with a time limit.
struct Background(Receiver<()>);

impl Background {
    fn start(work: impl FnOnce() + Send + 'static) -> io::Result<Background> {
        let (running, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let _running = running;
            work();
        })?;
        Ok(Background(receiver))
    }

    fn ends_within(&self, limit: Duration) -> bool {
        self.0.recv_timeout(limit) != Err(RecvTimeoutError::Timeout)
    }
}

/// Starts reading a pipe. The returned function waits a given time for its end, and gives what was read.
fn capture(pipe: Option<impl Read + Send + 'static>, kept: usize) -> io::Result<impl FnOnce(Duration) -> Captured> {
    let captured = Arc::new(Mutex::new(Captured::default()));
    let shared = Arc::clone(&captured);
    let reader = Background::start(move || {
        let (Some(mut pipe), mut buffer) = (pipe, vec![0; 64 << 10]) else { return };
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            shared.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..length], kept);
        }
    })?;
    Ok(move |drain_time| {
        reader.ends_within(drain_time);
        std::mem::take(&mut *captured.lock().unwrap_or_else(PoisonError::into_inner))
    })
}

pub fn run_shell(shell: Shell<'_>, prepare: impl FnOnce(&mut Command)) -> io::Result<Finished> {
    // The read returns when the pipe's other end is closed, which the system does for a killed process too.
    const WRAPPER: &str = r#"exec 3<&0 </dev/null; echo $$ >"$1"; ({ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 &); exec sh -c "$0" 3<&-"#;
    let Shell { line, marker, joins_streams, time_limit, kept } = shell;
    let wrapper = if joins_streams { format!("exec 2>&1; {WRAPPER}") } else { WRAPPER.into() };
    let ((lifeline, _held), mut command) = (io::pipe()?, Command::new("sh"));
    prepare(command.args(["-c", &wrapper, line]).arg(marker.unwrap_or("/dev/null".as_ref())));
    run_on(&mut command, lifeline.into(), RunOptions { input: b"", time_limit, kept, kill_leftovers: true })
}

fn run_on(command: &mut Command, stdin: Stdio, options: RunOptions<'_>) -> io::Result<Finished> {
    let mut child = command.process_group(0).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pid = Pid::from_child(&child);
    let mut watch = || -> io::Result<_> {
        if let Some(mut stdin) = child.stdin.take() {
            let input = options.input.to_owned();
            // A program that exits without reading says why in its own output.
            Background::start(move || drop(stdin.write_all(&input)))?;
        }
        let streams = (capture(child.stdout.take(), options.kept)?, capture(child.stderr.take(), options.kept)?);
        // The child is not reaped yet, so its id cannot pass to another process before the kill below.
        let exit = Background::start(move || {
            let _ = retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
        })?;
        Ok((exit.ends_within(options.time_limit), streams))
    };
    let watched = watch();
    if options.kill_leftovers || !matches!(watched, Ok((true, _))) {
        // The group may be empty, and the child may have left it.
        let _ = kill_process_group(pid, Signal::KILL);
        let _ = child.kill();
    }
    let status = child.wait()?;
    let (in_time, (stdout, stderr)) = watched?;
    // Only a shell line's output is used after a timeout.
    let drain_time = if in_time || options.kill_leftovers { DRAIN_TIME } else { Duration::ZERO };
    Ok(Finished { status: in_time.then_some(status), stdout: stdout(drain_time), stderr: stderr(drain_time) })
}

/// Runs a program for its whole output. It fails with [`io::ErrorKind::TimedOut`] after `time_limit`.
pub fn run(command: &mut Command, input: &[u8], time_limit: Duration) -> io::Result<Output> {
    run_holding(command, input, time_limit, None)
}

/// The same. A program without input gets the empty file `lock` in its place, and so holds that lock until it ends,
/// even if this process is killed first. Unlike any other inherited file, it does not pass to a daemon.
pub fn run_holding(
    command: &mut Command,
    input: &[u8],
    time_limit: Duration,
    lock: Option<&File>,
) -> io::Result<Output> {
    const KEPT: usize = 128 << 20;
    let stdin = match (input, lock) {
        ([], Some(lock)) => lock.try_clone()?.into(),
        ([], None) => Stdio::null(),
        _ => Stdio::piped(),
    };
    let Finished { status, stdout, stderr } =
        run_on(command, stdin, RunOptions { input, time_limit, kept: KEPT, kill_leftovers: false })?;
    let late = || io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", time_limit.as_secs()));
    let status = status.ok_or_else(late)?;
    if stdout.dropped > 0 {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it printed over {} MB", (2 * KEPT) >> 20)));
    }
    Ok(Output { status, stdout: stdout.into_bytes(), stderr: stderr.into_bytes() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);

    fn sh(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_whole() {
        let input = vec![b'x'; 1 << 20];
        let output = run(&mut sh("cat; echo oops >&2; exit 3"), &input, AMPLE).unwrap();
        assert_eq!((output.status.code(), output.stdout == input, output.stderr), (Some(3), true, b"oops\n".into()));
    }

    #[test]
    fn the_middle_of_long_output_is_left_out_in_whole_words() {
        let shell = Shell {
            line: "printf 'a bcdefgh i'; printf x >&2",
            marker: None,
            joins_streams: false,
            time_limit: AMPLE,
            kept: 4,
        };
        let finished = run_shell(shell, |_| {}).unwrap();
        assert_eq!(finished.stderr.into_bytes(), b"x");
        assert_eq!(finished.stdout.into_bytes(), b"a\n[9 bytes left out]\ni");
    }

    #[test]
    fn the_time_limit_ends_the_programs_children_too() {
        let folder = tempfile::tempdir().unwrap();
        let fifo = folder.path().join("fifo");
        assert!(run(Command::new("mkfifo").arg(&fifo), b"", AMPLE).unwrap().status.success());
        // The read ends only when the grandchild, which holds the other end, is gone.
        let reader = Background::start(move || drop(std::fs::read(fifo))).unwrap();
        let error = run(sh("sleep 600 > fifo & wait").current_dir(&folder), b"", Duration::from_secs(2)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        assert!(reader.ends_within(AMPLE));
    }
}
