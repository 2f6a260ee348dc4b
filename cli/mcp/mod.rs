//! The MCP server. A call is parsed and run as its command is, and answers with that command's JSON.

pub mod tools;

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::args::{self, Globals};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, service::RequestContext};
use std::ffi::OsString;
use tools::CommandTool;

fn call(globals: Globals, (words, input): (Vec<String>, String)) -> Result<String> {
    let arguments = ["daicho".to_owned(), "--json".into()].into_iter().chain(words).map(OsString::from);
    let mut invocation = args::parse(arguments.collect())?;
    invocation.globals.directory = globals.directory;
    invocation.globals.actor = invocation.globals.actor.or(globals.actor);
    let mut out = Vec::new();
    let mut context = Context::new(invocation.globals, invocation.spelling, &mut out);
    context.tool_input = Some(input);
    crate::commands::run(&mut context, invocation.command)?;
    Ok(String::from_utf8_lossy(&out).trim_end().into())
}

struct Server {
    globals: Globals,
    tools: Vec<CommandTool>,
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
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(CommandTool::schema).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.name() == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool named {:?}", request.name), None))?;
        let (globals, line) = (self.globals.clone(), tool.command_line(request.arguments.unwrap_or_default()));
        let outcome = tokio::task::spawn_blocking(move || call(globals, line?)).await;
        let result = match outcome.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))? {
            Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer)]),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.view().json())]),
        };
        Ok(result.into())
    }
}

pub fn serve(globals: Globals) -> Result<()> {
    let server = Server { globals, tools: tools::all() };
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
