//! The errors of the other crates as command errors, each with its hint.

use super::{CommandError, ErrorKind};
use daicho_adapters::sys::shell;
use daicho_journal::Trouble;
use daicho_projections::Rejection;
use std::io;

/// What to do about a problem with the journal's storage.
pub fn remedy(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::NoRoom => "make room on the disk, or raise the quota or `ulimit -f`; then repeat the command",
        Trouble::ReadOnly => {
            "check that .daicho/ can be written by this user; a sandbox needs the workspace among its writable folders"
        }
        Trouble::Damaged => {
            "the operator must stop the team, and recover the undamaged events. In the workspace's top folder: daicho down; \
             daicho export > journal.jsonl; mv .daicho .daicho.damaged && daicho restore --adopt journal.jsonl"
        }
        Trouble::Locked => "end the stopped command or the `sqlite3` session that holds it; then repeat the command",
        Trouble::UnsafeDisk => {
            "use a folder on a local disk (under WSL, below ~), make .daicho a link to one, or keep the journal in \
             PostgreSQL with `store: URL` in daicho.yaml; `daicho export` still reads one that is here. To take the \
             risk, create .daicho/trust-disk"
        }
        Trouble::Other => {
            "check that .daicho/ can be written and the disk is not full; `daicho verify` checks the journal"
        }
    }
}

impl From<Rejection> for CommandError {
    fn from(rejection: Rejection) -> CommandError {
        match rejection {
            Rejection::Invalid { code, message, hint } => CommandError::input(code.into_str(), message, hint),
            Rejection::Refused(violations) => {
                let messages: Vec<&str> = violations.iter().map(|violation| violation.message.as_str()).collect();
                let mut hints: Vec<&str> = violations.iter().map(|violation| violation.hint.as_str()).collect();
                let mut rules: Vec<String> = violations.iter().map(|violation| violation.rule.clone()).collect();
                hints.dedup();
                rules.dedup();
                let refusal =
                    CommandError::of_kind(ErrorKind::Refused, "refused", messages.join("\n"), hints.join("\n"));
                CommandError { rules, ..refusal }
            }
        }
    }
}

impl From<io::Error> for CommandError {
    fn from(error: io::Error) -> CommandError {
        match error.kind() {
            io::ErrorKind::BrokenPipe => CommandError::silent(ErrorKind::EarlyExit),
            _ if Trouble::of(&error) == Trouble::NoRoom => {
                CommandError::failed("io", error.to_string(), remedy(Trouble::NoRoom))
            }
            _ => CommandError::failed(
                "io",
                error.to_string(),
                "check the file or pipe that daicho reads from or writes to",
            ),
        }
    }
}

impl From<daicho_journal::Error> for CommandError {
    fn from(error: daicho_journal::Error) -> CommandError {
        use daicho_journal::Error;
        let (code, hint) = match &error {
            Error::Address(_) => {
                return CommandError::input(
                    "bad_store",
                    error.to_string(),
                    "fix DAICHO_STORE, `store` in daicho.yaml, or the PG* variable",
                );
            }
            Error::InDoubt { key: Some(key), .. } => {
                let option = shell::join(["--key", key]);
                let hint = format!("when it is back, repeat the command with `{option}`, which stores it only once");
                return CommandError::failed("in_doubt", error.to_string(), hint).with_detail("key", key);
            }
            Error::InDoubt { .. } => ("in_doubt", "when it is back, see `daicho log` before you repeat the command"),
            Error::Unreachable { .. } => {
                let hint = "nothing was stored; repeat the command when the server is back. In a sandbox without a \
                            network, use the MCP tools";
                return CommandError::of_kind(ErrorKind::Unreachable, "unreachable", error.to_string(), hint);
            }
            Error::Gone(_) => {
                let hint = "nothing was stored; repeat the command when the journal is back";
                return CommandError::of_kind(ErrorKind::Unreachable, "journal", error.to_string(), hint);
            }
            Error::Unstorable(_) => {
                return CommandError::input("unstorable", error.to_string(), "give a smaller value");
            }
            Error::Server { .. } => ("store", "check the URL, the role, its password and its grants"),
            Error::Newer(_) => ("newer_journal", "upgrade daicho; until then `log`, `verify` and `export` still work"),
            Error::Malformed { .. } => ("damaged_journal", "`daicho verify` names the first bad event"),
            Error::Store { trouble: Trouble::Damaged, .. } => {
                let hint = remedy(Trouble::Damaged);
                return CommandError::of_kind(ErrorKind::Unreachable, "journal", error.to_string(), hint);
            }
            Error::Store { trouble, .. } => ("journal", remedy(*trouble)),
            _ => ("journal", remedy(Trouble::Other)),
        };
        CommandError::failed(code, error.to_string(), hint)
    }
}

