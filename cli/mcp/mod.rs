//! The MCP server. A call is parsed and run as its command is, and answers with that command's JSON.

mod stdio;
pub mod tools;

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::options::Globals;
use crate::app::view::View;
use crate::args;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, service::RequestContext};
use std::borrow::Cow;
use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use stdio::Relay;
use tools::CommandTool;

/// The argument with which a call waits for something to happen.
const WAIT: &str = "wait";

fn call(globals: Globals, (words, input): (Vec<String>, String), is_cancelled: &dyn Fn() -> bool) -> Result<String> {
    let arguments = ["daicho".to_owned(), "--json".into()].into_iter().chain(words).map(OsString::from);
    let mut invocation = args::parse(arguments.collect())?;
    invocation.globals.directory = globals.directory;
    invocation.globals.actor = invocation.globals.actor.or(globals.actor);
    let mut out = Vec::new();
    let mut context = Context::new(invocation.globals, invocation.spelling, &mut out);
    context.tool_input = Some(input);
    context.is_cancelled = is_cancelled;
    crate::commands::run(&mut context, invocation.command)?;
    Ok(String::from_utf8_lossy(&out).trim_end().into())
}

struct Server {
    globals: Globals,
    tools: Vec<CommandTool>,
    is_closed: Arc<AtomicBool>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("daicho", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "`next` says what you owe. Each `daicho A B` command that it names is the tool `A_B`, \
                 but for `evidence run` and `code sync`, which run programs and need your shell.",
            )
    }

    /// 2025-03-26 is the one version in which a server has to take batches, and the library takes none.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        let known = ProtocolVersion::KNOWN_VERSIONS.iter();
        known.filter(|version| **version != ProtocolVersion::V_2025_03_26).cloned().collect()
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
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.name() == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool named {:?}", request.name), None))?;
        let arguments = request.arguments.unwrap_or_default();
        let (waits, is_closed) = (arguments.get(WAIT).is_some_and(|wait| !wait.is_null()), self.is_closed.clone());
        // Other calls are still answered after the input has ended, as when they were piped in.
        let is_cancelled = move || context.ct.is_cancelled() || (waits && is_closed.load(Ordering::Relaxed));
        let (globals, line) = (self.globals.clone(), tool.command_line(arguments));
        let outcome = tokio::task::spawn_blocking(move || call(globals, line?, &is_cancelled)).await;
        let result = match outcome.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))? {
            Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer)]),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.view().json())]),
        };
        Ok(result.into())
    }
}

pub fn serve(globals: Globals) -> Result<()> {
    let (relay, stream) = Relay::start()?;
    let server = Server { globals, tools: tools::all(), is_closed: relay.is_closed.clone() };
    let broken =
        |cause: String| CommandError::failed("mcp", cause, "an MCP client starts this; see `daicho install mcp`");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let stream = tokio::net::UnixStream::from_std(stream)?;
        let service = server.serve(stream).await.map_err(|cause| broken(cause.to_string()))?;
        service.waiting().await.map(drop).map_err(|cause| broken(cause.to_string()))
    });
    // A call that is still running has nobody left to answer.
    runtime.shutdown_background();
    relay.finish();
    outcome
}
