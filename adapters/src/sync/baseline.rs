//! What this host last saw or wrote at each path. The baseline's file is also that path's lock.
//!
//! It holds the head as of which the path was rendered, the current version, the one about to be written, and then the
//! earlier versions, oldest first.

use super::names::flatten;
use crate::Result;
use crate::dialects::Rendering;
use crate::error::At;
use daicho_journal::Seq;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const HEADER: usize = 8 + 2 * 16;
/// When the earlier versions take this many bytes, the older half is forgotten.
const HISTORY: u64 = 16 << 16;
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Fingerprint(pub u128);

impl Fingerprint {
    /// The same for two saves that differ only in what an editor does by itself: the encoding, and how lines end.
    pub fn of_text(bytes: &[u8]) -> Fingerprint {
        let text = crate::sys::text::decode_lossy(bytes);
        Fingerprint::of(text.trim_end().lines().flat_map(|line| [line.trim_end(), "\n"]).collect::<String>().as_bytes())
    }

    pub fn of(bytes: &[u8]) -> Fingerprint {
        Fingerprint(blake3::hash(bytes).as_bytes().first_chunk().map_or(0, |half| u128::from_le_bytes(*half)))
    }
}

pub(super) struct Baseline {
    file: File,
    place: PathBuf,
    /// The head as of which the file was last rendered.
    pub rendered: Seq,
    versions: [Fingerprint; 2],
}

/// What became of a version that a path has held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    /// daicho wrote it, or applied all of it.
    Accepted,
    /// It was undone. Saving it again is a new attempt.
    Rejected,
}

impl Fate {
    fn entry(self, version: Fingerprint) -> [u8; 16] {
        (if self == Fate::Accepted { version.0 } else { !version.0 }).to_le_bytes()
    }
}

