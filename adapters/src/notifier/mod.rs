//! The notifier: one process per workspace, which carries out the delivery policy on real panes.
//!
//! [`run`] is the process. [`is_running`] and [`ensure_running`] are for commands that have queued something, and
//! [`has_pane`] says whether there is anywhere to deliver it. What is pending comes from the journal alone, so a
//! notifier can be killed and started at any time.

mod alert_task;
mod code_task;
mod delivery_task;
mod health;
mod held_panes;
mod hints;
mod hosts;
mod inputs;
mod keeper;
mod process;
mod successor;
mod usage_task;
mod watchdog;

pub use health::{Health, health};
pub use process::{Presence, ensure_running, has_stopped, is_running, leave_terminal, running, stop};
pub(crate) use process::{ensure_serving, stop_with_replacements};
pub use watchdog::{is_watched, watch};

use crate::agents::Profiles;
use crate::error::At;
use crate::sync::Watcher;
use crate::tmux::{Found, Tmux, TmuxError, bindings};
use crate::workspace::config::Catalog;
use crate::{Result, Workspace};
use daicho_journal::{AgentId, Fact, Seq, Timestamp};
use daicho_projections::code::settings::CodeSettings;
use daicho_projections::delivery::NotifierConfig;
use delivery_task::DeliveryTask;
use health::Heartbeat;
use hints::Hints;
use inputs::TeamInputs;
use std::sync::atomic::AtomicBool;
use std::{
    collections::BTreeMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc::SyncSender},
    time::{Duration, Instant},
};
use tokio::{sync::Notify, task::AbortHandle, time::timeout};

/// How often it checks that tmux is still there, and notes which pane is whose.
const PANE_CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// A write to the journal's log is noticed before its commit can be seen, so a hint is followed by quick polls.
const EAGER_FOR: Duration = Duration::from_millis(100);
const EAGER_POLL: Duration = Duration::from_millis(2);
/// Lets a save finish, and a burst of them be imported at once.
const FILE_PAUSE: Duration = Duration::from_millis(50);

/// Why the notifier stopped.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    AlreadyRunning,
    WorkspaceGone,
    ServerGone,
}

