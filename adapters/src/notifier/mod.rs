//! The notifier: one process per workspace, which carries out the delivery policy on real panes.
//!
//! [`run`] is the process. [`is_running`] and [`ensure_running`] are for commands that have queued something, and
//! [`has_pane`] says whether there is anywhere to deliver it. What is pending comes from the journal alone, so a
//! notifier can be killed and started at any time.

mod courier;
mod hints;
mod process;
mod shared;

pub(crate) use process::stop;
pub use process::{Presence, ensure_running, has_stopped, is_running, leave_terminal, running};

use crate::agents::Profiles;
use crate::error::At;
use crate::sync::Watcher;
use crate::tmux::{self, Found, Tmux, TmuxError};
use crate::workspace::config::Catalog;
use crate::{Result, Workspace};
use courier::Courier;
use daicho_journal::{AgentId, Fact, Seq, Team};
use daicho_projections::delivery::{DeliveryInputs, NotifierConfig};
use daicho_projections::roster;
use hints::Hints;
use std::{
    collections::BTreeMap,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};
use tokio::{sync::Notify, task::AbortHandle, time::timeout};

/// How often it checks that tmux is still there, and notes which pane is whose.
const ROLL_CALL: Duration = Duration::from_secs(2);
/// A write to the journal's log is noticed before its commit can be seen, so a hint is followed by quick polls.
const EAGER_FOR: Duration = Duration::from_millis(100);
const EAGER_POLL: Duration = Duration::from_millis(2);
/// Lets a save finish, and a burst of them be taken in at once.
const FILE_PAUSE: Duration = Duration::from_millis(50);

/// Why the notifier stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    AlreadyRunning,
    WorkspaceGone,
    ServerGone,
}

