//! Talking to a tmux server: running its commands, finding agents' panes, and typing into them.

pub(crate) mod bindings;
mod keys;
pub(crate) mod launched;
mod outage;
mod panes;
pub mod session;
mod team;

pub(crate) use bindings::Binding;
pub use bindings::agent_of_pane;
pub(crate) use keys::Keys;
pub use panes::{Found, Pane, Panes};

use crate::agents::identity;
use crate::sys::process;
use crate::workspace::store;
use outage::Outage;
use std::{io, path::Path, path::PathBuf, process::Command, time::Duration};

#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("tmux is not installed, or not on PATH")]
    NotInstalled,
    #[error("no tmux server is running")]
    NoServer,
    #[error("tmux: no answer in {} s", TIME_LIMIT.as_secs())]
    Hung,
    #[error("tmux: {0}")]
    Refused(String),
}

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// tmux refuses a command line of 16 KB.
const LONGEST_ARGUMENTS: usize = 12 << 10;

/// A server. The default is that of `$TMUX`, or else tmux's own default.
#[derive(Clone, Debug, Default)]
pub struct Tmux {
    socket: Option<PathBuf>,
    outage: Option<Outage>,
}

/// Keeps tmux from expanding a text that it treats as a format.
pub(crate) fn literal(text: &str) -> String {
    // It leaves any number of `#` before `[` as they are, so an empty format goes between them.
    text.replace('#', "##").replace("#[", "##{l:}[")
}

/// A path as tmux printed it. Version 3.4 puts a backslash before `$`.
fn unescaped(path: &str) -> String {
    if path.contains(r"\$") && !Path::new(path).exists() { path.replace(r"\$", "$") } else { path.into() }
}

/// One word of a tmux script.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''").replace('\n', r#"'"\n"'"#))
}

impl Tmux {
    pub fn at(socket: PathBuf) -> Tmux {
        Tmux { socket: Some(socket), outage: None }
    }

    /// For a process that runs on: once a call has timed out, the others fail at once until the server answers.
    pub(crate) fn failing_fast(self) -> Tmux {
        Tmux { outage: Some(Outage::default()), ..self }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("tmux");
        // Without `-u`, a client in the C locale gets `_` for everything that is not ASCII.
        command.arg("-u").args(self.socket.iter().flat_map(|socket| ["-S".as_ref(), socket.as_os_str()]));
        // A server that this call starts would hand these to every pane, a person's too.
        for name in identity::VARIABLES.into_iter().chain([store::VARIABLE]) {
            command.env_remove(name);
        }
        command
    }

    /// Runs tmux commands in one call, which no other client's command comes between, and returns what they print.
    pub fn run(&self, commands: &[&[&str]]) -> Result<String, TmuxError> {
        if commands.iter().copied().flatten().map(|word| word.len() + 1).sum::<usize>() > LONGEST_ARGUMENTS {
            return self.run_as_script(commands);
        }
        self.feed(commands, "")
    }

    /// Passes the commands on standard input, where they may be of any length and no other user sees them.
    pub(crate) fn run_as_script(&self, commands: &[&[&str]]) -> Result<String, TmuxError> {
        let line = |words: &&[&str]| words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        self.feed(&[&["source-file", "-"]], &(commands.iter().map(line).collect::<Vec<_>>().join(" ; ") + "\n"))
    }

    fn timed_out(&self) -> TmuxError {
        if let Some(outage) = &self.outage {
            let mut probe = self.command();
            probe.args(["display-message", "-p", "#{pid}"]);
            outage.begin(probe);
        }
        TmuxError::Hung
    }

    /// Like [`Tmux::run`], with `input` on standard input.
    pub(crate) fn feed(&self, commands: &[&[&str]], input: &str) -> Result<String, TmuxError> {
        if self.outage.as_ref().is_some_and(Outage::is_ongoing) {
            return Err(TmuxError::Hung);
        }
        let mut tmux = self.command();
        for (n, words) in commands.iter().enumerate() {
            // tmux ends a command at any argument that ends in a semicolon.
            let words =
                words.iter().map(|word| word.strip_suffix(';').map_or(word.to_string(), |word| format!("{word}\\;")));
            tmux.args((n > 0).then_some(";")).args(words);
        }
        let output = process::run(&mut tmux, input.as_bytes(), TIME_LIMIT).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => TmuxError::NotInstalled,
            io::ErrorKind::TimedOut => self.timed_out(),
            _ => TmuxError::Refused(cause.to_string()),
        })?;
        let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let gone = ["no server running", "No such file or directory)", "Connection refused)", "server exited"];
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false if gone.iter().any(|sign| message.contains(sign)) => Err(TmuxError::NoServer),
            false if message.is_empty() => Err(TmuxError::Refused(output.status.to_string())),
            false => Err(TmuxError::Refused(message)),
        }
    }

    /// Shows a line for five seconds to everyone attached to one of `sessions`.
    pub(crate) fn announce(&self, sessions: &[&str], text: &str) -> Result<(), TmuxError> {
        let text = text.replace('#', "##").replace('%', "%%");
        let clients = self.run(&[&["list-clients", "-F", "#{session_id} #{pane_id} #{client_name}"]])?;
        for line in clients.lines() {
            let [session, pane, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
            if !sessions.contains(&session) {
                continue;
            }
            match self.run(&[&["display-message", "-d", "5000", "-c", name, "--", &text]]) {
                // Version 3.2 takes no client's name, and shows the line in the session of the caller's pane.
                Err(TmuxError::Refused(message)) if message.contains("usage") => {
                    let mut tmux = self.command();
                    tmux.env("TMUX_PANE", pane).args(["display-message", "-d", "5000", "--", &text]);
                    process::run(&mut tmux, b"", TIME_LIMIT).map_err(|cause| TmuxError::Refused(cause.to_string()))?;
                }
                shown => drop(shown?),
            }
        }
        Ok(())
    }
}