impl From<daicho_replay::Error> for CommandError {
    fn from(error: daicho_replay::Error) -> CommandError {
        use daicho_replay::Error;
        match error {
            Error::Journal(error) => error.into(),
            Error::Rejected(rejection) => rejection.into(),
            Error::Io(error) => error.into(),
            Error::NotStored { .. } => CommandError::failed("not_stored", error.to_string(), "repeat the command"),
            Error::DamagedState(_) => CommandError::failed("damaged_state", error.to_string(), "run `daicho rebuild`"),
            Error::Broken(fault) => {
                let hint = match fault.seq.0 {
                    1 => "no event could be verified; restore a backup or an earlier export, or let `daicho init` adopt the \
                          files of a folder that has no .daicho/"
                        .into(),
                    _ if fault.is_unreadable() => remedy(Trouble::Damaged).into(),
                    seq => format!(
                        "only events before {seq} could be verified; compare the rest with a backup or an earlier export"
                    ),
                };
                CommandError::failed("broken_chain", fault.to_string(), hint).with_detail("seq", &fault.seq)
            }
        }
    }
}

impl From<daicho_adapters::Error> for CommandError {
    fn from(error: daicho_adapters::Error) -> CommandError {
        match error {
            daicho_adapters::Error::Engine(error) => error.into(),
            daicho_adapters::Error::Tmux(error) => {
                use daicho_adapters::tmux::TmuxError::{Hung, NoServer, NotInstalled, Refused};
                let hint = match error {
                    NotInstalled => "install it: `apt-get install tmux` or `brew install tmux`",
                    NoServer => "start the team with `daicho up`, or run this inside its tmux server",
                    Hung => {
                        "the tmux server hangs or is stopped; continue it with `kill -CONT`, or end it and run `daicho up`"
                    }
                    Refused(_) => "run `daicho doctor`; a sandbox may not let a command reach tmux",
                };
                CommandError::failed("tmux", error.to_string(), hint)
            }
            error if error.trouble() == Trouble::NoRoom => {
                CommandError::failed("io", error.to_string(), remedy(Trouble::NoRoom))
            }
            error => {
                CommandError::failed("io", error.to_string(), "check that the path exists and can be read and written")
            }
        }
    }
}

impl From<clap::Error> for CommandError {
    fn from(error: clap::Error) -> CommandError {
        let text = error.render().to_string();
        if !error.use_stderr() {
            return CommandError::help(text);
        }
        if error.kind() == clap::error::ErrorKind::InvalidUtf8 {
            return CommandError::input(
                "invalid_utf8",
                "an argument is not valid UTF-8",
                "convert it first, as with `iconv -f SHIFT_JIS -t UTF-8`",
            );
        }
        match text.strip_prefix("error: ").map(|text| text.split_once("\n\n").unwrap_or((text, ""))) {
            Some((message, rest)) => {
                let advice: Vec<&str> = rest
                    .lines()
                    .map(|line| line.trim().trim_start_matches("tip: "))
                    .filter(|line| !line.is_empty())
                    .collect();
                CommandError::input("usage", message.trim_end(), advice.join("\n"))
            }
            None => {
                let usage = text.find("Usage:").map_or(text.as_str(), |start| &text[start..]);
                CommandError::input("usage", "a command is needed", usage.trim_end())
            }
        }
    }
}
