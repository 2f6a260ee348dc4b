//! Talking to a tmux server: running its commands, finding agents' panes, and typing into them.

pub(crate) mod bindings;
mod keys;
pub(crate) mod launched;
mod panes;
pub mod session;

pub(crate) use bindings::Binding;
pub use bindings::agent_of_pane;
pub(crate) use keys::Keys;
pub use panes::{Found, Pane, Panes};

use crate::agents::identity;
use crate::sys::process;
use crate::workspace::store;
use std::{io, path::PathBuf, process::Command, time::Duration};

#[derive(Debug, thiserror::Error)]
pub enum TmuxError {
    #[error("tmux is not installed, or not on PATH")]
    NotInstalled,
    #[error("no tmux server is running")]
    NoServer,
    #[error("tmux: {0}")]
    Refused(String),
}

const TIME_LIMIT: Duration = Duration::from_secs(5);

/// A server. The default is that of `$TMUX`, or else tmux's own default.
#[derive(Clone, Debug, Default)]
pub struct Tmux {
    pub socket: Option<PathBuf>,
}

/// Keeps tmux from expanding a text that it treats as a format.
pub(crate) fn literal(text: &str) -> String {
    text.replace('#', "##")
}

impl Tmux {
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
        self.feed(commands, "")
    }

    /// The same, with `input` on standard input.
    pub(crate) fn feed(&self, commands: &[&[&str]], input: &str) -> Result<String, TmuxError> {
        let mut tmux = self.command();
        for (n, words) in commands.iter().enumerate() {
            // tmux ends a command at any argument that ends in a semicolon.
            let words =
                words.iter().map(|word| word.strip_suffix(';').map_or(word.to_string(), |word| format!("{word}\\;")));
            tmux.args((n > 0).then_some(";")).args(words);
        }
        let output = process::run(&mut tmux, input.as_bytes(), TIME_LIMIT).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => TmuxError::NotInstalled,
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
        let text = literal(text).replace('%', "%%");
        let clients = self.run(&[&["list-clients", "-F", "#{session_id} #{client_name}"]])?;
        let mut clients =
            clients.lines().filter_map(|line| line.split_once(' ')).filter(|(session, _)| sessions.contains(session));
        clients.try_for_each(|(_, name)| {
            self.run(&[&["display-message", "-d", "5000", "-c", name, "--", &text]]).map(drop)
        })
    }
}
