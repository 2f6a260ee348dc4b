//! `serve`: the audit page over HTTP, to whoever on this machine has the address that it prints.

mod desk;

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::web::board::Excerpt;
use crate::web::{self, events};
use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, routing::get};
use daicho_adapters::Workspace;
use daicho_journal::{Seq, digest};
use daicho_replay::History;
use desk::ServerCache;
use serde::Deserialize;
use serde_json::{Value, json};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

/// How many requests read the journal at once, each on a connection of its own.
const READERS: usize = 4;
const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

#[derive(Deserialize)]
struct Pass {
    token: String,
}

#[derive(Deserialize)]
struct Moment {
    at: Seq,
}

#[derive(Deserialize)]
struct Topic {
    id: String,
}

/// Any port will do, as a forwarded one may have another number. It is the name that gives away a page from
/// elsewhere whose domain has been pointed at this machine.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    // Digests are compared, so that the time it takes tells nothing of the token.
    let is_right = |pass: Query<Pass>| digest(pass.token.as_bytes()) == digest(token.as_bytes());
    let mut response = if !host.is_some_and(is_loopback) {
        (StatusCode::FORBIDDEN, "This page answers only to 127.0.0.1, localhost and [::1].\n").into_response()
    } else if !Query::try_from_uri(request.uri()).is_ok_and(is_right) {
        (StatusCode::FORBIDDEN, "Open the whole address that `daicho serve` printed, with its token.\n").into_response()
    } else if request.method() != Method::GET {
        (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET")], "This page is read-only.\n").into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static("default-src 'none'"));
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

fn respond(answer: Result<Value>) -> Response {
    let (status, json) = match answer {
        Ok(json) => (StatusCode::OK, json),
        Err(failure) if failure.kind == crate::app::error::ErrorKind::Input => {
            (StatusCode::BAD_REQUEST, crate::app::view::to_json(&failure.view()))
        }
        Err(failure) => (StatusCode::INTERNAL_SERVER_ERROR, crate::app::view::to_json(&failure.view())),
    };
    (status, [(header::CONTENT_TYPE, "application/json")], json.to_string()).into_response()
}

/// A store blocks, so it is never called on the runtime's thread.
async fn answer(
    desk: Arc<ServerCache>,
    work: impl FnOnce(&ServerCache, &Workspace) -> Result<Value> + Send + 'static,
) -> Response {
    let answered = tokio::task::spawn_blocking(move || desk.with_reader(|workspace| work(&desk, workspace))).await;
    respond(answered.unwrap_or_else(|error| Err(std::io::Error::from(error).into())))
}

async fn document() -> Response {
    match web::document(None) {
        Ok(page) => ([(header::CONTENT_SECURITY_POLICY, page.policy)], Html(page.html)).into_response(),
        Err(error) => respond(Err(error.into())),
    }
}

async fn overview(State(desk): State<Arc<ServerCache>>, Query(Moment { at }): Query<Moment>) -> Response {
    answer(desk, move |desk, workspace| desk.overview(workspace, at)).await
}

async fn board(State(desk): State<Arc<ServerCache>>, Query(Moment { at }): Query<Moment>) -> Response {
    answer(desk, move |desk, workspace| desk.excerpt(at).to_json(&workspace.engine)).await
}

/// The latest board, for as long as the replay has not got there.
async fn present(State(desk): State<Arc<ServerCache>>, Query(Moment { at }): Query<Moment>) -> Response {
    answer(desk, move |_, Workspace { engine, .. }| Excerpt::of(&History::present(engine, at)?, at, at).to_json(engine))
        .await
}

async fn timeline(State(desk): State<Arc<ServerCache>>, Query(wanted): Query<events::Wanted>) -> Response {
    answer(desk, move |_, workspace| events::page(&workspace.engine, wanted)).await
}

async fn story(State(desk): State<Arc<ServerCache>>, Query(Topic { id }): Query<Topic>) -> Response {
    answer(desk, move |_, workspace| events::story(&workspace.engine, &id)).await
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let (workspace, port) = (context.workspace()?, args.port.unwrap_or(0));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
        let hint = "name another with `--port N`, or leave it out for any free one";
        CommandError::failed("port", format!("port {port} cannot be used: {error}"), hint)
    })?;
    listener.set_nonblocking(true)?;
    let (desk, token) = (ServerCache::open(workspace)?, daicho_journal::random_id()?);
    let url = format!("http://{}/?token={token}", listener.local_addr()?);
    let routes = Router::new()
        .route("/", get(document))
        .route("/overview", get(overview))
        .route("/events", get(timeline))
        .route("/story", get(story))
        .route("/board", get(board))
        .route("/present", get(present))
        .with_state(Arc::clone(&desk))
        .layer(middleware::from_fn_with_state(Arc::from(token), guard));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(READERS).build()?;
    context.reply(&format!("the audit page is at {url}\nit is read-only; Ctrl-C ends it"), json!({"url": url}))?;
    Ok(runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await })?)
}
