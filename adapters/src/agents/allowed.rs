//! Which of daicho's commands an agent's CLI may run without asking a person.
//!
//! A CLI matches the first words of a command line, so a command is allowed with all of its options or not at all.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// With any options, it runs no program that a user or agent named, and writes only inside the workspace.
    Allowed,
    /// The CLI's own permission check decides.
    Asks,
}

use Access::{Allowed, Asks};

/// Every command. One that is missing here asks, and fails the test that compares this with the command line.
pub const COMMANDS: &[(&str, Access)] = &[
    ("send", Allowed),
    ("ask", Allowed),
    ("answer", Allowed),
    ("inbox", Allowed),
    ("next", Allowed),
    ("status", Allowed),
    ("verdict", Allowed),
    ("declare", Allowed),
    ("handoff", Allowed),
    ("check", Allowed),
    ("prompt", Allowed),
    ("replay", Allowed),
    ("scores", Allowed),
    ("log", Allowed),
    ("usage", Allowed),
    ("why", Allowed),
    ("sync", Allowed),
    ("export", Allowed),
    ("verify", Allowed),
    ("hook", Allowed),
    ("mcp", Allowed),
    ("completions", Allowed),
    ("config show", Allowed),
    ("config propose", Allowed),
    ("config approve", Allowed),
    ("config reject", Allowed),
    ("config instruct", Allowed),
    ("run new", Allowed),
    ("run edit", Allowed),
    ("run list", Allowed),
    ("run show", Allowed),
    ("run ready", Allowed),
    ("run aggregate", Allowed),
    ("run evolve", Allowed),
    ("run close", Allowed),
    ("plan submit", Allowed),
    ("task create", Allowed),
    ("task assign", Allowed),
    ("task claim", Allowed),
    ("task report", Allowed),
    ("task review", Allowed),
    ("task edit", Allowed),
    ("task redo", Allowed),
    ("task close", Allowed),
    ("task cancel", Allowed),
    ("task reopen", Allowed),
    ("task diff", Allowed),
    ("task show", Allowed),
    ("task list", Allowed),
    ("code verify", Allowed),
    ("playbook show", Allowed),
    ("playbook review", Allowed),
    ("playbook verdict", Allowed),
    ("playbook archive", Allowed),
    ("warning raise", Allowed),
    ("warning triage", Allowed),
    ("warning resolve", Allowed),
    ("warning list", Allowed),
    ("persona list", Allowed),
    ("persona show", Allowed),
    ("persona select", Allowed),
    ("persona explain", Allowed),
    ("persona add", Allowed),
    ("persona retire", Allowed),
    ("pane classify", Allowed),
    // These run programs, or type into a CLI, where a line can be a shell command.
    ("evidence run", Asks),
    ("code sync", Asks),
    ("up", Asks),
    ("down", Asks),
    ("notify", Asks),
    ("agent reset", Asks),
    ("agent model", Asks),
    ("agent restart", Asks),
    ("pane list", Asks),
    ("doctor", Asks),
    ("demo", Asks),
    ("shim", Asks),
    ("serve", Asks),
    // These can write outside the workspace, or into the CLIs' settings and the team's scripts.
    ("init", Asks),
    ("restore", Asks),
    // The digest alone could be allowed, but not apart from `--html`. Agents have its facts in `run show`.
    ("report", Asks),
    ("rebuild", Asks),
    ("code clean", Asks),
    ("checkpoint", Asks),
    ("install shims", Asks),
    ("install instructions", Asks),
    ("install hooks", Asks),
    ("install mcp", Asks),
    // These are meant for the operator.
    ("config apply", Asks),
    ("pause", Asks),
    ("resume", Asks),
    ("redact", Asks),
    ("accept-loss", Asks),
];

/// `command` is the name without arguments, such as `task report`.
pub fn is_allowed(command: &str) -> bool {
    COMMANDS.contains(&(command, Allowed))
}

/// How the command lines that need no asking start: the allowed commands, and the ways to get help.
pub(super) fn prefixes() -> Vec<String> {
    let allowed = || COMMANDS.iter().filter(|(_, access)| *access == Allowed).map(|(command, _)| *command);
    let mut group_help: Vec<String> =
        allowed().filter_map(|command| Some(format!("daicho {} --help", command.split_once(' ')?.0))).collect();
    group_help.dedup();
    allowed()
        .chain(["help", "--help", "--version"])
        .map(|command| format!("daicho {command}"))
        .chain(group_help)
        .collect()
}
