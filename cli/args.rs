//! The command line. Each command's own arguments stand beside its code, in `commands/`.

use crate::app::error::Result;
use crate::app::options::{Globals, Spelling};
use crate::commands::{
    accept_loss, agent, answer, ask, check, checkpoint, code, completions, config, declare, demo, evidence, handoff,
    hook, inbox, init, install, log, next, notify, pane, pause, persona, plan, playbook, prompt, rebuild, redact,
    replay, report, restore, run, scores, send, serve, shim, status, task, up, usage, verdict, verify, warning, why,
};
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand, parser::ValueSource};
use std::ffi::OsString;

/// The journal and messenger for a team of coding agents.
///
/// A TEXT or FILE of `-` is read from standard input.
/// Exit codes: 0 done; 1 a check failed, or an I/O error; 2 bad usage or input; 3 refused by a rule.
#[derive(Parser)]
#[command(name = "daicho", version)]
pub struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

const GLOBALS: [&str; 4] = ["directory", "actor", "json", "key"];

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Set up a team in this folder, and import any queue files that it has
    Init(init::Args),
    /// Show, apply, propose or approve the configuration
    #[command(subcommand)]
    Config(config::Action),
    /// Send a message
    Send(send::Args),
    /// Ask the operator or an agent a question; reminders stop until it is answered
    Ask(ask::Args),
    /// Answer a question, or a report that a task is blocked
    Answer(answer::Args),
    /// Print your unread messages and mark them read
    Inbox(inbox::Args),
    /// List what you have to do now, each with its command and background
    Next(next::Args),
    /// Show who is doing what and waiting on whom
    Status(status::Args),
    /// Open, show and close runs: a request with its plan and tasks
    #[command(subcommand)]
    Run(run::Action),
    /// Submit a plan for review
    #[command(subcommand)]
    Plan(plan::Action),
    /// Create, assign, report and end tasks
    #[command(subcommand)]
    Task(task::Action),
    /// Give the verdict on a plan or a result
    Verdict(verdict::Args),
    /// Run the checks, land approved work, and verify a branch
    #[command(subcommand)]
    Code(code::Action),
    /// Record what you are about to do, and print its announcement and DECLARATION line
    Declare(declare::Args),
    /// Pass a task on, with your declaration and a memo
    Handoff(handoff::Args),
    /// Validate task, queue, persona, result and playbook files. It needs no workspace
    Check(check::Args),
    /// Show a playbook, have it reviewed, and archive it
    #[command(subcommand)]
    Playbook(playbook::Action),
    /// Gather evidence in the review of a playbook
    #[command(subcommand)]
    Evidence(evidence::Action),
    /// Raise, triage, resolve and list warnings
    #[command(subcommand)]
    Warning(warning::Action),
    /// List, select, explain and add personas
    #[command(subcommand)]
    Persona(persona::Action),
    /// Print the prompt of the decomposer, a worker or the aggregator
    Prompt(prompt::Args),
    /// Recompute each persona's fitness from the events, also under other settings; writes nothing
    Replay(replay::Args),
    /// Show how often each agent's or model's work was accepted first time, or a reviewer's ok was withdrawn
    Scores(scores::Args),
    /// Show the tokens that the agents have spent, and their cost
    Usage(usage::Args),
    /// Print the audit trail
    Log(log::Args),
    /// Show the history of a run, task, plan, warning, commit or line of code, and what it is waiting for
    Why(why::Args),
    /// Serve the audit page on this machine: live, and read-only
    Serve(serve::Args),
    /// Print a digest of a run in Markdown, or write the audit page as one file
    Report(report::Args),
    /// Import edited files, and bring all files up to date
    Sync,
    /// Render every file from the events alone
    Rebuild(rebuild::Args),
    /// Print the whole journal as JSON lines
    Export,
    /// Make a workspace from an export, in a folder that has no journal
    Restore(restore::Args),
    /// Check the hash chain, and name the first bad event
    Verify(verify::Args),
    /// Print the journal's id, length and head, to keep elsewhere and verify against
    Checkpoint(checkpoint::Args),
    /// Accept that the journal has lost events, as after restoring an older copy, and record why
    AcceptLoss(accept_loss::Args),
    /// Mask a leaked secret in the journal and in every file that daicho keeps
    Redact(redact::Args),
    /// Start the team in tmux, or repair it: panes, CLIs and the notifier
    Up(up::Args),
    /// Stop the team: close the panes and stop the notifier that `up` started
    Down,
    /// Stop waking agents; their messages and tasks wait until `resume`
    Pause(pause::Args),
    /// Wake paused or held agents again
    Resume(pause::Args),
    /// Run the notifier, which wakes each agent's pane on its turn
    Notify(notify::Args),
    /// Reset an agent's context, switch its model, or restart its CLI
    #[command(subcommand)]
    Agent(agent::Action),
    /// Read agents' screens
    #[command(subcommand)]
    Pane(pane::Action),
    /// Install daicho's script wrappers, agent instructions, hooks or MCP server
    #[command(subcommand)]
    Install(install::Action),
    /// What the wrappers of `install shims` run
    #[command(hide = true)]
    Shim(shim::Args),
    /// Answer an agent CLI's hook
    Hook(hook::Args),
    /// Serve the agents' commands as MCP tools on standard input and output
    Mcp,
    /// Check tmux, the panes, the CLIs, hooks, the notifier and the journal
    Doctor,
    /// Watch scripted stand-in agents take a request from plan to close
    Demo(demo::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

pub struct Invocation {
    pub globals: Globals,
    pub command: Command,
    /// The command and its own arguments, the same in whatever order they were typed.
    pub spelling: Spelling,
}

fn spell(mut matches: &ArgMatches, escaped: bool) -> Spelling {
    let mut names = Vec::new();
    while let Some((name, inner)) = matches.subcommand() {
        names.push(name);
        matches = inner;
    }
    let name = names.join(" ");
    let typed = |id: &&str| !GLOBALS.contains(id) && matches.value_source(id) == Some(ValueSource::CommandLine);
    // Groups, which clap names after their structs, only repeat the names of their arguments.
    let mut ids: Vec<&str> =
        matches.ids().map(|id| id.as_str()).filter(typed).filter(|id| !id.starts_with(char::is_uppercase)).collect();
    ids.sort();
    let (mut arguments, mut words) = (name.clone().into_bytes(), Vec::new());
    for id in ids {
        for value in matches.get_raw(id).into_iter().flatten() {
            arguments.extend([&[0], id.as_bytes(), b"=", value.as_encoded_bytes()].concat());
            words.extend(value.to_str().filter(|value| !value.contains(char::is_whitespace)).map(String::from));
        }
    }
    Spelling { name, arguments, words, escaped }
}

type AddArguments = fn(clap::Command) -> clap::Command;

/// What agents run all the time. Building the other commands' parsers would be a fifth of the work of a `send`.
const FREQUENT: [(&str, AddArguments); 4] = [
    ("send", send::Args::augment_args),
    ("inbox", inbox::Args::augment_args),
    ("next", next::Args::augment_args),
    ("hook", hook::Args::augment_args),
];

/// `None` leaves the line to the whole parser, and with it all help and all errors.
fn match_frequent(arguments: &[OsString]) -> Option<ArgMatches> {
    let (name, add_arguments) = FREQUENT.iter().find(|(name, _)| arguments.get(1).is_some_and(|word| word == name))?;
    let parser =
        Globals::augment_args(clap::Command::new("daicho")).subcommand(add_arguments(clap::Command::new(name)));
    parser.try_get_matches_from(arguments).ok()
}

pub fn parse(arguments: Vec<OsString>) -> Result<Invocation> {
    // The system bounds a command line, but not the arguments of an MCP call.
    if arguments.iter().any(|argument| argument.len() as u64 > daicho_adapters::sys::limits::TEXT) {
        return Err(crate::app::input::too_large("an argument"));
    }
    let escaped = arguments.iter().any(|argument| argument == "--");
    let matches = match_frequent(&arguments).map_or_else(|| Cli::command().try_get_matches_from(arguments), Ok)?;
    let Cli { globals, command } = Cli::from_arg_matches(&matches)?;
    Ok(Invocation { globals, command, spelling: spell(&matches, escaped) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frequent_command_parses_alone_as_it_does_among_the_others() {
        let endings: [&[&str]; 7] = [
            &[],
            &["-h"],
            &["--version"],
            &["--jsno"],
            &["--as", "lead"],
            &["a", "-b", "--json"],
            &["--", "a", "--as"],
        ];
        for (name, _) in FREQUENT {
            let outcomes = endings.map(|ending| {
                let words = Vec::from_iter(["daicho", name].iter().chain(ending).map(OsString::from));
                let [alone, among] = [match_frequent(&words), Cli::command().try_get_matches_from(&words).ok()];
                let meaning = |matches: &ArgMatches| {
                    let Globals { actor, json, .. } = Cli::from_arg_matches(matches).unwrap().globals;
                    (spell(matches, false).arguments, actor, json)
                };
                assert_eq!(alone.as_ref().map(meaning), among.as_ref().map(meaning), "{words:?}");
                alone
            });
            assert!(outcomes.iter().any(Option::is_some), "{name}");
        }
    }
}
