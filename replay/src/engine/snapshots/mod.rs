//! Snapshots of past states, in one file beside the journal, so that a past moment takes only a short fold.
//!
//! The file is a cache. Whatever is wrong with it, the state is folded from the events instead, and nobody waits for it.
//! It is always opened before the transaction that reads the journal begins. So it never knows more than that
//! transaction, and whoever still sees a secret writes only to the file that `redact` deletes after its commit.

mod file;
pub(crate) mod taking;
mod tree;

pub(crate) use tree::{KeyWrite, Span};

use crate::engine::sources::Backing;
use crate::{Engine, Result};
use daicho_journal::{Seq, Timestamp};
use daicho_projections::queries::changes;
use daicho_projections::{STATE_VERSION, Slot, State};
use file::{Point, SnapshotFile};
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// The file's name.
pub const SNAPSHOTS: &str = "past.cache";

/// Where the file is.
#[derive(Clone)]
pub(crate) struct Place {
    journal: PathBuf,
}

impl Place {
    fn path(&self) -> PathBuf {
        self.journal.with_file_name(SNAPSHOTS)
    }

    /// Not through a link, which would leave the bytes behind when it is deleted.
    fn open(&self, options: &mut OpenOptions) -> Option<File> {
        let is_other = self.path().symlink_metadata().is_ok_and(|found| !found.is_file());
        if is_other { None } else { options.read(true).open(self.path()).ok() }
    }

    /// A new file is no more open than the journal or its folder.
    fn open_to_write(&self) -> Option<File> {
        let mode = |path: &Path| path.metadata().map_or(0, |found| found.mode());
        let shared = mode(&self.journal) & self.journal.parent().map_or(0, mode) & 0o066;
        self.open(File::options().write(true).create(true).truncate(false).mode(0o600 | shared))
    }

    /// Those who have it open read on undisturbed.
    fn discard(&self) -> io::Result<()> {
        match fs::remove_file(self.path()) {
            Err(error) if error.kind() != ErrorKind::NotFound && self.path().is_file() => {
                Err(io::Error::new(error.kind(), format!("{} cannot be deleted: {error}", self.path().display())))
            }
            _ => Ok(()),
        }
    }
}

/// The file as it was when it was opened. It may be of another journal.
pub(crate) struct Snapshots {
    place: Place,
    file: SnapshotFile,
}

impl Snapshots {
    fn are_of(&self, engine: &Engine, redaction: &str) -> Result<bool> {
        let header = &self.file.header;
        Ok(header.version == STATE_VERSION
            && header.redaction == redaction
            && header.last.as_ref().map_or(Ok(true), |last| engine.holds(last))?)
    }

    fn checked(self, engine: &Engine) -> Option<Snapshots> {
        self.are_of(engine, &engine.last_redaction()?).ok()?.then_some(self)
    }

    /// Deletes a file that turns out to be damaged, so that it is made anew.
    fn or_discard<T>(&self, outcome: io::Result<T>) -> Option<T> {
        outcome.inspect_err(|_| drop(self.place.discard())).ok()
    }

    fn into_snapshot(mut self, seq: Seq) -> Option<Snapshot> {
        let point = self.file.point(seq);
        Some(Snapshot { point: self.or_discard(point)?, of: self })
    }

    /// The last one at or before `seq`. Needs a transaction.
    pub fn latest(self, engine: &Engine, seq: Seq) -> Option<Snapshot> {
        self.checked(engine)?.into_snapshot(seq)
    }

    /// Each snapshot's event, with the earliest time since the one before. Needs a transaction.
    pub fn times(self, engine: &Engine) -> Option<Vec<(Seq, Timestamp)>> {
        let mut checked = self.checked(engine)?;
        let points = checked.file.points();
        Some(checked.or_discard(points)?.into_iter().map(|point| (point.seq, point.earliest)).collect())
    }
}

/// The state after one event. Each read gives `None` if the file is damaged.
pub(crate) struct Snapshot {
    of: Snapshots,
    point: Point,
}

impl Snapshot {
    pub fn seq(&self) -> Seq {
        self.point.seq
    }

    pub fn value(&mut self, key: &str) -> Option<Option<String>> {
        let found = self.of.file.trees.floor(&self.point.state, key, |own, value| (own == key).then(|| value.into()));
        self.of.or_discard(found).map(Option::flatten)
    }

    pub fn values(&mut self, span: Span<'_>, is_hidden: &dyn Fn(&str) -> bool) -> Option<Vec<(String, String)>> {
        let found = self.of.file.trees.entries(&self.point.state, span, is_hidden);
        self.of.or_discard(found)
    }
}

impl Engine {
    /// `journal` is the file that is the journal, or that stands for it on this host.
    pub fn with_snapshots_beside(self, journal: PathBuf) -> Engine {
        Engine { snapshots: Some(Place { journal }), ..self }
    }

    /// To be called before the transaction in which they are used.
    pub(crate) fn open_snapshots(&self) -> Option<Snapshots> {
        let place = self.snapshots.clone()?;
        Some(Snapshots { file: SnapshotFile::read(place.open(&mut File::options())?).ok()?, place })
    }

    pub(crate) fn discard_snapshots(&self) -> Result<()> {
        Ok(self.snapshots.iter().try_for_each(Place::discard)?)
    }

    /// Its hash, which is empty if there has been none. `None` if the stored state cannot tell.
    fn last_redaction(&self) -> Option<String> {
        if self.cursor().ok()??.hash != self.last().ok()??.hash {
            return None;
        }
        let backing = Backing::stored(self.store());
        let touch = changes::touched(&State::new(&backing), &Slot::Texts);
        backing.check().ok()?;
        touch.map_or(Some(String::new()), |touch| self.hash_of(touch.changed.0).ok()?)
    }
}
