//! Commands as tools. A tool's schema is derived from the command's own arguments, and a call becomes that command's
//! line, so the two cannot drift apart.

use crate::app::error::{CommandError, Result};
use crate::args::Cli;
use clap::{Arg, ArgAction, CommandFactory};
use daicho_adapters::agents::allowed;
use daicho_projections::Call;
use rmcp::model::{JsonObject, Tool};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The commands and groups of commands that are offered, as far as a CLI may run them without asking.
const OFFERED: &[&str] = &[
    "send", "inbox", "next", "ask", "answer", "status", "run", "plan", "task", "verdict", "declare", "handoff",
    "warning", "config", "playbook", "prompt",
];
/// An option with which an answer could be larger than a model is shown.
const UNBOUNDED: &str = "full";
/// An option with which a call would never return.
const ENDLESS: &str = "watch";
/// A command whose FILE may be left out also takes its content, as a tool has no standard input.
const INLINE: &str = "text";

/// A command, and the words that name it.
pub struct CommandTool {
    words: Vec<String>,
    command: clap::Command,
}

fn is_offered(command: &str) -> bool {
    command.split(' ').next().is_some_and(|group| OFFERED.contains(&group)) && allowed::is_allowed(command)
}

pub fn all() -> Vec<CommandTool> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut tools = Vec::new();
    for group in root.get_subcommands().filter(|command| OFFERED.contains(&command.get_name())) {
        let tool = |words: &[&str], command: &clap::Command| CommandTool {
            words: words.iter().map(|word| (*word).to_owned()).collect(),
            command: command.clone(),
        };
        tools.extend((!group.has_subcommands()).then(|| tool(&[group.get_name()], group)));
        tools.extend(group.get_subcommands().map(|inner| tool(&[group.get_name(), inner.get_name()], inner)));
    }
    tools.retain(|tool| is_offered(&tool.words.join(" ")));
    tools
}

/// A step as a call of a tool.
#[derive(Serialize)]
pub struct ToolCall {
    name: String,
    arguments: BTreeMap<String, String>,
}

impl ToolCall {
    pub fn of(call: &Call) -> Option<ToolCall> {
        let arguments = call.arguments.iter().map(|argument| (argument.name.replace('-', "_"), argument.value.clone()));
        is_offered(call.command)
            .then(|| ToolCall { name: call.command.replace(' ', "_"), arguments: arguments.collect() })
    }
}

fn name_of(arg: &Arg) -> String {
    arg.get_long().unwrap_or(arg.get_id().as_str()).replace('-', "_")
}

impl CommandTool {
    pub fn name(&self) -> String {
        self.words.join("_")
    }

    fn parameters(&self) -> impl Iterator<Item = &Arg> {
        self.command
            .get_arguments()
            .filter(|arg| !["help", "directory", "json", ENDLESS, UNBOUNDED].contains(&arg.get_id().as_str()))
    }

    fn reads_file(&self) -> bool {
        self.parameters().any(|arg| arg.is_positional() && arg.get_id() == "file" && !arg.is_required_set())
    }

    pub fn schema(&self) -> Tool {
        let mut properties = JsonObject::new();
        for arg in self.parameters() {
            let mut schema = match arg.get_action() {
                ArgAction::SetTrue => json!({"type": "boolean"}),
                ArgAction::Append => json!({"type": "array", "items": {"type": "string"}}),
                _ => json!({"type": "string"}),
            };
            let values = arg.get_value_names().and_then(|names| names.first()).filter(|name| name.contains('|'));
            let help: Vec<String> =
                values.map(ToString::to_string).into_iter().chain(arg.get_help().map(ToString::to_string)).collect();
            if !help.is_empty() {
                schema["description"] = help.join("; ").into();
            }
            properties.insert(name_of(arg), schema);
        }
        if self.reads_file() {
            properties
                .insert(INLINE.into(), json!({"type": "string", "description": "The content, in place of `file`"}));
        }
        let required: Vec<String> = self.parameters().filter(|arg| arg.is_required_set()).map(name_of).collect();
        let schema = [("type", json!("object")), ("properties", properties.into()), ("required", required.into())];
        let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Tool::new(self.name(), self.command.get_about().map(ToString::to_string).unwrap_or_default(), schema)
    }

