//! What is behind an error of SQLite, whose own words, such as "disk I/O error", seldom say.

use crate::Error;
use rusqlite::{Connection, ErrorCode};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Why a journal's file cannot be used. Each has its own remedy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    NoRoom,
    ReadOnly,
    Damaged,
    Locked,
    /// It is on a file system where SQLite's locks and shared memory fail.
    UnsafeDisk,
    Other,
}

impl Trouble {
    pub fn of(cause: &io::Error) -> Trouble {
        match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => Trouble::NoRoom,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Trouble::ReadOnly,
            _ => Trouble::Other,
        }
    }

    pub fn at(self, path: &Path, cause: impl ToString) -> Error {
        Error::Store { path: path.to_owned(), trouble: self, cause: cause.to_string() }
    }
}

#[allow(unsafe_code)]
fn system_error(connection: &Connection) -> Option<io::Error> {
    // SAFETY: the handle is open while `connection` is borrowed, and the call only reads a field of it.
    let number = unsafe { rusqlite::ffi::sqlite3_system_errno(connection.handle()) };
    (number != 0).then(|| io::Error::from_raw_os_error(number))
}

/// It asks without opening anything: closing a database's file would drop this process's locks on it.
fn unwritable(path: &Path) -> Option<(PathBuf, io::Error)> {
    let files = ["db", "db-wal", "db-shm"].map(|ending| path.with_extension(ending));
    path.parent().map(Path::to_owned).into_iter().chain(files).find_map(|place| {
        let cause = io::Error::from(rustix::fs::access(&place, rustix::fs::Access::WRITE_OK).err()?);
        (Trouble::of(&cause) == Trouble::ReadOnly).then_some((place, cause))
    })
}

pub(crate) fn diagnose(path: &Path, connection: Option<&Connection>, error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Trouble::NoRoom.at(path, "the disk is full"),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            Trouble::Damaged.at(path, format!("the database is damaged ({error})"))
        }
        Some(ErrorCode::DatabaseBusy) => Trouble::Locked.at(path, "another process keeps the database locked"),
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) => {
            match (unwritable(path), connection.and_then(system_error)) {
                (Some((place, cause)), _) => {
                    let name = place.file_name().unwrap_or_default().display();
                    Trouble::ReadOnly.at(path, format!("{name} cannot be written: {cause}"))
                }
                (None, Some(cause)) => match (Trouble::of(&cause), cause.kind()) {
                    (trouble, ErrorKind::StorageFull) => trouble.at(path, "the disk is full"),
                    (Trouble::NoRoom, _) => Trouble::NoRoom.at(path, format!("it cannot grow: {cause}")),
                    (trouble, _) => trouble.at(path, format!("{error}: {cause}")),
                },
                (None, None) => Trouble::Other.at(path, error),
            }
        }
        _ => Trouble::Other.at(path, error),
    }
}