/// Opens a file for writing, making its folder if that is missing.
pub(super) fn open_creating(place: &Path) -> Result<File> {
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(place);
    match (open(), place.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
    .at(place)
}

fn load(file: &File) -> (Seq, [Fingerprint; 2]) {
    let mut bytes = [0; HEADER];
    if file.read_exact_at(&mut bytes, 0).is_err() {
        return Default::default();
    }
    let version =
        |index: usize| Fingerprint(bytes[8 + index * 16..].first_chunk().map_or(0, |it| u128::from_le_bytes(*it)));
    (Seq(bytes.first_chunk().map_or(0, |it| u64::from_le_bytes(*it))), std::array::from_fn(version))
}

pub(super) fn exists(folder: &Path, path: &str) -> bool {
    fs::metadata(folder.join(flatten(path))).is_ok_and(|found| found.len() > 0)
}

/// A look without the lock: a match is certain, and anything else is looked at again under the lock.
pub(super) fn matches(folder: &Path, path: &str, seen: Fingerprint) -> bool {
    File::open(folder.join(flatten(path))).is_ok_and(|file| load(&file).1.contains(&seen))
}

/// The event through which every file has been rendered.
pub(super) struct Mark {
    pub seq: Seq,
    /// Of that event's hash, where it was noted.
    digest: Option<[u8; 8]>,
}

impl Mark {
    pub fn fits(&self, hash: &str) -> bool {
        self.digest.is_none_or(|noted| noted == Mark::digest(hash))
    }

    fn digest(hash: &str) -> [u8; 8] {
        (Fingerprint::of(hash.as_bytes()).0 as u64).to_le_bytes()
    }
}

/// The file holds the `seq` first and the digest last, if there is one. What stands between them is ignored.
pub(super) fn mark(folder: &Path) -> Mark {
    let bytes = fs::read(folder.join("rendered")).unwrap_or_default();
    let (seq, digest) = match *bytes.as_chunks::<8>().0 {
        [seq, .., digest] => (seq, Some(digest).filter(|digest| *digest != [0; 8])),
        [seq] => (seq, None),
        [] => Default::default(),
    };
    Mark { seq: Seq(u64::from_le_bytes(seq)), digest }
}

pub(super) fn set_mark(folder: &Path, seq: Seq, hash: Option<&str>) -> Result<()> {
    let place = folder.join("rendered");
    let fields = [seq.0.to_le_bytes(), [0; 8], hash.map(Mark::digest).unwrap_or_default()];
    open_creating(&place)?.write_all_at(fields.as_flattened(), 0).at(&place)
}

/// The file for `name` in `folder`, locked. The wait is bounded, as its holder may have been stopped.
pub(crate) fn lock(folder: &Path, name: &str) -> Result<File> {
    let place = folder.join(flatten(name));
    let (file, start) = (open_creating(&place)?, Instant::now());
    while let Err(error) = file.try_lock() {
        if matches!(error, fs::TryLockError::Error(_)) || start.elapsed() > LOCK_PATIENCE {
            return Err(error).at(&place);
        }
        std::thread::sleep((Duration::from_micros(300) + start.elapsed() / 20).min(Duration::from_millis(10)));
    }
    Ok(file)
}

impl Baseline {
    pub fn lock(folder: &Path, path: &str) -> Result<Baseline> {
        let (file, place) = (lock(folder, path)?, folder.join(flatten(path)));
        let (rendered, versions) = load(&file);
        Ok(Baseline { file, place, rendered, versions })
    }

    pub fn is_known(&self) -> bool {
        self.versions[0] != Fingerprint::default()
    }

    pub fn is(&self, seen: Fingerprint) -> bool {
        self.versions.contains(&seen)
    }

    /// `None` unless the file is the one that was rendered as of `rendered`.
    pub fn rendering<'a>(&self, seen: &'a super::Snapshot) -> Option<Rendering<'a>> {
        let is_rendering = self.versions[0] == seen.fingerprint && self.rendered != Seq::default();
        is_rendering.then_some(Rendering { bytes: &seen.bytes, head: self.rendered })
    }

    /// When daicho last looked at the path, by the file system's clock.
    pub fn last_look(&self) -> Option<SystemTime> {
        self.file.metadata().and_then(|found| found.modified()).ok().filter(|_| self.is_known())
    }

    fn history(&self) -> Result<Vec<u8>> {
        let mut history = vec![0; (self.file.metadata().at(&self.place)?.len() as usize).saturating_sub(HEADER)];
        self.file.read_exact_at(&mut history, HEADER as u64).at(&self.place).map(|()| history)
    }

    /// `None` if the path is not known to have held this version.
    pub fn fate(&self, version: Fingerprint) -> Result<Option<Fate>> {
        let fate_in =
            |entry: &[u8; 16]| [Fate::Accepted, Fate::Rejected].into_iter().find(|fate| fate.entry(version) == *entry);
        Ok(self.history()?.as_chunks::<16>().0.iter().rev().find_map(fate_in))
    }

    /// The same for a save, however its lines end.
    pub fn fate_of(&self, seen: &super::Snapshot) -> Result<Option<Fate>> {
        let exact = self.fate(seen.fingerprint)?;
        if exact.is_some() { Ok(exact) } else { self.fate(Fingerprint::of_text(&seen.bytes)) }
    }

    pub fn remember_save(&mut self, seen: &super::Snapshot, fate: Fate) -> Result<()> {
        let text = Some(Fingerprint::of_text(&seen.bytes)).filter(|text| *text != seen.fingerprint);
        text.into_iter().chain([seen.fingerprint]).try_for_each(|version| self.remember(version, fate))
    }

    fn remember(&mut self, version: Fingerprint, fate: Fate) -> Result<()> {
        let mut length = self.file.seek(SeekFrom::End(0)).at(&self.place)?.saturating_sub(HEADER as u64) / 16 * 16;
        if length >= HISTORY {
            let newer = self.history()?.split_off(HISTORY as usize / 2);
            length = newer.len() as u64 / 16 * 16;
            self.file
                .write_all_at(&newer, HEADER as u64)
                .and_then(|()| self.file.set_len(HEADER as u64 + length))
                .at(&self.place)?;
        }
        self.file.write_all_at(&fate.entry(version), HEADER as u64 + length).at(&self.place)
    }

    /// Notes a version before it is written, so that after a crash neither it nor the old one looks like an edit.
    /// The file may hold, as `present`, a version that an earlier crash left expected.
    pub fn expect(&mut self, present: Option<Fingerprint>, next: Fingerprint) -> Result<()> {
        if present == Some(self.versions[1]) {
            self.advance(self.versions[1], Seq::default());
        }
        self.versions[1] = next;
        self.store()?;
        self.remember(next, Fate::Accepted)
    }

    fn advance(&mut self, now: Fingerprint, rendered: Seq) {
        (self.versions, self.rendered) = ([now, Fingerprint::default()], rendered);
    }

    /// `rendered` is 0, unless `now` is exactly what the journal gave for the path at that head.
    pub fn settle(&mut self, now: Fingerprint, rendered: Seq) -> Result<()> {
        self.advance(now, rendered);
        self.store()
    }

    /// For when `rendered` names an event that is lost, and so says nothing of the one that has its `seq` now.
    pub fn forget_rendering(&mut self) -> Result<()> {
        self.rendered = Seq::default();
        self.store()
    }

    /// Forgets every version but the one that the path holds, as a fingerprint lets a guess of the text be tested.
    pub fn forget_versions(&mut self, present: Option<Fingerprint>) -> Result<()> {
        const UNKNOWN: Fingerprint = Fingerprint(1);
        let Some(looked) = self.last_look() else { return self.file.set_len(0).at(&self.place) };
        let present = present.filter(|present| self.is(*present));
        let fate = present.map(|present| self.fate(present)).transpose()?.flatten();
        self.file.set_len(HEADER as u64).at(&self.place)?;
        let rendered = if present == Some(self.versions[1]) { Seq::default() } else { self.rendered };
        self.settle(present.unwrap_or(UNKNOWN), rendered)?;
        present.zip(fate).map_or(Ok(()), |(present, fate)| self.remember(present, fate))?;
        self.file.set_modified(looked).at(&self.place)
    }

    fn store(&self) -> Result<()> {
        let versions = self.versions.iter().flat_map(|version| version.0.to_le_bytes());
        let bytes: Vec<u8> = self.rendered.0.to_le_bytes().into_iter().chain(versions).collect();
        self.file.write_all_at(&bytes, 0).at(&self.place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_after_one_crash_behind_an_exchange_and_another_before_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second, third] = [b"1", b"2", b"3"].map(|bytes| Fingerprint::of(bytes));
        let baseline = || Baseline::lock(folder.path(), "file").unwrap();
        baseline().settle(first, Seq(1)).unwrap();
        baseline().expect(Some(first), second).unwrap();
        baseline().expect(Some(second), third).unwrap();
        let after = baseline();
        assert_eq!([first, second, third].map(|version| after.is(version)), [false, true, true]);
        assert_eq!(after.rendered, Seq(0), "the second version is not the rendering of event 1");
        assert_eq!(after.fate(second).unwrap(), Some(Fate::Accepted));
    }

    #[test]
    fn the_latest_fate_of_a_version_counts_and_the_history_has_a_bound() {
        let folder = tempfile::tempdir().unwrap();
        let mut baseline = Baseline::lock(folder.path(), &"長".repeat(80)).unwrap();
        for number in 1..=HISTORY / 16 + 1 {
            baseline.remember(Fingerprint(number.into()), Fate::Accepted).unwrap();
        }
        baseline.remember(Fingerprint(60_000), Fate::Rejected).unwrap();
        let fates = [1, 50_000, 60_000].map(|number| baseline.fate(Fingerprint(number)).unwrap());
        assert_eq!(fates, [None, Some(Fate::Accepted), Some(Fate::Rejected)]);
    }

    #[test]
    fn stored_marks_of_every_layout_are_read_and_replaced() {
        let (folder, seq) = (tempfile::tempdir().unwrap(), 7u64.to_le_bytes());
        let read = || {
            let mark = mark(folder.path());
            (mark.seq, mark.fits("a"), mark.fits("b"))
        };
        for (stored, fits_any) in
            [(vec![seq], true), (vec![seq, [0; 8], [0; 8]], true), (vec![seq, seq, Mark::digest("a")], false)]
        {
            fs::write(folder.path().join("rendered"), stored.as_flattened()).unwrap();
            assert_eq!(read(), (Seq(7), true, fits_any));
            set_mark(folder.path(), Seq(8), Some("b")).unwrap();
            assert_eq!(read(), (Seq(8), false, true));
        }
    }
}