    /// The command line for a call, and what stands in for its standard input.
    pub fn command_line(&self, mut given: JsonObject) -> Result<(Vec<String>, String)> {
        let bad = |message: String| {
            let names: Vec<String> = self.parameters().map(name_of).collect();
            CommandError::input("usage", message, format!("{} takes {}", self.name(), names.join(", ")))
        };
        let word = |name: &str, value: Value| match value {
            Value::String(text) => Ok(text),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(bad(format!("`{name}` must be a text"))),
        };
        given.retain(|_, value| !value.is_null());
        // A text that is just `-` reads standard input, and so gets itself back.
        let mut input = "-".to_owned();
        if self.reads_file() && given.get("file").is_none_or(|file| file == "-") {
            input = given.remove(INLINE).map_or(Ok(String::new()), |text| word(INLINE, text))?;
            // With neither, the command's own default applies.
            given.extend((!input.is_empty()).then(|| ("file".into(), "-".into())));
        }
        let (mut options, mut positionals, mut skipped) = (Vec::new(), Vec::new(), None);
        for arg in self.parameters() {
            let (name, long) = (name_of(arg), arg.get_long().unwrap_or_default());
            match (given.remove(&name), arg.is_positional()) {
                (None, true) => skipped = skipped.or(Some(name)),
                (Some(value), true) => match &skipped {
                    Some(earlier) => return Err(bad(format!("`{name}` needs `{earlier}` too"))),
                    None => positionals.push(word(&name, value)?),
                },
                (None | Some(Value::Bool(false)), false) => {}
                (Some(Value::Bool(true)), false) => options.push(format!("--{long}")),
                (Some(value), false) => {
                    for value in if let Value::Array(values) = value { values } else { vec![value] } {
                        options.push(format!("--{long}={}", word(&name, value)?));
                    }
                }
            }
        }
        match given.keys().next() {
            Some(name) => Err(bad(format!("unexpected argument `{name}`"))),
            None => Ok(([self.words.clone(), options, vec!["--".into()], positionals].concat(), input)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use daicho_journal::{ReviewId, TaskId, WarningId};
    use daicho_projections::Action;
    use strum::VariantNames;

    /// The commands that agents are told of and that are no tools, as they run programs.
    const RUN_PROGRAMS: [&str; 2] = ["code sync", "evidence run"];

    fn actions() -> Vec<Action> {
        let (run, agent) = (|| "cmd_001".parse().unwrap(), || "worker1".parse().unwrap());
        let (task, path) = (|| "cmd_001/T1".parse::<TaskId>().unwrap(), || "plan/a b.md".to_owned());
        vec![
            Action::ReadInbox,
            Action::Send { to: agent() },
            Action::Answer("Q1".into()),
            Action::SubmitPlan(run()),
            Action::CloseRun(run()),
            Action::CreateTask(run()),
            Action::Decompose(run()),
            Action::Assign { task: task(), to: None },
            Action::HandOff { task: task(), to: Some(agent()) },
            Action::Claim(task()),
            Action::Report(task()),
            Action::RequestReview(task()),
            Action::Redo(task()),
            Action::CloseTask(task()),
            Action::DropDependency { task: task(), prerequisite: task() },
            Action::AddDecisionRecord(task()),
            Action::AddNotes { task: task(), word: "poc_result".into() },
            Action::ClearFlag { task: task(), flag: "qa".into() },
            Action::GiveVerdict(ReviewId::new("plan_001.r1")),
            Action::Triage(WarningId::new("W-001")),
            Action::Resolve(WarningId::new("W-001")),
            Action::ApproveConfig,
            Action::SyncCode,
            Action::ReviewPlaybook(path()),
            Action::JudgePlaybook { playbook: path(), token: None },
            Action::ArchivePlaybook(path()),
        ]
    }

    /// The command and its arguments as the program reads them, once a verdict is chosen.
    fn parsed(words: impl IntoIterator<Item = String>) -> Vec<u8> {
        let words =
            words.into_iter().map(|word| word.replace("OK_OR_REVISE", "ok").replace("PASS_OR_FAIL", "pass").into());
        crate::args::parse(words.collect()).map(|invocation| invocation.spelling.arguments).unwrap()
    }

    #[test]
    fn every_action_is_a_tool_unless_it_runs_programs() {
        for name in Action::VARIANTS {
            let is_named = |action: &Action| format!("{action:?}").split(['(', ' ']).next() == Some(name);
            let call = actions().into_iter().find(is_named).unwrap_or_else(|| panic!("add {name} to actions()")).call();
            assert_eq!(ToolCall::of(&call).is_none(), RUN_PROGRAMS.contains(&call.command), "{call}");
        }
    }

    #[test]
    fn each_command_in_the_instructions_is_a_tool_with_those_options() {
        let tools = all();
        for sheet in [include_str!("../../data/phrases/en.txt"), include_str!("../../data/phrases/ja.txt")] {
            let quoted = sheet.lines().filter(|line| line.starts_with("guide-")).flat_map(|line| line.split('`'));
            for line in quoted.filter_map(|text| text.strip_prefix("daicho ")) {
                let words: Vec<String> = line.split([' ', '[', ']']).map(String::from).collect();
                let tool = tools.iter().find(|tool| words.starts_with(&tool.words));
                let tool = tool.unwrap_or_else(|| panic!("no tool for `{line}`"));
                for option in words.iter().filter_map(|word| word.strip_prefix("--")) {
                    assert!(tool.parameters().any(|arg| arg.get_long() == Some(option)), "--{option} in `{line}`");
                }
            }
        }
    }

    #[test]
    fn the_shell_line_and_the_tool_call_of_each_action_are_the_same_command() {
        let tools = all();
        for call in actions().iter().map(Action::call) {
            let by_shell = parsed(shlex::split(&call.to_string()).unwrap());
            let Some(ToolCall { name, arguments }) = ToolCall::of(&call) else { continue };
            let tool = tools.iter().find(|tool| tool.name() == name).unwrap();
            let (words, _) =
                tool.command_line(arguments.into_iter().map(|(key, value)| (key, value.into())).collect()).unwrap();
            assert_eq!(parsed(["daicho".into()].into_iter().chain(words)), by_shell, "{call}");
        }
    }
}
