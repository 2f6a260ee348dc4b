//! Reading a file that someone may be in the middle of saving.

use super::baseline::Fingerprint;
use crate::Result;
use crate::dialects::{Dialect, YAML};
use crate::error::At;
use crate::sys::limits;
use daicho_journal::Team;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

const PATIENCE: Duration = Duration::from_millis(300);
/// A file that is open for writing but has not changed for this long is taken as it is.
const ABANDONED: Duration = Duration::from_secs(30);

pub(crate) struct Snapshot {
    pub bytes: Vec<u8>,
    pub(super) fingerprint: Fingerprint,
    pub(super) modified: SystemTime,
    pub(super) permissions: fs::Permissions,
    /// Whether a save was under way. Only [`Snapshot::settled`] finds that out.
    pub(super) in_flight: bool,
}

/// Whether any process has the file open for writing, where the system can tell.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn has_writer(file: &File) -> Option<bool> {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: these commands take an integer and touch no memory, and the descriptor is open while `file` is borrowed.
    let control = |command, argument: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } == 0;
    // A read lease is granted only if nobody writes. One that is broken before it is given back sends a signal,
    // which must be one that is ignored by default.
    if control(F_SETSIG, libc::SIGURG) && control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return Some(false);
    }
    (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(true)
}

#[cfg(not(target_os = "linux"))]
fn has_writer(_: &File) -> Option<bool> {
    None
}

impl Snapshot {
    fn read(place: &Path, probe: bool) -> Result<Option<Snapshot>> {
        let mut file = match File::open(place) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.at(place)?,
        };
        let before = probe.then(|| has_writer(&file));
        let found = file.metadata().at(place)?;
        if found.len() > limits::FILE {
            return Err(io::Error::other(format!(
                "it is larger than {} MB, so it is left as it is",
                limits::FILE >> 20
            )))
            .at(place);
        }
        let mut bytes = Vec::with_capacity(found.len() as usize + 1);
        file.by_ref().take(limits::FILE).read_to_end(&mut bytes).at(place)?;
        let modified = found.modified().at(place)?;
        let age = modified.elapsed().unwrap_or_default();
        let in_flight = match before {
            None => false,
            Some(None) => age < PATIENCE / 2 && modified <= SystemTime::now(),
            Some(Some(writer)) => {
                let after = file.metadata().at(place)?;
                let changed = after.len() != bytes.len() as u64 || after.modified().ok() != Some(modified);
                changed || ((writer || has_writer(&file) == Some(true)) && age < ABANDONED)
            }
        };
        Ok(Some(Snapshot {
            fingerprint: Fingerprint::of(&bytes),
            bytes,
            modified,
            permissions: found.permissions(),
            in_flight,
        }))
    }

    /// `None` if there is no such file.
    pub fn of(place: &Path) -> Result<Option<Snapshot>> {
        Snapshot::read(place, false)
    }

    /// Also finds out whether a save is under way and, if `patient`, gives it a moment to end.
    pub(super) fn settled(place: &Path, patient: bool) -> Result<Option<Snapshot>> {
        let start = Instant::now();
        loop {
            let seen = Snapshot::read(place, true)?;
            if !patient || start.elapsed() > PATIENCE || seen.as_ref().is_none_or(|seen| !seen.in_flight) {
                return Ok(seen);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Every file on disk that belongs to the team's dialect.
pub(crate) fn managed(root: &Path, team: &Team) -> Vec<String> {
    [super::personas::on_disk(root, team, None, true), in_folders(root, team)].concat()
}

/// Those of them that are not about personas.
pub(super) fn in_folders(root: &Path, team: &Team) -> Vec<String> {
    Dialect::of(team).folders().iter().flat_map(|(folder, endings)| files_in(root, folder, endings)).collect()
}

pub(crate) fn queue_files(root: &Path, folder: &str) -> Vec<String> {
    files_in(root, folder, YAML)
}

/// The files at or below `folder`, relative to `root` and in name order. Metrics are not history, and are left out.
pub(super) fn files_in(root: &Path, folder: &str, endings: &[&str]) -> Vec<String> {
    const MAX_DEPTH: usize = 5;
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let Some(name) = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.')) else {
                continue;
            };
            let path = format!("{folder}/{name}");
            let kind = entry.file_type().and_then(|kind| {
                if kind.is_symlink() { Ok(fs::metadata(entry.path())?.file_type()) } else { Ok(kind) }
            });
            match kind {
                Ok(kind) if kind.is_dir() && path != "queue/metrics" && path.matches('/').count() < MAX_DEPTH => {
                    folders.push(path)
                }
                Ok(kind) if kind.is_file() && endings.iter().any(|ending| name.ends_with(ending)) => files.push(path),
                _ => {}
            }
        }
    }
    files.sort();
    files
}
