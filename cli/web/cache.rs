//! What the server keeps between requests: idle connections, and the outcome of the jobs that read the whole journal.
//! No transaction outlasts a job, so nothing stands in the way of `redact`.

use super::past::Past;
use super::pulse::{Pulse, Verification};
use super::team::TeamRecord;
use crate::app::data;
use crate::app::error::Result;
use daicho_adapters::Workspace;
use daicho_journal::{Head, Seq};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Between verifications it rests this many times as long as one took, and at least `LEAST_REST`.
const REST: u32 = 20;
const LEAST_REST: Duration = Duration::from_secs(1);

pub struct ServerCache {
    root: PathBuf,
    readers: Mutex<Vec<Workspace>>,
    past: Mutex<Option<Past>>,
    /// The latest that was asked for, with the hash of the event that it is as of.
    record: Mutex<Option<(Option<String>, Arc<TeamRecord>)>>,
    actors: Mutex<BTreeSet<String>>,
    proof: Mutex<Option<Verification>>,
    /// Says that a page is open, and so that verifying again is worth it.
    watched: SyncSender<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ServerCache {
    /// Starts to verify, and does not wait for that.
    pub fn open(workspace: Workspace) -> Result<Arc<ServerCache>> {
        let (watched, watchers) = sync_channel(1);
        let cache = Arc::new(ServerCache {
            root: workspace.root.clone(),
            readers: Mutex::default(),
            past: Mutex::default(),
            record: Mutex::default(),
            actors: Mutex::default(),
            proof: Mutex::default(),
            watched,
        });
        let verifier = Arc::clone(&cache);
        thread::Builder::new().spawn(move || verifier.keep_verifying(&workspace, &watchers))?;
        Ok(cache)
    }

    /// Always the whole chain: an old event can be changed without the head moving.
    fn keep_verifying(&self, workspace: &Workspace, watchers: &Receiver<()>) {
        let mut searched = None;
        loop {
            let began = Instant::now();
            let proof = Verification::of(workspace);
            let head = proof.head.as_ref().map(|head| head.seq);
            *lock(&self.proof) = Some(proof);
            // Where this fails, the filter still offers the roster.
            let actors = workspace.engine.actors(searched.filter(|_| head.is_some())).unwrap_or_default();
            lock(&self.actors).extend(actors);
            searched = head;
            let due = Instant::now() + LEAST_REST.max(began.elapsed() * REST);
            while watchers.recv().is_ok() && Instant::now() < due && lock(&self.proof).is_some() {}
        }
    }

    fn with_reader<T>(&self, work: impl FnOnce(&Workspace) -> Result<T>) -> Result<T> {
        let idle = lock(&self.readers).pop();
        let workspace = idle.map_or_else(|| Workspace::open(&self.root, data::CATALOG), Ok)?;
        // A failure may be the connection's, so that one is not used again.
        let answer = work(&workspace)?;
        lock(&self.readers).push(workspace);
        Ok(answer)
    }

    /// Gives `work` the workspace as it was at an event, or as it is.
    pub fn at<T>(&self, at: Option<Seq>, work: impl FnOnce(&Workspace) -> Result<T>) -> Result<T> {
        let Some(at) = at else { return self.with_reader(work) };
        let mut past = lock(&self.past);
        let opened = past.take().map_or_else(|| Past::open(&self.root), Ok)?;
        work(past.insert(opened).at(at)?)
    }

    /// It is kept, so that moving the weights reads no event.
    pub fn team_record(&self, workspace: &Workspace) -> Result<Arc<TeamRecord>> {
        let (mut kept, hash) = (lock(&self.record), workspace.engine.last()?.map(|head| head.hash));
        let record = match kept.take() {
            Some((known, record)) if known == hash => record,
            _ => Arc::new(TeamRecord::of(workspace)?),
        };
        *kept = Some((hash, Arc::clone(&record)));
        Ok(record)
    }

    /// `seen` is the head as the page last knew it.
    pub fn pulse(&self, workspace: &Workspace, seen: Option<Head>) -> Result<Pulse> {
        let (engine, head) = (&workspace.engine, workspace.engine.last()?);
        let verified = lock(&self.proof).as_ref().and_then(|proof| proof.head.clone());
        if !verified.map_or(Ok(true), |verified| engine.holds(&verified))? {
            // What was verified is gone, so nothing is, until the next pass. That starts at once.
            *lock(&self.proof) = None;
        }
        // If the channel is full, it has been said already.
        let _ = self.watched.try_send(());
        let rewritten = seen.is_some_and(|seen| engine.is_rewritten_since(&seen).unwrap_or(true));
        let (proof, actors) = (lock(&self.proof).clone(), lock(&self.actors).clone());
        let mut pulse = Pulse::of(workspace, head, proof, &actors);
        pulse.rewritten = rewritten;
        Ok(pulse)
    }
}
