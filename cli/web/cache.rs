//! What the server keeps between requests: idle connections, and the outcome of the two jobs that read the whole
//! journal. None of it is a text, and no transaction outlasts a job, so nothing stands in the way of `redact`.

use super::board::Excerpt;
use super::overview::{Overview, Replayed, Verification};
use crate::app::data;
use crate::app::error::Result;
use daicho_adapters::Workspace;
use daicho_journal::Seq;
use daicho_replay::{Historian, History, Query};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);
/// Between verifications it rests this many times as long as one took, and at least `LEAST_REST`.
const REST: u32 = 20;
const LEAST_REST: Duration = Duration::from_secs(1);

pub struct ServerCache {
    root: PathBuf,
    readers: Mutex<Vec<Workspace>>,
    history: Mutex<History>,
    replay_failure: Mutex<Option<String>>,
    proof: Mutex<Option<Verification>>,
    /// Says that a page is open, and so that verifying again is worth it.
    watched: SyncSender<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ServerCache {
    /// Starts both jobs, and waits for neither.
    pub fn open(workspace: Workspace) -> Result<Arc<ServerCache>> {
        let (watched, watchers) = sync_channel(1);
        let cache = Arc::new(ServerCache {
            root: workspace.root.clone(),
            readers: Mutex::default(),
            history: Mutex::default(),
            replay_failure: Mutex::default(),
            proof: Mutex::default(),
            watched,
        });
        let (verifier, historian, second) = (Arc::clone(&cache), Arc::clone(&cache), cache.connect()?);
        thread::Builder::new().spawn(move || verifier.keep_verifying(&workspace, &watchers))?;
        thread::Builder::new().spawn(move || historian.keep_replaying(&second))?;
        Ok(cache)
    }

    fn connect(&self) -> Result<Workspace> {
        Ok(Workspace::open(&self.root, data::CATALOG)?)
    }

    /// Always the whole chain: an old event can be changed without the head moving.
    fn keep_verifying(&self, workspace: &Workspace, watchers: &Receiver<()>) {
        loop {
            let began = Instant::now();
            let proof = Verification::of(workspace);
            *lock(&self.proof) = Some(proof);
            thread::sleep(LEAST_REST.max(began.elapsed() * REST));
            if watchers.recv().is_err() {
                return;
            }
        }
    }

    fn keep_replaying(&self, workspace: &Workspace) {
        let (mut historian, mut reached) = (Historian::new(&workspace.engine), Seq::default());
        let failure = loop {
            match historian.advance(&self.history) {
                Ok(seq) if seq == reached => thread::sleep(POLL),
                Ok(seq) => reached = seq,
                Err(daicho_replay::Error::Journal(daicho_journal::Error::Gone(_))) => thread::sleep(POLL),
                Err(error) => break error,
            }
        };
        *lock(&self.replay_failure) = Some(failure.to_string());
    }

    pub fn with_reader<T>(&self, work: impl FnOnce(&Workspace) -> Result<T>) -> Result<T> {
        let idle = lock(&self.readers).pop();
        let workspace = idle.map_or_else(|| self.connect(), Ok)?;
        // A failure may be the connection's, so that one is not used again.
        let answer = work(&workspace)?;
        lock(&self.readers).push(workspace);
        Ok(answer)
    }

    /// `seen` is the head as the page last knew it, or 0. It is told whether a text has been masked since.
    pub fn overview(&self, workspace: &Workspace, seen: Seq) -> Result<Overview> {
        // If the channel is full, it has been said already.
        let _ = self.watched.try_send(());
        let (head, mut masked) = (workspace.engine.head()?, false);
        if Seq::default() < seen && seen < head {
            let query = Query { after: Some(seen), kinds: vec!["content.redacted".into()], ..Query::default() };
            let searched = workspace.engine.search(&query, |_| {
                masked = true;
                Ok(())
            });
            masked |= searched.is_err();
        }
        let (reached, proof) = (lock(&self.history).reached, lock(&self.proof).clone());
        let replayed = Replayed { reached, failure: lock(&self.replay_failure).clone() };
        let mut overview = Overview::of(workspace, head, proof, replayed);
        overview.masked = masked;
        Ok(overview)
    }

    pub fn excerpt(&self, at: Seq) -> Excerpt {
        Excerpt::of(&lock(&self.history), at, at)
    }
}
