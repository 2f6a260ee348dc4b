//! The user's folder for what daicho keeps outside any project.

use std::env;
use std::io;
use std::path::PathBuf;

/// `$XDG_STATE_HOME/daicho`, or else `~/.local/state/daicho`.
pub fn state_folder() -> io::Result<PathBuf> {
    let given = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = given.or_else(|| Some(env::home_dir()?.join(".local/state")));
    folder.map(|folder| folder.join("daicho")).ok_or_else(|| io::Error::other("neither XDG_STATE_HOME nor HOME is set"))
}
