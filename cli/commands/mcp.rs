//! `mcp`: the agent-side commands as tools. A tool's schema is read off the command's own arguments, and a call is
//! parsed and run as that command is, so the two cannot drift apart.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::args::{self, Cli, Globals};
use clap::{Arg, ArgAction, CommandFactory};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, service::RequestContext};
use serde_json::{Value, json};
use std::ffi::OsString;

/// The commands and groups of commands that are offered.
const OFFERED: &[&str] =
    &["send", "inbox", "next", "status", "run", "plan", "task", "verdict", "declare", "handoff", "warning"];
/// It would never return.
const ENDLESS: &str = "watch";
/// A command that reads a FILE also takes its content, as a tool has no standard input.
const INLINE: &str = "text";

/// A command, and the words that name it.
struct Offer {
    words: Vec<String>,
    command: clap::Command,
}

fn offers() -> Vec<Offer> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut offers = Vec::new();
    for group in root.get_subcommands().filter(|command| OFFERED.contains(&command.get_name())) {
        let offer = |words: &[&str], command: &clap::Command| Offer {
            words: words.iter().map(|word| (*word).to_owned()).collect(),
            command: command.clone(),
        };
        offers.extend((!group.has_subcommands()).then(|| offer(&[group.get_name()], group)));
        offers.extend(group.get_subcommands().map(|inner| offer(&[group.get_name(), inner.get_name()], inner)));
    }
    offers
}

fn name_of(arg: &Arg) -> String {
    arg.get_long().unwrap_or(arg.get_id().as_str()).replace('-', "_")
}

impl Offer {
    fn name(&self) -> String {
        self.words.join("_")
    }

    fn parameters(&self) -> impl Iterator<Item = &Arg> {
        self.command
            .get_arguments()
            .filter(|arg| !["help", "directory", "json", ENDLESS].contains(&arg.get_id().as_str()))
    }

    fn reads_file(&self) -> bool {
        self.parameters().any(|arg| arg.is_positional() && arg.get_id() == "file")
    }

    fn tool(&self) -> Tool {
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
    fn spell(&self, mut given: JsonObject) -> Result<(Vec<String>, String)> {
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
            given.insert("file".into(), "-".into());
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

fn call(globals: Globals, (words, input): (Vec<String>, String)) -> Result<String> {
    let arguments = ["daicho".to_owned(), "--json".into()].into_iter().chain(words).map(OsString::from);
    let mut invocation = args::parse(arguments.collect())?;
    invocation.globals.directory = globals.directory;
    invocation.globals.actor = invocation.globals.actor.or(globals.actor);
    let mut out = Vec::new();
    let mut context = Context::new(invocation.globals, invocation.spelling, &mut out);
    context.tool_input = Some(input);
    super::run(&mut context, invocation.command)?;
    Ok(String::from_utf8_lossy(&out).trim_end().into())
}

struct Server {
    globals: Globals,
    offers: Vec<Offer>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("daicho", env!("CARGO_PKG_VERSION")))
            .with_instructions("`next` says what you owe. Each `daicho A B` command that it names is the tool `A_B`.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.offers.iter().map(Offer::tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let offer = self.offers.iter().find(|offer| offer.name() == request.name);
        let offer = offer
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool named {:?}", request.name), None))?;
        let (globals, spelled) = (self.globals.clone(), offer.spell(request.arguments.unwrap_or_default()));
        let outcome = tokio::task::spawn_blocking(move || call(globals, spelled?)).await;
        let result = match outcome.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))? {
            Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer)]),
            Err(failure) => {
                CallToolResult::error(vec![ContentBlock::text(crate::app::view::to_json(&failure.view()).to_string())])
            }
        };
        Ok(result.into())
    }
}

pub fn run(context: &mut Context<'_>) -> Result<()> {
    let server = Server { globals: context.globals.clone(), offers: offers() };
    let broken =
        |cause: String| CommandError::failed("mcp", cause, "an MCP client starts this; see `daicho install mcp`");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let outcome = runtime.block_on(async {
        let service = server.serve(rmcp::transport::stdio()).await.map_err(|cause| broken(cause.to_string()))?;
        service.waiting().await.map(drop).map_err(|cause| broken(cause.to_string()))
    });
    // A call that still waits for a message has nobody left to answer.
    runtime.shutdown_background();
    outcome
}
