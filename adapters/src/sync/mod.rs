//! Files go both ways: an edit is imported into the journal before the file is rendered again.
//!
//! Agents save without locks, in place or by rename, and often from an old copy. So each file has a baseline that
//! tells an edit from daicho's own rendering, and is replaced by an exchange that keeps the old file under watch.

mod adoption;
mod age;
mod baseline;
mod displaced;
mod edits;
mod erasure;
mod growing;
mod import;
mod lag;
mod names;
mod publishing;
mod rebuild;
mod rebuild_out;
mod removed;
pub mod secret;
mod snapshot;
mod vanished;
mod watcher;

pub(crate) use adoption::Found;
pub use adoption::lost_events;
pub(crate) use baseline::lock;
pub use erasure::Holders;
pub use rebuild::{Difference, check};
pub use rebuild_out::render_into;
pub(crate) use snapshot::Snapshot;
pub use watcher::{Glimpses, Watcher};

use crate::dialects::{self, Dialect, FileFamily, Kind, ReadMode, Rendering};
use crate::{Error, Result, Workspace};
use daicho_journal::{AgentId, Event, RunId, Seq, Team};
use daicho_projections::intake::{Age, Save};
use std::{collections::BTreeSet, path::PathBuf};

/// Which files a command depends on.
pub enum Scope<'a> {
    /// Those that `agent` writes, such as the report that its message is about.
    WrittenBy(&'a AgentId),
    /// Every file that shows a slot or open work, and whatever is new beside them.
    Work,
    /// The same, and the folder of a run that may have ended.
    Run(&'a RunId),
    /// The same as `Work`, and the files of each task or run that one of these words names, finished or not.
    Naming(&'a [String]),
    Everything,
}

/// What a pass over the files did.
#[derive(Debug, Default)]
pub struct Pass {
    /// What edits added to the journal.
    pub events: Vec<Event>,
    pub written: BTreeSet<String>,
    /// Files that could not be read or written. The others were still dealt with.
    pub failures: Vec<Error>,
    pub queue_was_gone: bool,
}

pub struct Files<'a> {
    workspace: &'a Workspace,
    team: Team,
    /// Where this host keeps its baselines.
    folder: PathBuf,
    /// Paths to render whether or not an event has changed them.
    revisit: BTreeSet<String>,
    /// The journal is known to hold every event that the files were written from.
    is_recovered: bool,
    pass: Pass,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.private().join("files")
}

fn save(team: &Team, path: &str, bytes: &[u8], mode: ReadMode) -> Save {
    let reading = dialects::read(team, path, bytes, mode);
    Save {
        path: path.into(),
        bytes: bytes.into(),
        author: Kind::of(team, path).author(team),
        readable: reading.readable,
        age: Age::Stale,
        clears: Dialect::of(team).families().any(FileFamily::has_launcher),
        typed: String::new(),
        claims: reading.claims,
        findings: reading.findings.into_iter().map(Into::into).collect(),
    }
}

impl<'a> Files<'a> {
    pub fn new(workspace: &'a Workspace, team: Team) -> Files<'a> {
        let folder = folder(workspace);
        Files { workspace, team, folder, revisit: BTreeSet::new(), is_recovered: false, pass: Pass::default() }
    }

    fn or_note<T: Default>(&mut self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            if self.pass.failures.iter().all(|known| known.to_string() != error.to_string()) {
                self.pass.failures.push(error);
            }
            T::default()
        })
    }

    fn project(&self, path: &str) -> Result<(Option<Vec<u8>>, Seq)> {
        self.project_from(path, None)
    }

    /// The same, and quicker if the file is as daicho has rendered it, and only has to grow.
    fn project_from(&self, path: &str, earlier: Option<Rendering<'_>>) -> Result<(Option<Vec<u8>>, Seq)> {
        let (engine, team) = (&self.workspace.engine, &self.team);
        Ok(engine.read(|state, head| {
            let extended = earlier.and_then(|earlier| dialects::extend(state, team, engine.phrases(), path, earlier));
            (extended.or_else(|| dialects::project(state, team, engine.phrases(), path)), head)
        })?)
    }

    /// A file that was captured once, and is none of the dialect's now, stays in the journal and is left alone on disk.
    fn projected_paths(&self) -> Result<BTreeSet<String>> {
        let mut paths = self.workspace.engine.read(|state, _| dialects::projected_paths(state, &self.team))?;
        paths.retain(|path| dialects::family_of(&self.team, path).is_some());
        Ok(paths)
    }

    /// Imports every edit and renders every file. A missing file comes back, unless it was deleted on purpose.
    pub fn sync(mut self) -> Pass {
        self.import_edits(Scope::Everything);
        let forgotten = self.forget_removed();
        self.or_note(forgotten);
        self.render_all()
    }

    /// Like [`Files::sync`], but every missing file comes back.
    pub fn rebuild(mut self) -> Pass {
        self.import_edits(Scope::Everything);
        self.render_all()
    }

    fn render_all(mut self) -> Pass {
        let paths = self.projected_paths();
        let paths = self.or_note(paths);
        self.revisit.extend(paths);
        self.publish()
    }
}