/// Whether a pane on the team's tmux server is tagged as `agent`'s, or another host has one.
pub fn has_pane(workspace: &Workspace, agent: &AgentId) -> bool {
    Tmux::of_team(&workspace.root).panes(&workspace.root).is_ok_and(|panes| matches!(panes.of(agent), Found::One(_)))
        || workspace.is_elsewhere(agent).is_ok_and(|host| host.is_some())
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What all delivery tasks share.
struct Shared {
    workspace: Mutex<Workspace>,
    inputs: Mutex<Arc<TeamInputs>>,
    root: PathBuf,
    private: PathBuf,
    catalog: Catalog,
    tmux: Tmux,
    /// It runs in the background, and keeps a watchdog running.
    watched: bool,
    poll: Duration,
    profiles: Mutex<Arc<Profiles>>,
    /// Tells this journal's marks on a pane from those of an earlier one.
    journal_id: String,
    report: fn(&str),
    last_problem: Mutex<String>,
    is_ending: AtomicBool,
    keeper: SyncSender<crate::tmux::Panes>,
    held_panes: tokio::sync::mpsc::UnboundedSender<held_panes::Request>,
}

impl Shared {
    /// A problem that lasts is reported once.
    fn report_problem(&self, problem: impl ToString) {
        let (problem, mut last) = (problem.to_string(), locked(&self.last_problem));
        if *last != problem {
            (self.report)(&problem);
            *last = problem;
        }
    }
}

/// Follows the journal, and wakes the task of each agent whose inputs have changed.
struct Dispatcher {
    shared: Arc<Shared>,
    catalog: Catalog,
    /// What the tasks were last told of.
    known: Arc<TeamInputs>,
    tasks: BTreeMap<AgentId, (Arc<Notify>, AbortHandle)>,
    hints: Hints,
    /// Empty while the team has no `code`.
    code_lanes: Vec<SyncSender<Seq>>,
}

impl Dispatcher {
    fn catch_up(&mut self) -> Result<()> {
        // A task ends only by a panic, and is then started again.
        let has_lost_task = self.tasks.extract_if(.., |_, (_, task)| task.is_finished()).count() > 0;
        if self.known.deadline.is_some_and(|deadline| deadline <= Timestamp::now()) {
            locked(&self.shared.workspace).meet_deadlines()?;
        }
        let current = self.shared.inputs()?;
        let TeamInputs { head, team, agents, .. } = &*current;
        if *head == self.known.head && !has_lost_task {
            return Ok(());
        }
        if *team != self.known.team {
            *locked(&self.shared.profiles) = Arc::new(Profiles::of(self.catalog, team)?);
        }
        if !team.settings.contains_key(CodeSettings::SECTION) {
            self.code_lanes.clear();
        } else if self.code_lanes.is_empty() {
            self.code_lanes = code_task::start(Arc::downgrade(&self.shared), self.catalog, &self.hints);
        }
        // A lane that is busy has one such note waiting already.
        self.code_lanes.iter().for_each(|lane| lane.try_send(*head).unwrap_or_default());
        let known = std::mem::replace(&mut self.known, current.clone());
        let gone = self.tasks.extract_if(.., |agent, _| current.of(agent).is_none());
        gone.for_each(|(_, (_, task))| task.abort());
        for inputs in agents {
            if let Some((wake, _)) = self.tasks.get(&inputs.agent) {
                if known.of(&inputs.agent) != Some(inputs) {
                    wake.notify_one();
                }
            } else {
                let wake = Arc::new(Notify::new());
                let task =
                    tokio::spawn(DeliveryTask::new(self.shared.clone(), inputs.agent.clone()).serve(wake.clone()));
                self.tasks.insert(inputs.agent.clone(), (wake, task.abort_handle()));
            }
        }
        Ok(())
    }

    async fn serve(mut self, hints: Hints, files: Workspace) -> Ending {
        let (journal, is_local) = (files.journal(), files.machine().is_none());
        let identity = || journal.metadata().map(|file| (file.dev(), file.ino())).ok();
        let (ours, watch_panes) = (identity(), tokio::spawn(watch_panes(self.shared.clone())));
        tokio::spawn(sync_files(self.shared.clone(), files, hints.clone()));
        let mut eager_until = Instant::now();
        while identity() == ours {
            if watch_panes.is_finished() {
                return Ending::ServerGone;
            }
            // The store blocks, and a remote one has a runtime of its own.
            let caught_up = tokio::task::spawn_blocking(move || {
                self.catch_up().unwrap_or_else(|problem| self.shared.report_problem(problem));
                self
            });
            let Ok(dispatcher) = caught_up.await else { break };
            self = dispatcher;
            let pause = if is_local && Instant::now() < eager_until { EAGER_POLL } else { self.shared.poll };
            if timeout(pause, hints.journal.notified()).await.is_ok() {
                eager_until = Instant::now() + EAGER_FOR;
            }
        }
        Ending::WorkspaceGone
    }
}

/// Imports edited files and repairs stale ones. It has its own connection, so that it holds up no wake-up.
async fn sync_files(shared: Arc<Shared>, workspace: Workspace, hints: Hints) {
    let mut kept = (workspace, Watcher::default());
    kept.1.glimpses = hints.glimpses.clone();
    // A workspace that is being deleted must not be rendered back into being.
    while kept.0.journal().exists() {
        let poll = tokio::task::spawn_blocking(move || (kept.1.poll(&kept.0), kept));
        let Ok((pass, back)) = poll.await else { return };
        kept = back;
        match pass {
            Ok(pass) => {
                pass.failures.iter().take(1).for_each(|problem| shared.report_problem(problem));
                pass.events.iter().take(1).for_each(|_| hints.journal.notify_one());
            }
            Err(problem) => shared.report_problem(problem),
        }
        if timeout(shared.poll, hints.files.notified()).await.is_ok() {
            tokio::time::sleep(FILE_PAUSE).await;
        }
    }
}

/// Keeps the heartbeat going. Returns when the tmux server is gone.
async fn watch_panes(shared: Arc<Shared>) {
    loop {
        let shared = shared.clone();
        let call = tokio::task::spawn_blocking(move || {
            // Every task takes this lock, so one that hangs while it holds it stops the heartbeat.
            drop(locked(&shared.workspace));
            Heartbeat::touch(&shared.private);
            if shared.watched {
                watchdog::ensure_running(&shared.root).unwrap_or_else(|problem| shared.report_problem(problem));
            }
            shared.tmux.panes(&shared.root).map(|panes| {
                shared.tmux.retag_moved(&panes, &shared.root).unwrap_or_else(|problem| shared.report_problem(problem));
                bindings::save(&shared.root, &panes);
                shared.renew_lease(&panes).unwrap_or_else(|problem| shared.report_problem(problem));
                delivery_task::note_new_occupants(&shared, &panes)
                    .unwrap_or_else(|problem| shared.report_problem(problem));
                // A keeper that is busy gets the next listing.
                shared.keeper.try_send(panes).unwrap_or_default();
            })
        });
        if let Ok(Err(TmuxError::NoServer)) = call.await {
            return;
        }
        tokio::time::sleep(PANE_CHECK_INTERVAL).await;
    }
}

/// Delivers until the workspace or the tmux server is gone. `report` gets a line at the start, and for each alert
/// and problem. One that is started in the background is given its `server`, and has a watchdog.
pub fn run(mut workspace: Workspace, catalog: Catalog, server: Option<PathBuf>, report: fn(&str)) -> Result<Ending> {
    let watched = server.is_some();
    let server = server.map_or_else(|| Tmux::of_team(&workspace.root).socket_path(), Ok)?;
    let (root, origin) = (workspace.root.clone(), workspace.engine.origin()?.unwrap_or_default());
    loop {
        let ending = deliver(workspace, catalog, &server, watched, report)?;
        match (ending == Ending::WorkspaceGone).then(|| successor::wait_for(&root, &origin, catalog)) {
            Some(Some(repaired)) => workspace = repaired,
            _ => return Ok(ending),
        }
    }
}

/// Serves one journal file.
fn deliver(workspace: Workspace, catalog: Catalog, server: &Path, watched: bool, report: fn(&str)) -> Result<Ending> {
    let (root, private, tmux) = (workspace.root.clone(), workspace.private(), Tmux::at(server.into()).failing_fast());
    let Some(_lock) = process::claim(&private, server, watched)? else { return Ok(Ending::AlreadyRunning) };
    let journal_id = match workspace.engine.read(|state, _| state.event(Seq(1)).map(|event| event.fact))? {
        Some(Fact::JournalCreated { id }) => id.chars().filter(char::is_ascii_alphanumeric).take(12).collect(),
        _ => String::new(),
    };
    let team = workspace.team()?;
    let (config, hints, files) = (NotifierConfig::of(&team), Hints::default(), Workspace::open(&root, catalog)?);
    let _watch = config.file_events.then(|| hints.watch(&root, &private));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().at(&root)?;
    report(&format!("delivering for {} on the tmux server at {}", root.display(), server.display()));
    let (keeper, listings) = std::sync::mpsc::sync_channel(1);
    let (held_panes, requests) = tokio::sync::mpsc::unbounded_channel();
    let shared = Shared {
        keeper,
        held_panes,
        inputs: Mutex::default(),
        catalog,
        workspace: Mutex::new(workspace),
        root,
        private,
        tmux,
        watched,
        poll: Duration::from_millis(config.poll_ms.into()),
        profiles: Mutex::new(Arc::new(Profiles::of(catalog, &team)?)),
        journal_id,
        report,
        last_problem: Mutex::default(),
        is_ending: AtomicBool::new(false),
    };
    let shared = Arc::new(shared);
    alert_task::start(Arc::downgrade(&shared));
    let (weak, own) = (Arc::downgrade(&shared), Workspace::open(&shared.root, catalog)?);
    std::thread::spawn(move || keeper::serve(weak, own, listings));
    let (weak, own) = (Arc::downgrade(&shared), Workspace::open(&shared.root, catalog)?);
    std::thread::spawn(move || usage_task::serve(weak, own));
    if files.machine().is_some() {
        let (shared, own, hints) = (Arc::downgrade(&shared), Workspace::open(&shared.root, catalog)?, hints.clone());
        std::thread::spawn(move || hosts::listen(shared, own, hints));
    }
    let dispatcher = Dispatcher {
        shared: shared.clone(),
        catalog,
        known: Arc::default(),
        tasks: BTreeMap::new(),
        hints: hints.clone(),
        code_lanes: Vec::new(),
    };
    runtime.spawn(held_panes::serve(shared.clone(), requests));
    let ending = runtime.block_on(dispatcher.serve(hints, files));
    // The tasks finish their rounds before the lock is released.
    drop(runtime);
    if ending == Ending::ServerGone && watched {
        alert_task::report_lost_server(&shared).unwrap_or_else(|problem| shared.report_problem(problem));
    }
    locked(&shared.workspace).stand_down().unwrap_or_else(|problem| shared.report_problem(problem));
    Ok(ending)
}
