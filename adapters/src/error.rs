//! What can go wrong at the edge.

use daicho_journal::Trouble;
use daicho_projections::{ErrorCode, Rejection};
use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] daicho_replay::Error),
    #[error(transparent)]
    Tmux(#[from] crate::tmux::TmuxError),
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What is wrong with the disk or the database, if that is the cause.
    pub fn trouble(&self) -> Trouble {
        match self {
            Error::Engine(daicho_replay::Error::Journal(daicho_journal::Error::Store { trouble, .. })) => *trouble,
            Error::Io { cause, .. } => Trouble::of(cause),
            _ => Trouble::Other,
        }
    }

    /// Bad input: its cause, and how to fix it.
    pub(crate) fn invalid(code: ErrorCode, message: impl Into<String>, hint: impl Into<String>) -> Error {
        Rejection::invalid(code, message, hint).into()
    }
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Error {
        Error::Engine(rejection.into())
    }
}

impl From<daicho_journal::Error> for Error {
    fn from(error: daicho_journal::Error) -> Error {
        Error::Engine(error.into())
    }
}

/// Names the path in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for std::result::Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause: cause.into() })
    }
}
