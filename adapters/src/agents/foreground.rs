//! The program in the foreground of a pane, read from `/proc`. Where there is none, as on macOS, it is not known.

use crate::sys::shell::is_shell;
use crate::tmux::Pane;
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs;
use std::path::Path;

const INTERPRETERS: &[&str] = &["node", "nodejs", "bun", "deno", "python", "ruby", "perl"];

pub(super) struct Foreground {
    pub pid: u32,
    pub arguments: Vec<String>,
}

/// `/usr/lib/codex.js` is `codex`, and `python3.12` is `python3`.
pub(super) fn program_name(path: &str) -> &str {
    Path::new(path.trim()).file_stem().and_then(|name| name.to_str()).unwrap_or_default()
}

impl Foreground {
    /// The leader of the process group that has the terminal of `pane_pid`.
    pub fn of(pane_pid: u32) -> Option<Foreground> {
        let read = |pid: u32, file: &str| {
            fs::read(format!("/proc/{pid}/{file}")).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let pid = read(pane_pid, "stat")?.rsplit_once(") ")?.1.split(' ').nth(5)?.parse().ok()?;
        let arguments = read(pid, "cmdline")?.split('\0').filter(|word| !word.is_empty()).map(String::from).collect();
        Some(Foreground { pid, arguments })
    }

    /// The name of its script, if it is an interpreter, and then its own.
    pub fn names(&self) -> Vec<&str> {
        let program = self.arguments.first().map_or("", |program| program_name(program));
        let interprets = is_shell(program) || INTERPRETERS.contains(&program.trim_end_matches(char::is_numeric));
        let script = self.arguments.iter().skip(1).find(|word| !word.starts_with('-')).filter(|_| interprets);
        script.map(|script| program_name(script)).into_iter().chain([program]).collect()
    }
}

/// Does what `fg` would, for a CLI that Ctrl-Z has suspended in a pane without a shell. Such a CLI may wait for the
/// signal without being stopped, so it cannot be told from a running one, which the signal does not harm.
pub(crate) fn continue_suspended(pane: &Pane) {
    let leader = Foreground::of(pane.pid).map_or(pane.pid, |process| process.pid);
    if let Some(group) = i32::try_from(leader).ok().filter(|pid| *pid > 1 && !pane.dead).and_then(Pid::from_raw) {
        // It may have ended meanwhile.
        let _ = kill_process_group(group, Signal::CONT);
    }
}
