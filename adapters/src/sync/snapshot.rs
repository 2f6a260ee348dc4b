//! Reading a file that someone may be in the middle of saving.

use super::baseline::Fingerprint;
use crate::Result;
use crate::error::At;
use crate::sys::limits;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

const PATIENCE: Duration = Duration::from_millis(300);
/// A file that is open for writing but has not changed for this long is taken as it is.
const ABANDONED: Duration = Duration::from_secs(30);

/// Whether to give a save that is under way a moment to end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    ForSave,
    No,
}

pub(crate) struct Snapshot {
    pub bytes: Vec<u8>,
    pub(super) fingerprint: Fingerprint,
    pub(super) modified: SystemTime,
    /// Not every file system keeps it.
    pub(super) created: Option<SystemTime>,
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
            created: found.created().ok(),
            permissions: found.permissions(),
            in_flight,
        }))
    }

    /// `None` if there is no such file.
    pub fn of(place: &Path) -> Result<Option<Snapshot>> {
        Snapshot::read(place, false)
    }

    /// Also finds out whether a save is under way.
    pub(super) fn settled(place: &Path, wait: Wait) -> Result<Option<Snapshot>> {
        let start = Instant::now();
        loop {
            let seen = Snapshot::read(place, true)?;
            if wait == Wait::No || start.elapsed() > PATIENCE || seen.as_ref().is_none_or(|seen| !seen.in_flight) {
                return Ok(seen);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
