//! The processes that this one descends from, which no change to its own environment can hide.
//!
//! They are read from `/proc`. Where there is none, as on macOS, the list is empty.

use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

const MAX_DEPTH: usize = 128;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Process {
    pub pid: u32,
    /// In clock ticks since boot. It tells this process from a later one with the same id.
    started: u64,
    #[serde(skip)]
    pub name: String,
}

impl Process {
    /// Parses `/proc/PID/stat`, and also gives the parent's id. The name may itself hold spaces and brackets.
    fn parse(stat: &str) -> Option<(Process, u32)> {
        let (pid, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let number = |index| rest.split(' ').nth(index)?.parse::<u64>().ok();
        let process = Process { pid: pid.parse().ok()?, started: number(19)?, name: name.into() };
        Some((process, number(1)?.try_into().ok()?))
    }

    fn read(pid: &str) -> Option<(Process, u32)> {
        // The kernel gives the whole line to one read, and every command pays for each further call.
        let mut line = [0; 1024];
        let length = fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
        Process::parse(&String::from_utf8_lossy(&line[..length]))
    }

    /// A process can change its name, so that is not compared.
    pub fn is(&self, other: &Process) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }

    pub fn current_dir(&self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()
    }
}

/// The process id of this process's session leader. rustix cannot express the 0 that a PID namespace may give.
#[allow(unsafe_code)]
pub(crate) fn session_leader() -> Option<u32> {
    // SAFETY: the call takes an integer and touches no memory.
    unsafe { libc::getsid(0) }.try_into().ok()
}

/// The id of this process's group, which may be 0 in the same way.
#[allow(unsafe_code)]
pub(crate) fn process_group() -> Option<u32> {
    // SAFETY: the call takes nothing and touches no memory.
    unsafe { libc::getpgrp() }.try_into().ok()
}

pub(crate) struct Ancestry {
    /// This process, its parent and so on, up to but without a tmux server.
    pub processes: Vec<Process>,
    /// The process id of that server.
    pub tmux_server: Option<u32>,
}

impl Ancestry {
    /// It is read once, as a command needs it for both its team and its agent.
    pub fn get() -> &'static Ancestry {
        static ANCESTRY: LazyLock<Ancestry> = LazyLock::new(Ancestry::read);
        &ANCESTRY
    }

    fn read() -> Ancestry {
        let mut processes = Vec::new();
        let lineage = std::iter::successors(Process::read("self"), |(_, parent)| Process::read(&parent.to_string()));
        for (process, _) in lineage.take(MAX_DEPTH) {
            if matches!(process.name.as_str(), "tmux: server" | "tmux") {
                return Ancestry { processes, tmux_server: Some(process.pid) };
            }
            processes.push(process);
        }
        Ancestry { processes, tmux_server: None }
    }

    /// The process that tmux started in this pane.
    pub fn pane_process(&self) -> Option<&Process> {
        self.tmux_server.and(self.processes.last())
    }
}

/// A variable that says where or whose this process is. A CLI's sandbox hides the pane's processes, but its own first
/// process keeps the environment that the CLI gave it, so there that value comes first.
pub(crate) fn variable(name: &str) -> Option<String> {
    static SANDBOX: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let is_sandbox =
            Process::read("1").is_some_and(|(first, _)| first.name.starts_with("codex") || first.name == "bwrap");
        if is_sandbox { fs::read("/proc/1/environ").unwrap_or_default() } else { Vec::new() }
    });
    let prefix = format!("{name}=");
    let given = SANDBOX.split(|byte| *byte == 0).find_map(|entry| entry.strip_prefix(prefix.as_bytes()));
    let given = given.and_then(|value| String::from_utf8(value.to_vec()).ok());
    given.into_iter().chain(env::var(name).ok()).find(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_other_fields() {
        let (process, parent) = Process::parse("7 (a) S 1 (b) S 5 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 9").unwrap();
        assert_eq!((process.pid, process.name.as_str(), process.started, parent), (7, "a) S 1 (b", 4242, 5));
    }
}