/// Whether a pane on the current tmux server is tagged as `agent`'s, or another host has one.
pub fn has_pane(workspace: &Workspace, agent: &AgentId) -> bool {
    Tmux::default().panes(&workspace.root).is_ok_and(|panes| matches!(panes.of(agent), Found::One(_)))
        || workspace.is_elsewhere(agent).is_ok_and(|host| host.is_some())
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What all couriers share.
struct Post {
    workspace: Mutex<Workspace>,
    root: PathBuf,
    private: PathBuf,
    tmux: Tmux,
    poll: Duration,
    profiles: Mutex<Arc<Profiles>>,
    /// Tells this journal's marks on a pane from those of an earlier one.
    journal_id: String,
    report: Box<dyn Fn(&str) + Send + Sync>,
    last_problem: Mutex<String>,
}

impl Post {
    /// A problem that lasts is reported once.
    fn complain(&self, problem: impl ToString) {
        let (problem, mut last) = (problem.to_string(), locked(&self.last_problem));
        if *last != problem {
            (self.report)(&problem);
            *last = problem;
        }
    }
}

/// Follows the journal, and rings the courier of each agent whose case has changed.
struct Dispatcher {
    post: Arc<Post>,
    catalog: Catalog,
    head: Seq,
    team: Team,
    couriers: BTreeMap<AgentId, (DeliveryInputs, Arc<Notify>, AbortHandle)>,
}

impl Dispatcher {
    fn catch_up(&mut self) -> Result<()> {
        let workspace = locked(&self.post.workspace);
        if workspace.engine.head()? == self.head {
            return Ok(());
        }
        let (head, cases, team) = workspace.engine.read(|state, head| {
            let team = roster::team(state);
            (head, DeliveryInputs::all(state, &team), team)
        })?;
        drop(workspace);
        if team != self.team {
            *locked(&self.post.profiles) = Arc::new(Profiles::of(self.catalog, &team)?);
        }
        (self.head, self.team) = (head, team);
        let gone = self.couriers.extract_if(.., |agent, _| cases.iter().all(|case| case.agent != *agent));
        gone.for_each(|(_, (_, _, task))| task.abort());
        for case in cases {
            if let Some((known, bell, _)) = self.couriers.get_mut(&case.agent) {
                if *known != case {
                    *known = case;
                    bell.notify_one();
                }
            } else {
                let bell = Arc::new(Notify::new());
                let task = tokio::spawn(Courier::new(self.post.clone(), case.agent.clone()).serve(bell.clone()));
                self.couriers.insert(case.agent.clone(), (case, bell, task.abort_handle()));
            }
        }
        Ok(())
    }

    async fn serve(mut self, hints: Hints, files: Workspace) -> Ending {
        let (journal, is_local) = (files.journal(), files.host().is_none());
        let identity = || journal.metadata().map(|file| (file.dev(), file.ino())).ok();
        let (ours, roll_call) = (identity(), tokio::spawn(roll_call(self.post.clone())));
        tokio::spawn(keep_files(self.post.clone(), files, hints.clone()));
        let mut eager_until = Instant::now();
        while identity() == ours {
            if roll_call.is_finished() {
                return Ending::ServerGone;
            }
            // The store blocks, and a remote one has a runtime of its own.
            let caught_up = tokio::task::spawn_blocking(move || {
                self.catch_up().unwrap_or_else(|problem| self.post.complain(problem));
                self
            });
            let Ok(dispatcher) = caught_up.await else { break };
            self = dispatcher;
            let pause = if is_local && Instant::now() < eager_until { EAGER_POLL } else { self.post.poll };
            if timeout(pause, hints.journal.notified()).await.is_ok() {
                eager_until = Instant::now() + EAGER_FOR;
            }
        }
        Ending::WorkspaceGone
    }
}

/// Takes in edited files and repairs stale ones. It has its own connection, so that it holds up no wake-up.
async fn keep_files(post: Arc<Post>, workspace: Workspace, hints: Hints) {
    let mut kept = (workspace, Watcher::default());
    // A workspace that is being deleted must not be rendered back into being.
    while kept.0.journal().exists() {
        let poll = tokio::task::spawn_blocking(move || (kept.1.poll(&kept.0), kept));
        let Ok((pass, back)) = poll.await else { return };
        kept = back;
        match pass {
            Ok(pass) => {
                pass.failures.iter().take(1).for_each(|problem| post.complain(problem));
                pass.events.iter().take(1).for_each(|_| hints.journal.notify_one());
            }
            Err(problem) => post.complain(problem),
        }
        if timeout(post.poll, hints.files.notified()).await.is_ok() {
            tokio::time::sleep(FILE_PAUSE).await;
        }
    }
}

/// Returns when the tmux server is gone.
async fn roll_call(post: Arc<Post>) {
    loop {
        let post = post.clone();
        let call = tokio::task::spawn_blocking(move || {
            post.tmux.panes(&post.root).map(|panes| {
                tmux::remember(&post.private, &panes);
                post.attend(&panes).unwrap_or_else(|problem| post.complain(problem));
            })
        });
        if let Ok(Err(TmuxError::NoServer)) = call.await {
            return;
        }
        tokio::time::sleep(ROLL_CALL).await;
    }
}

/// Delivers until the workspace or the tmux server is gone. `report` gets a line at the start, and for each alert
/// and problem.
pub fn run(workspace: Workspace, catalog: Catalog, report: impl Fn(&str) + Send + Sync + 'static) -> Result<Ending> {
    let (root, private, tmux) = (workspace.root.clone(), workspace.private(), Tmux::default());
    let server = tmux.run(&[&["display-message", "-p", "#{socket_path}"]])?;
    let Some(_lock) = process::claim(&private, server.trim())? else { return Ok(Ending::AlreadyRunning) };
    let journal_id = match workspace.engine.read(|state, _| state.event(Seq(1)).map(|event| event.fact))? {
        Some(Fact::JournalCreated { id }) => id.chars().filter(char::is_ascii_alphanumeric).take(12).collect(),
        _ => String::new(),
    };
    let (tuning, hints, files) =
        (NotifierConfig::of(&workspace.team()?), Hints::default(), Workspace::open(&root, catalog.phrases)?);
    let _watch = tuning.file_events.then(|| hints.watch(&root, &private));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().at(&root)?;
    report(&format!("delivering for {} on the tmux server at {}", root.display(), server.trim()));
    let post = Post {
        workspace: Mutex::new(workspace),
        root,
        private,
        tmux,
        poll: Duration::from_millis(tuning.poll_ms.into()),
        profiles: Mutex::default(),
        journal_id,
        report: Box::new(report),
        last_problem: Mutex::default(),
    };
    let post = Arc::new(post);
    if files.host().is_some() {
        let (post, own, hints) = (Arc::downgrade(&post), Workspace::open(&post.root, catalog.phrases)?, hints.clone());
        std::thread::spawn(move || shared::listen(post, own, hints));
    }
    let dispatcher = Dispatcher {
        post: post.clone(),
        catalog,
        head: Seq::default(),
        team: Team::default(),
        couriers: BTreeMap::new(),
    };
    let ending = runtime.block_on(dispatcher.serve(hints, files));
    // Couriers end their rounds before the lock is let go.
    drop(runtime);
    locked(&post.workspace).stand_down().unwrap_or_else(|problem| post.complain(problem));
    Ok(ending)
}
