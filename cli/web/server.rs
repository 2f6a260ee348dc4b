//! The audit page over HTTP, for whoever on this machine has its address with the token.

use super::board::Excerpt;
use super::cache::ServerCache;
use super::events;
use crate::app::error::{ErrorKind, Result};
use crate::app::view::to_json;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, routing::get};
use daicho_adapters::Workspace;
use daicho_journal::{Seq, digest};
use daicho_replay::History;
use serde::{Deserialize, Serialize};
use std::net::TcpListener;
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

#[derive(Deserialize)]
struct Credentials {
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

/// Checks the name, against DNS rebinding. The port may differ, as it does when forwarded.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    // Digests are compared, so that the time it takes tells nothing of the token.
    let is_right = |given: Query<Credentials>| digest(given.token.as_bytes()) == digest(token.as_bytes());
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

fn respond(answer: Result<impl Serialize>) -> Response {
    let (status, json) = match answer {
        Ok(view) => (StatusCode::OK, to_json(&view)),
        Err(failure) if failure.kind == ErrorKind::Input => (StatusCode::BAD_REQUEST, to_json(&failure.view())),
        Err(failure) => (StatusCode::INTERNAL_SERVER_ERROR, to_json(&failure.view())),
    };
    (status, [(header::CONTENT_TYPE, "application/json")], json.to_string()).into_response()
}

/// A store blocks, so it is never called on the runtime's thread.
async fn answer<T: Serialize + Send + 'static>(
    cache: Arc<ServerCache>,
    work: impl FnOnce(&ServerCache, &Workspace) -> Result<T> + Send + 'static,
) -> Response {
    let answered = tokio::task::spawn_blocking(move || cache.with_reader(|workspace| work(&cache, workspace))).await;
    respond(answered.unwrap_or_else(|error| Err(std::io::Error::from(error).into())))
}

async fn document() -> Response {
    match super::document(None) {
        Ok(page) => ([(header::CONTENT_SECURITY_POLICY, page.policy)], Html(page.html)).into_response(),
        Err(error) => respond(Err::<(), _>(error.into())),
    }
}

async fn overview(State(cache): State<Arc<ServerCache>>, Query(Moment { at }): Query<Moment>) -> Response {
    answer(cache, move |cache, workspace| cache.overview(workspace, at)).await
}

async fn board(State(cache): State<Arc<ServerCache>>, Query(Moment { at }): Query<Moment>) -> Response {
    answer(cache, move |cache, workspace| cache.excerpt(at).with_titles(&workspace.engine)).await
}

/// The latest board, for as long as the replay has not got there.
async fn present(State(cache): State<Arc<ServerCache>>, Query(Moment { at }): Query<Moment>) -> Response {
    answer(cache, move |_, Workspace { engine, .. }| {
        Excerpt::of(&History::present(engine, at)?, at, at).with_titles(engine)
    })
    .await
}

async fn timeline(State(cache): State<Arc<ServerCache>>, Query(request): Query<events::PageRequest>) -> Response {
    answer(cache, move |_, workspace| events::page(&workspace.engine, request)).await
}

async fn story(State(cache): State<Arc<ServerCache>>, Query(Topic { id }): Query<Topic>) -> Response {
    answer(cache, move |_, workspace| events::story(&workspace.engine, &id)).await
}

pub struct Server {
    listener: TcpListener,
    cache: Arc<ServerCache>,
    token: Arc<str>,
}

impl Server {
    pub fn new(workspace: Workspace, listener: TcpListener) -> Result<Server> {
        listener.set_nonblocking(true)?;
        Ok(Server { listener, cache: ServerCache::open(workspace)?, token: daicho_journal::random_id()?.into() })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("http://{}/?token={}", self.listener.local_addr()?, self.token))
    }

    /// Serves until the process is ended.
    pub fn run(self) -> Result<()> {
        let Server { listener, cache, token } = self;
        let routes = Router::new()
            .route("/", get(document))
            .route("/overview", get(overview))
            .route("/events", get(timeline))
            .route("/story", get(story))
            .route("/board", get(board))
            .route("/present", get(present))
            .with_state(cache)
            .layer(middleware::from_fn_with_state(token, guard));
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(READERS).build()?;
        Ok(runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await })?)
    }
}
