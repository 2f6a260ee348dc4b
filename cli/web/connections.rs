//! Takes connections, and drops those that would hold the server up.

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::io;
use std::time::Duration;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// More wait in the system's queue, so that descriptors are left for the journal.
const AT_ONCE: usize = 64;
/// For the client to send its request.
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);
/// For the answer to be made and taken. The first one on the past folds the journal up to there.
const ANSWER_PATIENCE: Duration = Duration::from_secs(300);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// Each connection carries one request.
pub async fn serve(listener: std::net::TcpListener, routes: Router) -> io::Result<()> {
    let (listener, mut open) = (tokio::net::TcpListener::from_std(listener)?, JoinSet::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(REQUEST_PATIENCE).keep_alive(false);
    loop {
        if open.len() >= AT_ONCE {
            open.join_next().await;
        }
        let Ok((stream, _)) = listener.accept().await else {
            sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()));
        open.spawn(timeout(ANSWER_PATIENCE, connection));
    }
}
