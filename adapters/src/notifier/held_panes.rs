//! Captures all panes that have been held for a while in one call of tmux, so that waiting costs little in any team.

use super::Shared;
use crate::tmux::Panes;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, mpsc, oneshot};

/// The least time between two calls.
pub(super) const INTERVAL: Duration = Duration::from_millis(500);
/// The time between calls grows with their panes, which bounds the processor time that they take.
const INTERVAL_PER_PANE: Duration = Duration::from_millis(30);

pub(super) struct Request {
    pane: Option<String>,
    answer: oneshot::Sender<Arc<Panes>>,
    wake: Arc<Notify>,
}

impl Shared {
    /// Asks for the next capture to include `pane`. `wake` is notified after it, with no answer if it failed.
    pub(super) fn capture_with_others(&self, pane: Option<String>, wake: Arc<Notify>) -> oneshot::Receiver<Arc<Panes>> {
        let (answer, receiver) = oneshot::channel();
        // The receiver lives as long as the delivery tasks do.
        let _ = self.held_panes.send(Request { pane, answer, wake });
        receiver
    }
}

pub(super) async fn serve(shared: Arc<Shared>, mut requests: mpsc::UnboundedReceiver<Request>) {
    let mut batch = Vec::new();
    while requests.recv_many(&mut batch, usize::MAX).await > 0 {
        batch.retain(|request| !request.answer.is_closed());
        if batch.is_empty() {
            continue;
        }
        let ids: Vec<String> = batch.iter().filter_map(|request| request.pane.clone()).collect();
        let (pause, shared) = (INTERVAL.max(INTERVAL_PER_PANE * ids.len() as u32), shared.clone());
        let captured = tokio::task::spawn_blocking(move || shared.tmux.panes_with_screens(&shared.root, &ids));
        let panes = captured.await.ok().and_then(Result::ok).map(Arc::new);
        for Request { answer, wake, .. } in batch.drain(..) {
            if let Some(panes) = &panes {
                let _ = answer.send(panes.clone());
            }
            wake.notify_one();
        }
        tokio::time::sleep(pause).await;
    }
}
