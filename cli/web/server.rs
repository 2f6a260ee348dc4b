//! The audit page over HTTP, for whoever on this machine has its address with the token.

use super::answers::{self, Diff, Overview, Subject, dated};
use super::cache::ServerCache;
use super::team::WhatIf;
use super::{connections, events};
use crate::app::error::{ErrorKind, Result};
use crate::app::moments;
use crate::app::view::to_json;
use crate::app::views::story::Stories;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, routing::get};
use daicho_adapters::Workspace;
use daicho_journal::{Head, Seq, digest};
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

/// With no event, the present.
#[derive(Deserialize)]
struct At {
    at: Option<Seq>,
}

#[derive(Deserialize)]
struct Topic {
    id: String,
}

#[derive(Deserialize)]
struct Report {
    task: String,
    result: Seq,
}

#[derive(Deserialize)]
struct Seen {
    seq: Option<Seq>,
    hash: Option<String>,
}

#[derive(Deserialize)]
struct Clock {
    time: String,
}

type Cache = State<Arc<ServerCache>>;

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
    State(cache): Cache,
    at: Option<Seq>,
    work: impl FnOnce(&ServerCache, &Workspace) -> Result<T> + Send + 'static,
) -> Response {
    let answered = tokio::task::spawn_blocking(move || cache.at(at, |workspace| work(&cache, workspace))).await;
    respond(answered.unwrap_or_else(|error| Err(std::io::Error::from(error).into())))
}

async fn document() -> Response {
    match super::document(None) {
        Ok(page) => ([(header::CONTENT_SECURITY_POLICY, page.policy)], Html(page.html)).into_response(),
        Err(error) => respond(Err::<(), _>(error.into())),
    }
}

async fn pulse(cache: Cache, Query(Seen { seq, hash }): Query<Seen>) -> Response {
    let seen = seq.zip(hash).map(|(seq, hash)| Head { seq, hash });
    answer(cache, None, move |cache, workspace| cache.pulse(workspace, seen)).await
}

async fn overview(cache: Cache, Query(At { at }): Query<At>) -> Response {
    answer(cache, at, |_, workspace| dated(&workspace.engine, Overview::of(workspace)?)).await
}

async fn subject(cache: Cache, Query(At { at }): Query<At>, Query(Topic { id }): Query<Topic>) -> Response {
    answer(cache, at, move |_, workspace| {
        let (engine, team) = (&workspace.engine, workspace.team()?);
        dated(engine, Subject::of(&mut Stories::new(engine, &team)?, &id)?)
    })
    .await
}

async fn team(cache: Cache, Query(At { at }): Query<At>, Query(what_if): Query<WhatIf>) -> Response {
    answer(cache, at, move |cache, workspace| Ok(to_json(&cache.team_record(workspace)?.answer(&what_if)?))).await
}

async fn timeline(cache: Cache, Query(request): Query<events::PageRequest>) -> Response {
    answer(cache, None, move |_, workspace| events::page(&workspace.engine, request)).await
}

async fn diff(cache: Cache, Query(Report { task, result }): Query<Report>) -> Response {
    answer(cache, None, move |_, workspace| Diff::of(workspace, &task, result)).await
}

async fn find(cache: Cache, Query(At { at }): Query<At>, Query(Topic { id }): Query<Topic>) -> Response {
    answer(cache, at, move |_, workspace| Ok(workspace.engine.read(|state, _| answers::choices(state, &id))?)).await
}

async fn locate(cache: Cache, Query(Clock { time }): Query<Clock>) -> Response {
    answer(cache, None, move |_, workspace| moments::locate(workspace, &time)).await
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
            .route("/pulse", get(pulse))
            .route("/overview", get(overview))
            .route("/subject", get(subject))
            .route("/team", get(team))
            .route("/events", get(timeline))
            .route("/diff", get(diff))
            .route("/find", get(find))
            .route("/locate", get(locate))
            .with_state(cache)
            .layer(middleware::from_fn_with_state(token, guard));
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(READERS).build()?;
        Ok(runtime.block_on(connections::serve(listener, routes))?)
    }
}
