//! Talking to a tmux server: running its commands, finding agents' panes, and typing into them.

mod bindings;
mod keys;
mod panes;
pub mod session;

pub(crate) use bindings::remember;
pub use bindings::{agent_of_pane, agent_of_this_pane};
pub(crate) use keys::Keys;
pub use panes::{Found, Pane, Panes};

use std::{
    io::{self, Write},
    path::PathBuf,
    process::{Command, Output, Stdio},
    sync::mpsc,
    time::Duration,
};

#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("tmux is not installed, or not on PATH")]
    NotInstalled,
    #[error("no tmux server is running")]
    NoServer,
    #[error("tmux: {0}")]
    Refused(String),
}

const PATIENCE: Duration = Duration::from_secs(5);

/// A server. The default is that of `$TMUX`, or else tmux's own default.
#[derive(Clone, Debug, Default)]
pub struct Tmux {
    pub socket: Option<PathBuf>,
}

/// Keeps tmux from expanding a text that it treats as a format.
pub(crate) fn literal(text: &str) -> String {
    text.replace('#', "##")
}

/// Runs a program to its end, and kills it if that takes longer than `patience`.
pub(crate) fn run_bounded(command: &mut Command, input: &[u8], patience: Duration) -> io::Result<Output> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (pid, input) = (rustix::process::Pid::from_child(&child), input.to_owned());
    let (done, outcome) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        // A program that exits without reading says why in its own output.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(&input));
        let _ = done.send(child.wait_with_output());
    })?;
    outcome.recv_timeout(patience).unwrap_or_else(|_| {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
        Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", patience.as_secs())))
    })
}

impl Tmux {
    pub fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        // Without `-u`, a client in the C locale gets `_` for everything that is not ASCII.
        command.arg("-u").args(self.socket.iter().flat_map(|socket| ["-S".as_ref(), socket.as_os_str()]));
        command
    }

    /// Runs tmux commands in one call, which no other client's command comes between, and returns what they print.
    pub fn run(&self, commands: &[&[&str]]) -> Result<String, TmuxError> {
        self.feed(commands, "")
    }

    fn feed(&self, commands: &[&[&str]], input: &str) -> Result<String, TmuxError> {
        let mut tmux = self.command();
        for (n, words) in commands.iter().enumerate() {
            // tmux ends a command at any argument that ends in a semicolon.
            let words =
                words.iter().map(|word| word.strip_suffix(';').map_or(word.to_string(), |word| format!("{word}\\;")));
            tmux.args((n > 0).then_some(";")).args(words);
        }
        let output = run_bounded(&mut tmux, input.as_bytes(), PATIENCE).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => TmuxError::NotInstalled,
            _ => TmuxError::Refused(cause.to_string()),
        })?;
        let complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let gone = ["no server running", "No such file or directory)", "Connection refused)", "server exited"];
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false if gone.iter().any(|sign| complaint.contains(sign)) => Err(TmuxError::NoServer),
            false if complaint.is_empty() => Err(TmuxError::Refused(output.status.to_string())),
            false => Err(TmuxError::Refused(complaint)),
        }
    }

    /// Shows a line for five seconds to everyone attached to one of `sessions`.
    pub(crate) fn announce(&self, sessions: &[&str], text: &str) -> Result<(), TmuxError> {
        let text = literal(text).replace('%', "%%");
        let clients = self.run(&[&["list-clients", "-F", "#{session_id} #{client_name}"]])?;
        let mut clients =
            clients.lines().filter_map(|line| line.split_once(' ')).filter(|(session, _)| sessions.contains(session));
        clients.try_for_each(|(_, name)| {
            self.run(&[&["display-message", "-d", "5000", "-c", name, "--", &text]]).map(drop)
        })
    }
}
