//! What somebody can do next, as a value. The shell line and the MCP call are renderings of it.

use daicho_journal::{AgentId, ReviewId, RunId, TaskId, Team, WarningId};
use std::fmt;

#[derive(Clone, Debug, PartialEq, strum::VariantNames)]
pub enum Action {
    ReadInbox,
    Send {
        to: AgentId,
    },
    /// A question, or a task that is blocked.
    Answer(String),
    SubmitPlan(RunId),
    CloseRun(RunId),
    CreateTask(RunId),
    /// Get the prompt with which a subagent writes the plan.
    Decompose(RunId),
    /// Without `to`, the reader chooses.
    Assign {
        task: TaskId,
        to: Option<AgentId>,
    },
    HandOff {
        task: TaskId,
        to: Option<AgentId>,
    },
    Claim(TaskId),
    Report(TaskId),
    RequestReview(TaskId),
    Redo(TaskId),
    CloseTask(TaskId),
    DropDependency {
        task: TaskId,
        prerequisite: TaskId,
    },
    AddDecisionRecord(TaskId),
    AddNotes {
        task: TaskId,
        word: String,
    },
    ClearFlag {
        task: TaskId,
        flag: String,
    },
    GiveVerdict(ReviewId),
    Triage(WarningId),
    Resolve(WarningId),
    ApproveConfig,
    SyncCode,
    ReviewPlaybook(String),
    /// The token is filled in only for the round's reviewer.
    JudgePlaybook {
        playbook: String,
        token: Option<String>,
    },
    ArchivePlaybook(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// The option's long name, or the name of the positional argument.
    pub name: &'static str,
    pub is_option: bool,
    pub value: String,
    /// Whether the reader has to replace the value.
    pub is_placeholder: bool,
    /// Whether it stands for free text, which needs quotes once it is replaced.
    is_prose: bool,
}

/// A command with its arguments. `Display` gives the shell line.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Such as `task report`.
    pub command: &'static str,
    pub arguments: Vec<Argument>,
}

fn given(name: &'static str, value: impl fmt::Display) -> Argument {
    Argument { name, is_option: false, value: value.to_string(), is_placeholder: false, is_prose: false }
}

fn blank(name: &'static str, placeholder: &str) -> Argument {
    Argument { is_placeholder: true, ..given(name, placeholder) }
}

fn prose(name: &'static str, placeholder: &str) -> Argument {
    Argument { is_prose: true, ..blank(name, placeholder) }
}

fn given_or(name: &'static str, value: Option<impl fmt::Display>, placeholder: &str) -> Argument {
    value.map_or_else(|| blank(name, placeholder), |value| given(name, value))
}

fn option(argument: Argument) -> Argument {
    Argument { is_option: true, ..argument }
}

/// A path that cannot be taken for an option.
fn file(path: &str) -> Argument {
    given("file", if path.starts_with('-') { format!("./{path}") } else { path.to_owned() })
}

impl Action {
    pub fn call(&self) -> Call {
        let task = |id: &TaskId| given("task", id);
        let (command, arguments) = match self {
            Action::ReadInbox => ("inbox", vec![]),
            Action::Send { to } => ("send", vec![given("to", to), prose("text", "TEXT")]),
            Action::Answer(id) => ("answer", vec![given("id", id), prose("text", "YOUR ANSWER")]),
            Action::SubmitPlan(run) => ("plan submit", vec![blank("file", "FILE"), option(given("run", run))]),
            Action::CloseRun(run) => ("run close", vec![given("run", run)]),
            Action::CreateTask(run) => (
                "task create",
                vec![prose("text", "WHAT TO DO"), option(given("run", run)), option(blank("to", "AGENT"))],
            ),
            Action::Decompose(run) => ("prompt", vec![given("template", "decomposer"), option(given("run", run))]),
            Action::Assign { task: id, to } => ("task assign", vec![task(id), given_or("agent", to.as_ref(), "AGENT")]),
            Action::HandOff { task: id, to } => {
                ("handoff", vec![task(id), option(given_or("to", to.as_ref(), "AGENT")), option(prose("memo", "TEXT"))])
            }
            Action::Claim(id) => ("task claim", vec![task(id)]),
            Action::Report(id) => ("task report", vec![task(id), prose("text", "SUMMARY")]),
            Action::RequestReview(id) => ("task review", vec![task(id)]),
            Action::Redo(id) => ("task redo", vec![task(id), prose("text", "WHAT TO CORRECT")]),
            Action::CloseTask(id) => ("task close", vec![task(id)]),
            Action::DropDependency { task: id, prerequisite } => {
                ("task edit", vec![task(id), option(given("drop-dependency", prerequisite))])
            }
            Action::AddDecisionRecord(id) => ("task edit", vec![task(id), option(blank("adr", "FILE"))]),
            Action::AddNotes { task: id, word } => {
                ("task edit", vec![task(id), option(prose("notes", &format!("{word}: FINDINGS")))])
            }
            Action::ClearFlag { task: id, flag } => ("task edit", vec![task(id), option(given("no-flag", flag))]),
            Action::GiveVerdict(id) => {
                ("verdict", vec![given("id", id), blank("verdict", "OK_OR_REVISE"), option(prose("comment", "WHY"))])
            }
            Action::Triage(id) => ("warning triage", vec![given("id", id), option(blank("task", "REMEDIATION_TASK"))]),
            Action::Resolve(id) => ("warning resolve", vec![given("id", id)]),
            Action::ApproveConfig => ("config approve", vec![]),
            Action::SyncCode => ("code sync", vec![]),
            Action::ReviewPlaybook(path) => ("playbook review", vec![file(path)]),
            Action::JudgePlaybook { playbook, token } => (
                "playbook verdict",
                vec![
                    file(playbook),
                    blank("verdict", "PASS_OR_FAIL"),
                    option(given_or("token", token.as_ref(), "TOKEN")),
                ],
            ),
            Action::ArchivePlaybook(path) => ("playbook archive", vec![file(path)]),
        };
        Call { command, arguments }
    }

    /// The call as `reader` has to make it: a persona and the operator have no pane to be known by.
    pub fn call_by(&self, team: &Team, reader: &AgentId) -> Call {
        let mut call = self.call();
        call.arguments.extend(team.agent(reader).is_none().then(|| option(given("as", reader))));
        call
    }
}

impl Argument {
    fn shell_word(&self) -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        if self.is_prose && self.value.chars().all(|c| is_plain(c) || " :".contains(c)) {
            return format!("\"{}\"", self.value);
        }
        // Only a NUL cannot be quoted, and no argument of a process can hold one.
        shlex::try_quote(&self.value.replace('\0', "")).unwrap_or_default().into_owned()
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "daicho {}", self.command)?;
        for argument in &self.arguments {
            if argument.is_option {
                write!(f, " --{}", argument.name)?;
            }
            write!(f, " {}", argument.shell_word())?;
        }
        Ok(())
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.call().fmt(f)
    }
}
